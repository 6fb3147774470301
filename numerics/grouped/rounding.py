"""The interval that a recorded value stands for.

Tied values have an unbounded Gaussian likelihood: put an atom on each, and shrink the covariance.
The probability of an interval is at most 1, so that such a fit gains nothing.
"""

import numpy as np
import pandas as pd

_NEIGHBOURS = 3
_SMALLEST_HEAP = 8


def tie_widths(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """The width of the interval around each value of a column; 0 for an exact value.

    >>> tie_widths(np.array([1.5, 2.0, 2.0, 2.5, 4.0]), np.zeros(5, dtype=int))
    array([0.5, 0.5, 0.5, 0.5, 0.5])
    """
    widths = _widths(values)
    if widths.any() and groups.any():
        # A group may have been recorded more coarsely than the others.
        for rows in pd.Series(groups).groupby(groups).indices.values():
            if len(rows) >= max(_SMALLEST_HEAP, 2 * len(np.unique(values[rows]))):
                widths[rows] = np.maximum(widths[rows], _widths(values[rows]))
    return widths


def distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values that differ by more than floating-point error, and each value's place."""
    levels, places = np.unique(values, return_inverse=True)
    noise = 1e-13 * np.maximum(np.abs(levels), np.median(np.abs(levels)))
    new = np.diff(levels, prepend=-np.inf) > noise
    return levels[new], (np.cumsum(new) - 1)[places]


def _widths(values: np.ndarray) -> np.ndarray:
    levels, places = distinct_values(values)
    if len(levels) in (1, len(values)):
        return np.zeros(len(values))
    counts, gaps = np.bincount(places), np.diff(levels)
    steps = gaps[gaps < 1.001 * gaps.min()]
    if len(steps) >= len(gaps) / 4:
        widths = np.full(len(levels), np.median(steps))
    else:
        # Off a grid, as after a logarithm, a tied value is as wide as the gaps near it.
        nearby = pd.Series(np.append(gaps, np.nan)).rolling(2 * _NEIGHBOURS, 1, center=True)
        widths = np.where(counts > 1, nearby.median(), 0.0)
    for heap in _heaps(counts):
        widths[heap] = max(widths[heap], _heap_width(levels, counts, heap))
    return widths[places]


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
