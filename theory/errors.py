"""The error for a claim that cannot be understood."""

_CONTEXT = 36


class ClaimError(ValueError):
    """A claim is malformed, or makes no sense as stated."""


def error_at(text: str, position: int, message: str) -> ClaimError:
    """An error that shows the line with a caret under the place."""
    start = max(0, position - _CONTEXT)
    before = ("..." if start else "") + text[start:position]
    after = text[position : position + _CONTEXT]
    if len(text) > position + _CONTEXT:
        after += "..."
    line = "".join(" " if char.isspace() else char for char in before + after)
    return ClaimError(f"{message} (column {position + 1})\n  {line}\n  {' ' * len(before)}^")
