"""Values that are far commoner than those beside them: exact zeros, a cap, or round numbers.

The excess says where rows lie, but not how widely their cluster is spread. So it gets an interval:
one spacing wide if the heaps are evenly spaced, and otherwise as wide as a cluster.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..state import Rows
from .levels import FEW_LEVELS, beside, grid_positions, grid_step, is_slope, is_whole

SMALLEST_HEAP = 8


class Heap(NamedTuple):
    """That many rows at a level reach that far below and above it."""

    level: int
    rows: int
    below: float
    above: float


def find_heaps(levels: np.ndarray, counts: np.ndarray) -> Iterator[Heap]:
    """A lone heap's reach is infinite, until `narrow_heaps`. A level may have several."""
    if len(levels) < 5 or (len(levels) <= FEW_LEVELS and grid_step(levels)):
        return
    for heap in _layers(levels, grid_positions(levels), counts, finest=True):
        # A heap at an end, which the other values run up to, is taken to hold those beyond it.
        inward = {0: levels, len(levels) - 1: levels[::-1]}.get(heap.level)
        if inward is None or np.isfinite(heap.below):
            yield heap
            continue
        gaps = np.abs(np.diff(inward[:12]))
        side = "below" if heap.level else "above"
        yield heap._replace(**{side: 0.0}) if gaps[0] < 8 * gaps[1:].mean() else heap


def narrow_heaps(rows: Rows, deviations: np.ndarray) -> Rows:
    """Cut the heaps' intervals to the width of a cluster, given `deviations[group, column]`.

    That is about 3 deviations each way, and more for a heap that outnumbers the other rows, so that
    it has nothing to gain from a smaller variance.
    """
    heaped = rows.heaped.sum(axis=0)
    reach = np.sqrt(8 + 2 * np.log1p(heaped / (len(rows.groups) - heaped + 1)))
    reach = reach * deviations[rows.groups]
    reach *= 1 + (np.isinf(rows.lows) != np.isinf(rows.highs))
    return rows._replace(
        lows=np.where(rows.heaped, np.maximum(rows.lows, rows.recorded - reach), rows.lows),
        highs=np.where(rows.heaped, np.minimum(rows.highs, rows.recorded + reach), rows.highs),
    )


def _layers(
    levels: np.ndarray, positions: np.ndarray, counts: np.ndarray, *, finest: bool
) -> Iterator[Heap]:
    """Evenly spaced heaps, then heaps among those, such as tens among fives; and lone ones."""
    around = beside(positions, counts)
    near, far = around.max(axis=1)
    excess = np.maximum(counts - around[0].sum(axis=0) // 2, 0)

    def only_slopes(chosen: np.ndarray) -> bool:
        return bool(is_slope(counts[chosen].sum(), near[chosen].sum(), far[chosen].sum()))

    peaks = counts > near + 3 * np.sqrt(near) + 2
    spacing, spaced = _lattice(levels, peaks)
    # Every second or third value is easily a peak by chance.
    crowded = finest and spacing < 3.5 * np.diff(levels).min() and peaks.sum() < 5
    if crowded or only_slopes(peaks):
        spaced[:] = False
    if spaced.any():
        places = np.flatnonzero(spaced)
        yield from (
            Heap(level, excess[level], spacing / 2, spacing / 2) for level in places.tolist()
        )
        coarse = np.rint((levels[places] - levels[places[0]]) / spacing).astype(int)
        for heap in _layers(levels[places], coarse, excess[places], finest=False):
            yield heap._replace(level=places[heap.level])
    usual = np.maximum(near, far)
    lone = (counts >= SMALLEST_HEAP + 2 * usual + 3 * np.sqrt(usual)) & ~spaced
    lone &= ~is_slope(counts, near, far)
    if np.sum(~lone) >= 4 and not only_slopes(lone):
        yield from (
            Heap(level, excess[level], np.inf, np.inf) for level in np.flatnonzero(lone).tolist()
        )


def _lattice(levels: np.ndarray, peaks: np.ndarray) -> tuple[float, np.ndarray]:
    """If most peaks are evenly spaced: their spacing, and all the levels that are in step."""
    tops, nothing = levels[peaks], (0.0, np.zeros(len(levels), bool))
    if len(tops) < 3:
        return nothing
    gaps = np.diff(tops)
    middle = np.argsort(gaps)[(len(gaps) - 1) // 2]
    spaced = is_whole((levels - tops[middle]) / gaps[middle])
    regular = np.sum(np.abs(gaps / gaps[middle] - 1) < 1e-3) >= max(2, len(gaps) / 2)
    # Unrounded values fall near a lattice by chance, which does no harm: each is one row.
    found = regular and spaced[peaks].mean() >= 0.75 and not spaced.all()
    return (float(gaps[middle]), spaced) if found else nothing
