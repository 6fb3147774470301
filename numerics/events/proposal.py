"""Importance sampling of a Dirichlet law on a ball, with bounded weights.

One coordinate j, the pivot, is picked with chance p_j. Each other one is drawn from its
normalised envelope q_i = g_i / Z_i, and the pivot completes the sum. Against this mixture over
pivots, a point at distance d from the centre has the weight

    C prod(Z_i) prod(f_i / g_i) exp(pull d + drift total_offset) / D,    D = sum p_j / q_j(y_j),

where C normalises the Dirichlet density. In the ball f_i <= g_i and d <= radius, and D is
bounded away from 0 because some coordinate is large. A fixed pivot would give no such bound.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize_scalar
from scipy.special import gammaln

from ..compilation import compiled
from ..sampling.dirichlet import Floats
from .ball import TIE, Ball, contains
from .envelope import Envelope, fit_envelope


class Proposal(NamedTuple):
    """The envelope's cells as the kernel reads them. D is in units of the pivot's spread."""

    starts: NDArray[np.intp]
    guide: NDArray[np.intp]
    cumulative: Floats
    top: Floats
    log_top: Floats
    top_offset: Floats
    width: Floats
    slope: Floats
    decay: Floats
    chord: Floats
    bend: Floats
    lift: Floats
    log_pivot_term: Floats
    pivot_cumulative: Floats
    pull: float
    log_scale: float


def build_proposal(alpha: Floats, ball: Ball) -> tuple[Proposal, float]:
    """Return a proposal for the ball, and an upper bound on its log weights."""
    envelope = fit_envelope(alpha, ball)
    owner, top, top_offset, width = envelope.cells
    means, covariances = envelope.moments()
    # The tilt enters the weights through terms of this size, which cancel.
    if abs(envelope.tilt[1]) * np.abs(means[1]).sum() > 1e12:
        raise ValueError("the event is too close to being empty for double precision")
    variances = covariances[1, 1]
    spread = math.sqrt(variances.sum())
    chances = variances / variances.sum() * 0.99 + 0.01 / alpha.size
    log_top = np.log(top)
    # p_j / q_j(y) is exp(log_pivot_term + (1 - slope) t) in a cell.
    log_pivot_term = (np.log(chances / spread) + envelope.log_totals)[owner]
    log_pivot_term += log_top - envelope.log_height
    log_scale = gammaln(alpha.sum()) - gammaln(alpha).sum() + envelope.objective - math.log(spread)

    # A guide table sends a uniform variate to the first cell that it might select.
    shares = np.split(envelope.share, envelope.starts[1:-1])
    sums = [np.append(np.cumsum(share[:-1]), np.inf) for share in shares]
    guide = [np.searchsorted(own, np.arange(own.size) / own.size) for own in sums]
    proposal = Proposal(
        starts=envelope.starts,
        guide=np.concatenate(guide) + envelope.starts[owner],
        cumulative=np.concatenate(sums),
        top=top,
        log_top=log_top,
        top_offset=top_offset,
        width=width,
        slope=envelope.slope,
        decay=np.expm1(-np.abs(envelope.slope) * width),
        chord=envelope.chord,
        bend=envelope.bend,
        lift=envelope.lift,
        log_pivot_term=log_pivot_term,
        pivot_cumulative=np.append(np.cumsum(chances[:-1]), np.inf),
        pull=float(envelope.tilt[0]),
        log_scale=float(log_scale),
    )
    margin = 1e-6 + 2 * TIE * proposal.pull * ball.radius
    return proposal, float(log_scale - _log_least_sum(envelope, log_pivot_term, spread) + margin)


def _log_least_sum(envelope: Envelope, log_pivot_term: Floats, spread: float) -> float:
    """A lower bound on log D over the simplex."""
    _, top, top_offset, width = envelope.cells
    ball, firsts = envelope.ball, envelope.starts[:-1]
    # A term is monotone in its cell, so it is least at one end.
    fall = 1 - envelope.slope
    log_least = log_pivot_term - np.maximum(fall, 0) * np.where(fall > 0, width, 0)
    least = np.exp(np.minimum(log_least, 100))

    # The offsets have a fixed total, so each multiplier gives a bound (weak duality).
    def minus_dual(scaled_multiplier: float) -> float:
        multiplier = math.sinh(scaled_multiplier) / spread
        worst = top_offset if multiplier > 0 else top_offset - envelope.length
        terms = np.minimum.reduceat(least - multiplier * worst, firsts)
        constant = multiplier * ball.total_offset
        return 1e-14 * (np.abs(terms).sum() + abs(constant)) - terms.sum() - constant

    best = minimize_scalar(minus_dual, bounds=(-20, 20), options={"xatol": 1e-3})
    dual = -min(minus_dual(best.x), minus_dual(0.0))  # pyright: ignore
    # Should that fail, some coordinate is still at least 1 / K.
    reach = np.log(top * envelope.alpha.size) + TIE
    log_ends = log_pivot_term - np.maximum(fall, 0) * np.minimum(width, reach)
    fallback = float(log_ends[reach >= 0].min())
    return max(math.log(dual), fallback) if dual > 0 else fallback


@compiled
def fill_log_weights(
    rng: np.random.Generator, log_weights: Floats, ball: Ball, proposal: Proposal
) -> None:
    """Write independent log weights, with -inf for a draw that misses the ball."""
    dimension = ball.centre.size
    starts, guide, cumulative, top, log_top, top_offset, width, slope, decay = proposal[:9]
    offsets, logs = np.empty(dimension), np.empty(dimension)
    cells, positions = np.empty(dimension, np.intp), np.empty(dimension)
    for row in range(log_weights.size):
        log_weights[row] = -math.inf
        uniform, pivot = rng.random(), 0
        while uniform >= proposal.pivot_cumulative[pivot]:
            pivot += 1

        remaining = ball.total_offset
        for i in range(dimension):
            if i == pivot:
                continue
            uniform = rng.random()
            cell = guide[starts[i] + int(uniform * (starts[i + 1] - starts[i]))]
            while uniform >= cumulative[cell]:
                cell += 1
            if decay[cell] == 0.0:
                position = -width[cell] * rng.random()
            else:
                position = math.log1p(rng.random() * decay[cell]) / slope[cell]
                if slope[cell] < 0.0:
                    position -= width[cell]
            cells[i], positions[i] = cell, position
            offsets[i] = top_offset[cell] + top[cell] * math.expm1(position)
            logs[i] = log_top[cell] + position
            remaining -= offsets[i]

        if ball.centre[pivot] + remaining <= 0.0:
            continue
        offsets[pivot], logs[pivot] = remaining, min(0.0, math.log(ball.centre[pivot] + remaining))
        if not contains(ball, offsets, logs):
            continue
        cell = starts[pivot]
        while cell + 1 < starts[pivot + 1] and remaining > top_offset[cell]:
            cell += 1
        position = math.log1p(max(-1.0, (remaining - top_offset[cell]) / top[cell]))
        cells[pivot], positions[pivot] = cell, min(0.0, max(position, -width[cell], -700.0))

        log_ratio, distance, peak, total = 0.0, 0.0, -math.inf, 0.0
        for i in range(dimension):
            cell, position = cells[i], positions[i]
            below_chord = proposal.chord[cell] * position - math.expm1(position)
            log_ratio += min(0.0, proposal.bend[cell] * below_chord - proposal.lift[cell])
            if i < ball.measured:
                distance += abs(offsets[i])
            term = proposal.log_pivot_term[cell] + (1.0 - slope[cell]) * position
            if term > peak:
                peak, total = term, total * math.exp(peak - term) + 1.0
            else:
                total += math.exp(term - peak)
        log_ratio += proposal.pull * (distance - ball.radius) - peak - math.log(total)
        log_weights[row] = proposal.log_scale + log_ratio
