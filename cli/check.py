"""`stickbreak check`."""


def check() -> None:
    """Prove or refute claims."""
