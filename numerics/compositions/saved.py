"""Values from a saved model, which may be damaged, with errors that name their key."""

from typing import Any

import numpy as np

_KINDS = {str: "text", bool: "true or false", list: "a list"}


def saved_value(state: dict[str, Any], key: str, kind: type) -> Any:
    """`state[key]`, which must be text, a flag or a list."""
    if not isinstance(state[key], kind):
        raise ValueError(f"{key!r} must be {_KINDS[kind]}")
    return state[key]


def saved_numbers(
    state: dict[str, Any],
    key: str,
    shape: tuple[int | None, ...] = (),
    low: float = -1e300,
    high: float = 1e300,
) -> np.ndarray:
    """`state[key]` as an array of this shape, where `None` is any length but 0."""
    cells = np.array(state[key], dtype=object)
    sizes = zip(cells.shape, shape, strict=False)
    if cells.ndim != len(shape) or not all(size == (wanted or size) > 0 for size, wanted in sizes):
        wanted = " by ".join(str(size or "some") for size in shape) or "one"
        raise ValueError(f"{key!r} must hold {wanted} number(s)")
    if not set(map(type, cells.flat)) <= {int, float} or not all(
        low <= cell <= high for cell in cells.flat
    ):
        raise ValueError(f"{key!r} must hold numbers from {low:g} to {high:g}")
    return cells.astype(float)
