"""The interval that a recorded value stands for.

Tied values have an unbounded Gaussian likelihood: put an atom on each, and shrink the covariance.
The probability of an interval is at most 1, so that such a fit gains nothing.
"""

import numpy as np
import pandas as pd

_NEIGHBOURS = 3
_SMALLEST_HEAP = 8


def tie_intervals(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The centres and the widths of the intervals of a column. An exact value has width 0.

    >>> tie_intervals(np.array([1.5, 2.0, 2.0, 2.5, 4.0]), np.zeros(5, dtype=int))[1]
    array([0.5, 0.5, 0.5, 0.5, 0.5])
    """
    intervals = _intervals(values)
    if intervals[1].any() and groups.any():
        # A group may have been recorded more coarsely than the others.
        for rows in pd.Series(groups).groupby(groups).indices.values():
            if len(rows) >= max(_SMALLEST_HEAP, 2 * len(np.unique(values[rows]))):
                own = _intervals(values[rows])
                if np.median(own[1]) > 1.5 * np.median(intervals[1, rows]):
                    intervals[:, rows] = own
    return intervals


def distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values that differ by more than floating-point error, and each value's place."""
    levels, places = np.unique(values, return_inverse=True)
    noise = 1e-13 * np.maximum(np.abs(levels), np.median(np.abs(levels)))
    new = np.diff(levels, prepend=-np.inf) > noise
    return levels[new], (np.cumsum(new) - 1)[places]


def _intervals(values: np.ndarray) -> np.ndarray:
    levels, places = distinct_values(values)
    if len(levels) in (1, len(values)):
        return np.array([values, np.zeros(len(values))])
    counts, gaps = np.bincount(places), np.diff(levels)
    steps = gaps[gaps < 1.001 * gaps.min()]
    if len(steps) >= len(gaps) / 4:
        sides = np.full((2, len(levels)), np.median(steps) / 2)
    else:
        # Off a grid, as after a logarithm, a tied value reaches halfway to each neighbour, but not
        # far into a gap between clusters. An atom in an overlap would explain two values at once.
        nearby = pd.Series(np.append(gaps, np.nan)).rolling(2 * _NEIGHBOURS, 1, center=True)
        padded = np.pad(gaps, 1, "edge")
        sides = np.minimum([padded[:-1], padded[1:]], 5 * np.asarray(nearby.median())) / 2
        sides *= counts > 1
    for heap in _heaps(counts):
        sides[:, heap] = np.maximum(sides[:, heap], _heap_width(levels, counts, heap) / 2)
    return np.array([levels + (sides[1] - sides[0]) / 2, sides.sum(axis=0)])[:, places]


def _heaps(counts: np.ndarray) -> np.ndarray:
    """Values far commoner than those beside them: exact zeros, or a liking for round numbers."""
    padded = np.pad(counts, _NEIGHBOURS)
    shifts = [shift for shift in range(2 * _NEIGHBOURS + 1) if shift != _NEIGHBOURS]
    beside = np.max([padded[shift : shift + len(counts)] for shift in shifts], axis=0)
    many = len(counts) > 4 * _NEIGHBOURS
    return np.flatnonzero(many & (counts >= _SMALLEST_HEAP) & (counts > 4 * beside))


def _heap_width(levels: np.ndarray, counts: np.ndarray, heap: int) -> float:
    """Wide enough to hold as many other rows as the heap, up to half the interquartile range."""
    near = slice(max(heap - counts[heap], 0), heap + counts[heap] + 1)
    distances = np.abs(levels[near] - levels[heap])
    order = np.argsort(distances)[1:]
    reached = min(
        int(np.searchsorted(np.cumsum(counts[near][order]), counts[heap])), len(order) - 1
    )
    quartiles = levels[len(levels) // 4], levels[3 * len(levels) // 4]
    return min(2 * distances[order[reached]], (quartiles[1] - quartiles[0]) / 2)
