"""Quintic splines of the normal score V and its inverse T, one for each gamma shape.

Knots double their spacing with each octave of 1 + |x|, where x is the standardised argument. A
cell is then found from the bits of a float, and any range costs only its logarithm in knots.
"""

from typing import Any, NamedTuple

import numpy as np

from ..compilation import compiled, compiler
from .scores import normal_scores, quantile_bounds

_SHAPE_STEP = 1e-6
# From the value, slope and curvature at both ends of a cell to the powers of t.
_HERMITE = np.array(
    [
        [1, 0, 0, -10, 15, -6],
        [0, 1, 0, -6, 8, -3],
        [0, 0, 0.5, -1.5, 1.5, -0.5],
        [0, 0, 0, 10, -15, 6],
        [0, 0, 0, -4, 7, -3],
        [0, 0, 0, 0.5, -1, 0.5],
    ]
)


class Splines(NamedTuple):
    """`cells[spline, side, cell]` holds six coefficients and dt/du; an octave has 2^bits cells."""

    cells: np.ndarray
    centres: np.ndarray
    scales: np.ndarray
    bits: int


# A call would cost more in counting references to the arrays than these functions do in work.
inlined = compiler(forceinline=True, fastmath={"contract"})


@inlined
def find_cell(splines: Splines, which: int, at: float) -> tuple[Any, Any, Any, float]:
    """The indices of a cell, unsigned so that they need no check, and the position t in it."""
    x, bits = (at - splines.centres[which]) * splines.scales[which], splines.bits
    raw: Any = np.float64(1 + abs(x)).view(np.int64)
    cell = min(
        np.uint64((raw >> (52 - bits)) - (1023 << bits)), np.uint64(splines.cells.shape[2] - 1)
    )
    return np.uint64(which), np.uint64(x < 0), cell, ((raw << bits) & ((1 << 52) - 1)) * 2.0**-52


@inlined
def read_cell(splines: Splines, place: tuple[Any, Any, Any, float]) -> tuple[float, float, float]:
    """The value and first two derivatives at a place that `find_cell` gave."""
    cells, (row, side, cell, t) = splines.cells, place
    c0, c1, c2 = cells[row, side, cell, 0], cells[row, side, cell, 1], cells[row, side, cell, 2]
    c3, c4, c5 = cells[row, side, cell, 3], cells[row, side, cell, 4], cells[row, side, cell, 5]
    rate = cells[row, side, cell, 6]
    return (
        c0 + t * (c1 + t * (c2 + t * (c3 + t * (c4 + t * c5)))),
        (c1 + t * (2 * c2 + t * (3 * c3 + t * (4 * c4 + t * 5 * c5)))) * rate,
        (2 * c2 + t * (6 * c3 + t * (12 * c4 + t * 20 * c5))) * rate * rate,
    )


@inlined
def lookup(splines: Splines, which: int, at: float) -> tuple[float, float, float]:
    return read_cell(splines, find_cell(splines, which, at))


@compiled
def evaluate(splines: Splines, first: int, points: np.ndarray) -> np.ndarray:
    """Values and two derivatives, with a column of `points` for each spline from `first` on."""
    result = np.empty((3, points.shape[0], points.shape[1]))
    for i in range(points.shape[0]):
        for j in range(points.shape[1]):
            value, slope, bend = lookup(splines, first + j, points[i, j])
            result[0, i, j], result[1, i, j], result[2, i, j] = value, slope, bend
    return result


