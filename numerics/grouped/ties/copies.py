"""Rows that repeat far more often than rounding explains, as after a join or a resampling.

Copies are no new evidence, and a fit that counts them follows the sample's noise. They are thinned
evenly, by their typical multiplicity, which leaves each group's distribution as it was.
"""

import numpy as np

from .heaps import find_heaps
from .levels import FEW_LEVELS, beside, distinct_values, grid_positions, grid_step, is_slope

# Of distinct rows. Chance gives that many counts a common factor once in a million.
_FEWEST_FOR_FACTOR = 20
_LEAST_MULTIPLICITY, _LEAST_SCORE = 1.4, 2.5
# On a grid, where ties are also due to chance and to favourite digits, the excess must be clearer.
_LEAST_ON_A_GRID, _LEAST_SCORE_ON_A_GRID = 2.5, 3.0
# In steps. A liking for round numbers ties rows that far apart as often as it ties equals.
_PERIODS = (1, 2, 4, 5, 10)


def counted_rows(table: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The rows that are left when copies are thinned, in order. NaN is missing.

    >>> counted_rows(np.repeat(np.sqrt(np.arange(30.0)), 4)[:, None], np.zeros(120, int))[:3]
    array([0, 4, 8])
    """
    places, columns = np.full(table.shape, -1), []
    for column, values in zip(places.T, table.T, strict=True):
        levels, column[~np.isnan(values)] = distinct_values(values[~np.isnan(values)])
        if len(levels) == len(table):
            return np.arange(len(table))
        columns.append(levels)
    finest = int(np.argmax([len(levels) for levels in columns]))
    keys = np.column_stack([groups, np.delete(places, finest, axis=1), places[:, finest]])
    order = np.lexsort(keys.T[::-1])
    starts = np.flatnonzero(np.append(True, np.diff(keys[order], axis=0).any(axis=1)))
    cells, counts = keys[order[starts]], np.diff(starts, append=len(table))
    firsts = np.flatnonzero(np.diff(cells[:, 0], prepend=-1))

    factors = np.gcd.reduceat(counts, firsts)
    factors[np.diff(firsts, append=len(cells)) < _FEWEST_FOR_FACTOR] = (
        np.gcd.reduce(counts) if len(cells) >= _FEWEST_FOR_FACTOR else 1
    )
    reduced = counts // factors[cells[:, 0]]
    shares = reduced / _multiplicities(cells, reduced, firsts, columns[finest])[cells[:, 0]]
    kept = np.diff(np.floor(np.cumsum(shares) + 0.5), prepend=0).astype(int)
    kept[firsts[np.add.reduceat(kept, firsts) == 0]] = 1
    chosen = order[np.arange(len(table)) < np.repeat(starts + kept, counts)]
    # Each column keeps its range, and so at least two values.
    extremes = [find(table[order], axis=0) for find in (np.nanargmin, np.nanargmax)]
    return np.union1d(chosen, order[np.ravel(extremes)])


def _multiplicities(
    cells: np.ndarray, counts: np.ndarray, firsts: np.ndarray, levels: np.ndarray
) -> np.ndarray:
    """For each group, how many times the average row is there beyond chance; 1 if in doubt.

    Under a smooth density, a row has as many equals as it has rows one step away in the finest
    column. `cells` are the distinct rows, as their group and their places, the finest last.
    """
    places, found = cells[:, -1], np.ones(len(firsts))
    totals = np.bincount(places + 1, counts)[1:].astype(int)
    if len(levels) <= FEW_LEVELS or counts.max() == 1:
        return found
    if any(np.isfinite(heap.below + heap.above) for heap in find_heaps(levels, totals)):
        return found  # Round numbers explain the ties.
    positions = grid_positions(levels)[places]
    for own in np.split(np.arange(len(cells)), firsts[1:]):
        used = levels[np.unique(places[own])]
        if len(used) > 2 and (step := grid_step(used)):
            positions[own] = np.rint((levels[places[own]] - used[0]) / step)
    lines = np.cumsum(np.append(False, np.diff(cells[:, :-1], axis=0).any(axis=1)))
    positions = np.where(places < 0, -3, positions) + lines * (positions.max() + 2 * max(_PERIODS))
    # A few heaps would outweigh all other rows, and are dealt with later.
    ranked = np.sort(totals)[::-1]
    heaped = totals[places] > max(4 * ranked[9], ranked[3])
    counts = np.where(heaped, beside(positions, counts)[0].mean(axis=0), counts) * (places >= 0)
    around = beside(positions, counts, _PERIODS)
    near, far = around[:2].mean(axis=1)
    # These add up to the pairs of equals less the pairs a period apart, with little noise in each.
    excess = np.sum((counts - around) ** 2 / np.where(around, 4, 2), axis=1) - counts
    excess *= counts > 0
    terms = counts, counts > 0, counts * near, counts * far, counts * (near > 0), excess[0] ** 2
    sums = np.add.reduceat([*terms, *excess], firsts, axis=1)
    copied = _are_copies(sums)
    copied |= _are_copies(sums[:, ~copied].sum(axis=1, keepdims=True))
    return np.where(copied, np.maximum(1 + sums[len(terms)] / np.maximum(sums[0], 1), 1), found)


def _are_copies(sums: np.ndarray) -> np.ndarray:
    """The excess must be large and spread over many rows. Narrow clusters have one too, and so do
    discrete data, in which a row has more equals than there are distinct rows."""
    (rows, distinct, near, far, flanked, squares, excess), least = sums[:7], sums[6:].min(axis=0)
    gridded = flanked > 0.4 * rows
    large = least + rows > np.where(gridded, _LEAST_ON_A_GRID, _LEAST_MULTIPLICITY) * rows
    spread = excess > np.where(gridded, _LEAST_SCORE_ON_A_GRID, _LEAST_SCORE) * np.sqrt(squares)
    narrow = gridded & is_slope(excess + near, near, far)
    return large & spread & ~narrow & (excess < distinct * rows)
