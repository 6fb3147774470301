"""Reading a user's TOML file."""

import tomllib
from pathlib import Path
from typing import Any


def read_toml(path: Path, *, most_bytes: int) -> dict[str, Any]:
    """Raises `ValueError` with the cause, for the caller to put beside the file's name."""
    if path.stat().st_size > most_bytes:
        raise ValueError(f"it is larger than {most_bytes:,} bytes")
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid TOML in UTF-8: {error}") from None
