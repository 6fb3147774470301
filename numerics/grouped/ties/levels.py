"""The distinct values of a column, and how the count of each compares with its neighbours'."""

import numpy as np
from scipy.ndimage import minimum_filter1d

# A column with no more distinct values than this shows no shape that a count could stand out from.
FEW_LEVELS = 12
_WINDOW, _APART = 31, 1000


def distinct_values(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sorted values that differ by more than floating-point error, and each value's place."""
    levels, places = np.unique(values, return_inverse=True)
    noise = 1e-13 * np.maximum(np.abs(levels), np.median(np.abs(levels)))
    new = np.diff(levels, prepend=-np.inf) > noise
    return levels[new], (np.cumsum(new) - 1)[places]


def is_whole(numbers: np.ndarray) -> np.ndarray:
    return np.abs(numbers - np.rint(numbers)) < 1e-3


def grid_step(levels: np.ndarray) -> float:
    """The step of an even grid that holds the levels, of which many are adjacent; or else 0."""
    gaps = np.diff(levels)
    steps = gaps[gaps < 1.001 * gaps.min()]
    step = float(np.median(steps))
    return step if len(steps) >= len(gaps) / 4 and is_whole(gaps / step).mean() > 0.9 else 0.0


def grid_positions(levels: np.ndarray) -> np.ndarray:
    """Places on a grid whose step may drift, as after a logarithm. Unrounded values lie apart.

    >>> grid_positions(np.log([10, 11, 12, 13, 15]))
    array([0, 1, 2, 3, 5])
    """
    gaps = np.diff(levels)
    steps = gaps / minimum_filter1d(gaps, _WINDOW)
    moves = np.where((steps < 2.6) | is_whole(steps), np.floor(steps + 0.4), _APART).clip(
        max=_APART
    )
    drift = np.diff(np.log(gaps))
    steady = np.flatnonzero((np.abs(np.diff(drift)) < 0.25) & (np.abs(drift[1:]) < 0.4))
    moves[steady] = moves[steady + 1] = np.minimum(moves[steady + 2], 1)
    return np.cumsum(np.append(0, moves)).astype(int)


def beside(
    positions: np.ndarray, counts: np.ndarray, distances: tuple[int, ...] = (1, 2)
) -> np.ndarray:
    """The counts that many steps from each sorted position: by distance, side and position."""
    wanted = positions + np.outer(distances, [-1, 1])[..., None]
    found = np.searchsorted(positions, wanted).clip(max=len(positions) - 1)
    return np.where(positions[found] == wanted, counts[found], 0)


def is_slope(own: np.ndarray, near: np.ndarray, far: np.ndarray) -> np.ndarray:
    """Whether counts fall off over two steps as a narrow cluster's do. A spike's drop at once."""
    falling = near - far > 3 * np.sqrt(near + far)
    return falling & ((far < near / 2.5) | (own - near < 2 * (near - far)))