class ScoreTables:
    """V for each shape, on the logarithms from `low` to `high`."""

    def __init__(self, shapes: np.ndarray, low: np.ndarray, high: np.ndarray, bits: int) -> None:
        self._shapes, self._bits, self._range = shapes, bits, np.array([low, high])
        self._centres, self._scales = np.log1p(shapes), np.sqrt(shapes + 1)
        extents = np.column_stack([high - self._centres, self._centres - low])
        extents = np.maximum(extents * self._scales[:, None], 1)
        offsets = _knots(float(extents.max()), bits)
        self._knots = self._centres[:, None, None] + offsets / self._scales[:, None, None]
        # The first knot past each end is the last that is needed.
        self._needed = np.append(0, offsets[0, :-1]) <= extents[:, :, None]
        self._values = self._tabulate(shapes)
        self.scores = self._splines(self._values)

    def sensitivities(self) -> Splines:
        """∂V/∂α, by a difference."""
        steps = _SHAPE_STEP * np.minimum(self._shapes, np.sqrt(self._shapes))
        moved = self._shapes + steps
        change = self._tabulate(moved) - self._values
        return self._splines(change / (moved - self._shapes)[:, None, None])

    def quantiles(self, first: int, reach: float) -> Splines:
        """T for the shapes from `first` on, for scores up to `reach`, by inverting the splines."""
        knots = _knots(reach, self._bits)
        targets = knots.ravel()
        guesses = []
        for which in range(first, len(self._shapes)):
            order = np.argsort(known := self._knots[which][self._needed[which]])
            scores = self._values[0, which][self._needed[which]]
            guesses.append(np.interp(targets, scores[order], known[order]))
        logs = np.column_stack(guesses)
        for _ in range(4):
            score, slope, _ = evaluate(self.scores, first, logs)
            logs = np.clip(logs + (targets[:, None] - score) / slope, *self._range[:, first:])
        _, slope, bend = evaluate(self.scores, first, logs)
        values = np.array([logs.T, 1 / slope.T, -(bend / slope**3).T]).reshape(3, -1, *knots.shape)
        count = len(guesses)
        return Splines(_cells(values, knots), np.zeros(count), np.ones(count), self._bits)

    def _tabulate(self, shapes: np.ndarray) -> np.ndarray:
        values = np.zeros((3, *self._knots.shape))
        repeated = np.repeat(shapes, self._needed.sum(axis=(1, 2)))
        values[:, self._needed] = normal_scores(self._knots[self._needed], repeated)
        return values

    def _splines(self, values: np.ndarray) -> Splines:
        return Splines(_cells(values, self._knots), self._centres, self._scales, self._bits)


def log_quantiles(scores: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """The logarithms of the gamma variates with these normal scores, a column for each shape.

    >>> np.exp(log_quantiles(np.zeros((1, 2)), np.array([1.0, 2.0]))).round(6)
    array([[0.693147, 1.678347]])
    """
    reach = whole_octaves(float(np.abs(scores).max(initial=7)))
    tables = ScoreTables(shapes, *quantile_bounds(reach, shapes), bits=5)
    return evaluate(tables.quantiles(0, reach), 0, np.ascontiguousarray(scores))[0]


def whole_octaves(extent: float) -> float:
    """The end of the first octave that lies beyond `extent`."""
    return float(2 ** np.ceil(np.log2(extent + 2)) - 1)


def _knots(extent: float, bits: int) -> np.ndarray:
    """Outwards from 0 to `extent` or just beyond, on the positive side and on the negative."""
    octave, step = np.divmod(np.arange((int(np.ceil(np.log2(1 + extent))) << bits) + 1), 1 << bits)
    return np.outer([1, -1], 2.0**octave * (1 + step / (1 << bits)) - 1)


def _cells(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    widths = np.diff(knots)
    ends = np.empty((6, *values.shape[1:-1], widths.shape[-1]))
    for order, factor in enumerate((1, widths, widths**2)):
        ends[order] = values[order, ..., :-1] * factor
        ends[order + 3] = values[order, ..., 1:] * factor
    cells = np.empty((*ends.shape[1:], 7))
    cells[..., :6] = (ends.reshape(6, -1).T @ _HERMITE).reshape(*ends.shape[1:], 6)
    cells[..., 6] = 1 / widths
    return cells
