"""The probability that a Dirichlet vector falls in a ball, however small it is."""

import math
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from ..compilation import compiled
from ..sampling.dirichlet import Floats, check_alpha, draw_log_dirichlet
from ..sampling.streams import Seed, check_count, draw_rows
from .ball import Ball, contains, is_null, make_ball
from .estimate import ProbabilityEstimate, summarise_weights
from .proposal import build_proposal, fill_log_weights

# The limits of double precision: log Gamma(sum alpha) must keep its decimals, and squared
# lengths times parameters must not underflow.
_LARGEST_TOTAL = 1e9
_SMALLEST_ALPHA = 1e-50
_SMALLEST_LENGTH = 1e-100
_MAX_DIMENSION = 5000


class DirichletEvent:
    """The event that Y ~ Dirichlet(alpha) is within `radius` of `centre`, with min Y > `floor`.

    The norm, "l1" or "max", is over the first len(centre) coordinates; the floor is under all.
    No value of `sample_log_weights` exceeds the attribute `log_weight_bound`, which is at most 0,
    and is -inf when the event has probability 0.

    >>> event = DirichletEvent(alpha=[1] * 20, centre=[1 / 20] * 20, radius=0.02)
    >>> f"{event.estimate(rng=0).probability:.1e}"
    '3.5e-28'
    """

    def __init__(
        self,
        *,
        alpha: ArrayLike,
        centre: ArrayLike,
        radius: float,
        norm: Literal["l1", "max"] = "l1",
        floor: float = 0.0,
    ) -> None:
        self.alpha, self.centre = check_alpha(alpha), np.array(centre, dtype=float)
        self.radius, self.norm, self.floor = float(radius), norm, float(floor)
        self._check()

        alpha, measured = self.alpha.copy(), self.centre.size
        if self.floor == 0 and measured < alpha.size:
            # Only the total of the other coordinates matters, and it is one Dirichlet part.
            alpha = np.append(alpha[:measured], alpha[measured:].sum())
        ball = make_ball(alpha, self.centre, self.radius, norm == "l1", min(self.floor, 1.0))
        self._ball, self._alpha = ball, alpha
        self._proposal, self._proposal_bound = None, math.inf
        self.log_weight_bound = 0.0
        if alpha.size == 1:
            if not contains(ball, np.array([ball.total_offset]), np.zeros(1)):
                self.log_weight_bound = -math.inf
        elif is_null(ball):
            self.log_weight_bound = -math.inf
        else:
            self._proposal, self._proposal_bound = build_proposal(alpha, ball)
            # A likely event is better served by plain draws, whose weights are at most 1.
            self.log_weight_bound = min(self._proposal_bound, 0.0)

    def sample_log_weights(self, size: int, rng: Seed = None) -> Floats:
        """Draw the logarithms of independent weights whose mean is the event's probability.

        A draw that misses the event has logarithm -inf.
        """
        if self.log_weight_bound == -math.inf:
            return np.full(check_count("size", size), -math.inf)
        return self._draw(size, rng, plain=self.log_weight_bound == 0)

    def estimate(
        self, *, size: int = 200_000, rng: Seed = None, confidence: float = 0.95
    ) -> ProbabilityEstimate:
        """Estimate the probability from `size` weights, with its error and an interval."""
        if not 0 < confidence < 1:
            raise ValueError(f"confidence must lie strictly between 0 and 1, not {confidence}")
        size, rng = check_count("size", size, minimum=1), np.random.default_rng(rng)
        # A loose bound can make a rare event look likely, which a pilot of plain draws shows.
        if 0 <= self._proposal_bound < math.inf and np.exp(self._draw(1000, rng, True)).sum() < 10:
            log_weights, log_bound = self._draw(size, rng, False), self._proposal_bound
        else:
            log_weights, log_bound = self.sample_log_weights(size, rng), self.log_weight_bound
        return summarise_weights(log_weights, log_bound, confidence)

    def _draw(self, size: int, rng: Seed, plain: bool) -> Floats:
        kernel, law = (
            (_fill_log_indicators, self._alpha) if plain else (fill_log_weights, self._proposal)
        )
        variates = self._alpha.size
        return draw_rows(kernel, self._ball, law, size=size, shape=(), variates=variates, rng=rng)

    def _check(self) -> None:
        alpha, centre = self.alpha, self.centre
        if self.norm not in ("l1", "max"):
            raise ValueError(f"norm must be 'l1' or 'max', not {self.norm!r}")
        if alpha.size > _MAX_DIMENSION:
            raise ValueError(f"alpha may have at most {_MAX_DIMENSION} entries, not {alpha.size}")
        if alpha.min() < _SMALLEST_ALPHA or alpha.sum() > _LARGEST_TOTAL:
            raise ValueError(
                f"alpha must have entries of at least {_SMALLEST_ALPHA} and a total of at most "
                f"{_LARGEST_TOTAL:g}; its least is {alpha.min()} and its total {alpha.sum()}"
            )
        if centre.ndim != 1 or centre.size > alpha.size:
            raise ValueError(
                f"centre must be a vector of at most {alpha.size} entries, as alpha has, "
                f"not of shape {centre.shape}"
            )
        for index in np.flatnonzero(~((centre >= 0) & (centre <= 1))):
            raise ValueError(f"centre[{index}] must lie in [0, 1], not {centre[index]}")
        if self.norm == "l1" and centre.size == alpha.size and abs(centre.sum() - 1) > 1e-12:
            raise ValueError(f"a full centre of an l1 ball must total 1, not {centre.sum()}")
        for name, length in (("radius", self.radius), ("floor", self.floor)):
            if not (length == 0 or length >= _SMALLEST_LENGTH):
                raise ValueError(f"{name} must be 0 or at least {_SMALLEST_LENGTH}, not {length}")


@compiled
def _fill_log_indicators(
    rng: np.random.Generator, log_weights: Floats, ball: Ball, alpha: Floats
) -> None:
    offsets, logs = np.empty(alpha.size), np.empty(alpha.size)
    # Near a vertex, the offset of the largest coordinate shows only in the others.
    largest = np.argmax(ball.centre)
    for row in range(log_weights.size):
        draw_log_dirichlet(rng, alpha, logs)
        offsets[largest] = ball.total_offset
        for i in range(alpha.size):
            if i != largest:
                offsets[i] = math.exp(logs[i]) - ball.centre[i]
                offsets[largest] -= offsets[i]
        log_weights[row] = 0.0 if contains(ball, offsets, logs) else -math.inf
