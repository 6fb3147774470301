"""Partitions of the real line into bins, and the mass that falls outside them."""

from collections.abc import Callable
from decimal import ROUND_FLOOR, Decimal
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from ..compositions.cells import name_row

DEFAULT_BINS = 5
MOST_BINS = 10_000
OUTSIDE = ("error", "bins", "drop")
_NEGLIGIBLE = 1e-12


def choose_edges(name: str, bins: Any, pooled: Callable[[], tuple[Any, Any]]) -> np.ndarray:
    """The edges for variable `name`: given, or a number of bins of equal pooled mass.

    `bins` may map names to either, and `None` to the default.
    `pooled` gives weighted points that stand for all the rows.
    """
    bins = bins.get(name, bins.get(None, DEFAULT_BINS)) if isinstance(bins, dict) else bins
    if not isinstance(bins, Integral):
        return checked_edges(name, bins)
    if not 2 <= int(bins) <= MOST_BINS:
        raise ValueError(f"the number of bins must be from 2 to {MOST_BINS}, got {bins}")
    points, weights = (np.ravel(part) for part in pooled())
    known = np.isfinite(points) & (weights > 0)
    points, inverse = np.unique(points[known], return_inverse=True)
    if len(points) < 2:
        raise ValueError(f"{name!r} takes fewer than two values, so it cannot be cut into bins")
    below = np.cumsum(np.bincount(inverse, weights[known]))
    return np.array([-np.inf, *_quantile_cuts(points, below / below[-1], int(bins)), np.inf])


def checked_edges(name: str, edges: Any) -> np.ndarray:
    values = np.asarray(edges, dtype=float)
    if (
        values.ndim != 1
        or not 3 <= len(values) <= MOST_BINS
        or not np.all(values[1:] > values[:-1])
    ):
        raise ValueError(f"the edges of {name!r} must be three or more rising numbers, got {edges}")
    return values


def locate(values: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Each value's bin, counting "below" as 0. Bins are [a, b), and the last one is closed."""
    return np.searchsorted(edges, values, side="right") - (values == edges[-1])


def label_masses(
    name: str, masses: np.ndarray, edges: np.ndarray, index: pd.Index, outside: str
) -> pd.DataFrame:
    """One block of a table, from masses below the edges, in each bin, and above the edges."""
    if outside not in OUTSIDE:
        raise ValueError(f"outside must be one of {', '.join(OUTSIDE)}, got {outside!r}")
    texts = [np.format_float_positional(edge, trim="-") for edge in edges]
    labels = [f"{low}_to_{high}" for low, high in zip(texts, texts[1:], strict=False)]
    if edges[0] == -np.inf:
        labels[0] = f"below_{texts[1]}"
    if edges[-1] == np.inf:
        labels[-1] = f"{texts[-2]}_up"
    labels = [f"below_{texts[0]}", *labels, f"above_{texts[-1]}"]
    totals = masses.sum(axis=1)
    lost = np.nan_to_num((masses[:, 0] + masses[:, -1]) / np.where(totals > 0, totals, np.nan))
    kept, notes = np.ones(len(labels), dtype=bool), []
    kept[[0, -1]] = np.isfinite(edges[[0, -1]]) & (outside == "bins")
    if outside != "bins" and lost.max() > _NEGLIGIBLE:
        worst = int(lost.argmax())
        finding = (
            f"{name!r} has mass outside [{texts[0]}, {texts[-1]}] in "
            f"{np.sum(lost > _NEGLIGIBLE)} rows, up to {100 * lost[worst]:.3g}% in "
            f"{name_row(index, worst)}"
        )
        if outside == "error":
            raise ValueError(
                f"{finding}; widen the edges (-inf and inf are allowed), or choose "
                "--outside bins to keep that mass or --outside drop to leave it out"
            )
        notes.append(f"{finding}; it was left out.")
    columns = pd.Index([f"{name}_{label}" for label in labels])
    block = pd.DataFrame(masses[:, kept], index=index, columns=columns[kept])
    block.attrs["notes"] = notes
    return block


def _quantile_cuts(points: np.ndarray, below: np.ndarray, bins: int) -> list[float]:
    """Round numbers that share the mass out evenly, as far as ties allow. No bin is empty."""
    cuts, first, done = [], 0, 0.0
    for remaining in range(bins, 1, -1):
        if first >= len(points) - 1:
            break
        gaps = np.abs(below[first:-1] - done - (1 - done) / remaining)
        near = first + np.flatnonzero(gaps <= gaps.min() + 0.05 / bins)
        cuts.append(_roundest(points[near[0]], points[near[-1] + 1]))
        first = int(np.searchsorted(points, cuts[-1]))
        done = below[first - 1]
    return cuts


def _roundest(low: Any, high: Any) -> float:
    """The number with the fewest digits in (low, high]."""
    if low < 0 <= high:
        return 0.0
    exact = Decimal(repr(float(high)))
    for place in range(exact.adjusted() + 1, exact.adjusted() - 17, -1):
        rounded = float(exact.quantize(Decimal(1).scaleb(place), rounding=ROUND_FLOOR))
        if rounded > low:
            return rounded
    return float(high)
