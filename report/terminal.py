"""Terminal output in which users' text stays text."""

import re

from rich.console import Console

_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def printable(text: str) -> str:
    r"""Spell out control characters, which a terminal would obey.

    >>> print(printable("a\x1b[2J"))
    a\x1b[2J
    """
    return _CONTROL_CHARACTERS.sub(lambda match: f"\\x{ord(match[0]):02x}", text)


def plain_console(*, stderr: bool = False) -> Console:
    """A console that reads no markup or emoji codes in strings; style with `rich.text.Text`."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)
