"""Piecewise power-law envelopes of the tilted factors of a Dirichlet density.

A coordinate with value y and offset x from the centre has the tilted factor

    f(y) = y^(alpha - 1) exp(-pull |x| - drift x).

Its range is cut into cells, none of which straddles the centre. A cell is described from its
upper end, by t = log(y / top) in [-width, 0]. There y f(y) <= exp(log_height + slope t).
The envelope is valid for any tilt and any cells: tuning them only gains efficiency.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import exprel

from ..sampling.dirichlet import Floats
from .ball import Ball, coordinate_ranges

_MAX_ROUNDS = 300
_MAX_CELLS_EACH = 4000


class Cells(NamedTuple):
    """Cells in order of coordinate (`owner`), then of position. One that reaches 0 has no end."""

    owner: NDArray[np.intp]
    top: Floats
    top_offset: Floats
    width: Floats


class Envelope:
    """The envelopes of all coordinates at one tilt, `(pull, drift)`."""

    def __init__(self, alpha: Floats, ball: Ball, cells: Cells, tilt: Floats) -> None:
        self.alpha, self.ball, self.cells, self.tilt = alpha, ball, cells, tilt
        owner, top, top_offset, width = cells
        self.starts = np.searchsorted(owner, np.arange(alpha.size + 1))
        self.side = np.where(top_offset > 0, 1.0, -1.0) * (owner < ball.measured)
        self.length = -top * np.expm1(-width)

        # The tilt is exp(-rate x). As a function of t, expm1(t) lies below its chord, and by
        # at most `sag`, since its second derivative is at most 1 and its value at least -1.
        rate = tilt[0] * self.side + tilt[1]
        self.chord = exprel(-width)
        self.bend = rate * top
        sag = np.minimum(width * width / 8, 1)
        self.lift = np.maximum(self.bend, 0) * sag
        self.error = np.abs(self.bend) * sag
        self.slope = alpha[owner] - self.bend * self.chord
        self.log_height = alpha[owner] * np.log(top) - rate * top_offset + self.lift

        log_area = self.log_height + _log_integral(self.slope, width)
        peak = np.maximum.reduceat(log_area, self.starts[:-1])
        area = np.exp(log_area - peak[owner])
        total = self.per_coordinate(area)
        self.share = area / total[owner]
        self.log_totals = peak + np.log(total)
        # The Chernoff bound on the ball's unnormalised probability, convex in the tilt.
        self.objective = self.log_totals.sum() + tilt @ [ball.radius, ball.total_offset]

    def per_coordinate(self, values: Floats) -> Floats:
        return np.add.reduceat(values, self.starts[:-1], axis=-1)

    def moments(self) -> tuple[Floats, Floats]:
        """Approximate means (2, K) and covariances (2, 2, K) of each coordinate's (|x|, x)."""
        owner, top, top_offset, width = self.cells
        ratio = _log_integral(self.slope + 1, width) - _log_integral(self.slope, width)
        # The ratio has no digits left in a very thin cell.
        depth = np.where(width < 1e-7, self.length / 2, -top * np.expm1(ratio))
        depth = np.clip(depth, 0, self.length)
        signs = np.stack([self.side, np.ones(top.size)])
        values = signs * (top_offset - depth)
        means = self.per_coordinate(self.share * values)
        centred = values - means[:, owner]
        within = np.maximum(depth * (self.length - depth) / 3, (1e-8 * self.length) ** 2)
        products = centred[:, None] * centred + signs[:, None] * signs * within
        return means, self.per_coordinate(self.share * products)

    def refined(self) -> "Envelope":
        """Halve the cells that waste most; return `self` if none wastes much."""
        owner, top, top_offset, width = self.cells
        of_distance, of_offset = np.sqrt(np.diag(self.moments()[1].sum(axis=2)))
        spread = np.where((self.side != 0) & (of_distance > 0), of_distance, of_offset)
        waste = self.share * np.maximum(np.minimum(self.error, 1), self.length / (10 * spread))
        split = waste > 0.002 / max(self.alpha.size, 4)
        if not split.any() or owner.size > _MAX_CELLS_EACH * self.alpha.size:
            return self
        upper_width = np.where(np.isinf(width), 2.0, width / 2)[split]
        middle = top[split] * np.exp(-upper_width)
        centre = self.ball.centre[owner[split]]
        near = (centre / 2 < middle) & (top[split] < 2 * centre)
        middle_offset = np.where(
            near, top_offset[split] + top[split] * np.expm1(-upper_width), middle - centre
        )
        cells = Cells._make(np.repeat(column, split + 1) for column in self.cells)
        lower = np.flatnonzero(split) + np.arange(middle.size)
        cells.top[lower], cells.top_offset[lower] = middle, middle_offset
        cells.width[lower] -= upper_width
        cells.width[lower + 1] = upper_width
        return Envelope(self.alpha, self.ball, cells, self.tilt)

    def retilted(self) -> "Envelope":
        """Take a damped Newton step in the tilt; return `self` if it would gain little."""
        means, covariances = self.moments()
        descent = means.sum(axis=1) - [self.ball.radius, self.ball.total_offset]
        (of_pull, mixed), (_, of_drift) = covariances.sum(axis=2)
        if not of_drift > 0:
            return self
        # Eliminate the drift, so that the pull can be kept from going negative.
        pull = 0.0
        if self.ball.is_l1 and of_pull > 0:
            reduced = max(of_pull - mixed / of_drift * mixed, 1e-15 * of_pull)
            pull = max((descent[0] - mixed / of_drift * descent[1]) / reduced, -self.tilt[0])
        step = np.array([pull, (descent[1] - mixed * pull) / of_drift])
        while 1e-3 < (gain := step @ descent) < np.inf:
            trial = Envelope(self.alpha, self.ball, self.cells, self.tilt + step)
            if trial.objective < self.objective - gain / 10:
                return trial
            step /= 4
        return self


def fit_envelope(alpha: Floats, ball: Ball) -> Envelope:
    """Tune the tilt and the cells in turn, until neither gains."""
    envelope = Envelope(alpha, ball, _first_cells(ball), np.zeros(2))
    for _ in range(_MAX_ROUNDS):
        improved = envelope.retilted().refined()
        if improved is envelope:
            break
        envelope = improved
    return envelope


def _first_cells(ball: Ball) -> Cells:
    """One cell on each side of the centre that a coordinate can reach."""
    least, low, high = coordinate_ranges(ball)
    middle = np.clip(0, low, high)
    bottom = np.stack([least, np.maximum(least, ball.centre)], axis=1)
    top_offset = np.stack([middle, high], axis=1)
    length = top_offset - np.stack([low, middle], axis=1)
    kept = length > 0
    owner = np.nonzero(kept)[0]
    with np.errstate(divide="ignore", over="ignore"):
        width = np.log1p(length[kept] / bottom[kept])
    return Cells(owner, ball.centre[owner] + top_offset[kept], top_offset[kept], width)


def _log_integral(slope: Floats, width: Floats) -> Floats:
    """The logarithm of the integral of exp(slope t) over [-width, 0]."""
    steepness = np.maximum(np.abs(slope), 1e-300)
    growth = np.where(slope < 0, steepness * width, 0)
    with np.errstate(divide="ignore", invalid="ignore"):
        bounded = width * exprel(-steepness * width)
        return growth + np.log(np.where(np.isinf(width), 1 / steepness, bounded))
