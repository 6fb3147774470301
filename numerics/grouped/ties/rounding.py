"""The interval that a recorded value stands for.

Tied values have an unbounded Gaussian likelihood: put an atom on each, and shrink the covariance.
The probability of an interval is at most 1, so that such a fit gains nothing.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd

from .heaps import SMALLEST_HEAP, find_heaps
from .levels import distinct_values, grid_step

_NEIGHBOURS = 3
_LONGEST_SCALE = 100


class Intervals(NamedTuple):
    """How far each true value may lie below and above its record, and whether that is a heap's."""

    below: np.ndarray
    above: np.ndarray
    heaped: np.ndarray


def tie_intervals(values: np.ndarray, groups: np.ndarray) -> Intervals:
    """The intervals of a column. An exact value reaches nowhere, and an open end for ever.

    >>> tie_intervals(np.array([1.5, 2.0, 2.0, 2.5, 4.0]), np.zeros(5, dtype=int)).above
    array([0.25, 0.25, 0.25, 0.25, 0.25])
    """
    sides, heaped = _rounding(values), np.zeros(len(values), bool)
    if not sides.any():
        return Intervals(sides[0], sides[1], heaped)
    parts = [np.arange(len(values))]
    # A group may have been recorded more coarsely than the others, or have heaps of its own.
    for rows in pd.Series(groups).groupby(groups).indices.values() if groups.any() else ():
        counts = np.unique(values[rows], return_counts=True)[1]
        if len(rows) >= max(SMALLEST_HEAP, 2 * len(counts)):
            own = _rounding(values[rows])
            if np.median(own.sum(axis=0)) > 1.5 * np.median(sides[:, rows].sum(axis=0)):
                sides[:, rows] = own
        if counts.max() >= SMALLEST_HEAP:
            parts.append(rows)
    ends = _open_ends(values)
    for rows in parts:
        levels, places = distinct_values(values[rows])
        counts, order = np.bincount(places), rows[np.argsort(places, kind="stable")]
        starts = np.cumsum(counts) - counts
        for level, size, *reach in find_heaps(levels, counts):
            # Spread over the rows with that value, and with a smaller heap inside a larger.
            spread = np.argsort(np.arange(counts[level]) * 0.6180339887 % 1)
            chosen = order[starts[level] + spread[:size]]
            chosen = chosen[~ends[:, chosen].any(axis=0)]
            sides[:, chosen] = np.maximum(sides[:, chosen], np.array(reach)[:, None])
            heaped[chosen] = True
    sides[ends] = np.inf
    return Intervals(sides[0], sides[1], heaped)


def _rounding(values: np.ndarray) -> np.ndarray:
    """How far each value reaches below and above itself."""
    levels, places = distinct_values(values)
    if len(levels) in (1, len(values)):
        return np.zeros((2, len(values)))
    if step := grid_step(levels):
        return np.full((2, len(values)), step / 2)
    # Off a grid, as after a logarithm, a tied value reaches halfway to each neighbour, but not
    # far into a gap between clusters. An atom in an overlap would explain two values at once.
    gaps = np.diff(levels)
    nearby = pd.Series(np.append(gaps, np.nan)).rolling(2 * _NEIGHBOURS, 1, center=True)
    padded = np.pad(gaps, 1, "edge")
    sides = np.minimum([padded[:-1], padded[1:]], 5 * np.asarray(nearby.median())) / 2
    return (sides * (np.bincount(places) > 1))[:, places]


def _open_ends(values: np.ndarray) -> np.ndarray:
    """The rows at the bottom and at the top of a short scale, if the counts stop abruptly there.

    Only very narrow atoms could make such an edge, so the end stands for all that lies beyond it.
    """
    levels, places = distinct_values(values)
    ends, step = np.zeros((2, len(values)), bool), grid_step(levels)
    if len(levels) > 2 and np.ptp(levels) < (_LONGEST_SCALE + 0.5) * step:
        counts = np.bincount(places)
        for side, (end, inner) in enumerate([(0, 1), (len(levels) - 1, len(levels) - 2)]):
            # At the rate at which the counts fall, a further step would hold five rows.
            if counts[end] >= SMALLEST_HEAP and counts[end] ** 2 >= 5 * counts[inner]:
                ends[side] = places == end
    return ends
