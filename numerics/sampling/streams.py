"""Run a compiled sampler on chunks of rows, each with a random stream of its own."""

from collections.abc import Callable, Sequence
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..threads import in_threads

Seed = (
    int | Sequence[int] | np.random.SeedSequence | np.random.BitGenerator | np.random.Generator
) | None

_VARIATES_PER_CHUNK = 1 << 16
_MAX_ENTRIES = 1 << 31


def check_count(name: str, value: Any, minimum: int = 0) -> int:
    """Return `value` as an int, or raise if it is not a whole number from `minimum` up."""
    if not isinstance(value, Integral) or int(value) < minimum:
        raise ValueError(f"{name} must be an integer of at least {minimum}, not {value!r}")
    return int(value)


def draw_rows(
    kernel: Callable[..., None],
    *arguments: Any,
    size: int,
    shape: tuple[int, ...],
    variates: int,
    rng: Seed,
    dtype: DTypeLike = np.float64,
) -> NDArray[Any]:
    """Fill `size` rows of the given shape by calling `kernel(generator, rows, *arguments)`.

    `variates`, the rough number of draws in a row, alone fixes the chunks, so the result does
    not depend on the number of threads (the environment variable NUMBA_NUM_THREADS).
    """
    size = check_count("size", size)
    if size * np.prod(shape, dtype=float) > _MAX_ENTRIES:
        raise ValueError(f"an array of shape {(size, *shape)} is too large: draw it in batches")
    rows = np.empty((size, *shape), dtype=dtype)
    entropy = np.random.default_rng(rng).integers(1 << 63, size=2).tolist()
    step = max(1, _VARIATES_PER_CHUNK // max(1, variates))
    starts = range(0, size, step)

    def fill(start: int) -> None:
        stream = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=(start,)))
        kernel(stream, rows[start : start + step], *arguments)

    in_threads(fill, starts)
    return rows
