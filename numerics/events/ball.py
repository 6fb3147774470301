"""The geometry of a ball in the simplex, cut off by a floor under every coordinate.

Points are handled as offsets from the centre, so a radius far below 1e-16 keeps its digits.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compilation import compiled
from ..sampling.dirichlet import Floats

# A Dirichlet law with tiny parameters sits on the faces of the simplex, so it matters whether
# the ball's boundary passes through one. Lengths that agree to this relative error are equal.
TIE = 1e-13


class Ball(NamedTuple):
    """The norm sees the first `measured` coordinates. For the others `centre` is only an origin."""

    centre: Floats
    log_centre: Floats
    measured: int
    total_offset: float
    radius: float
    is_l1: bool
    floor: float
    log_floor: float


def make_ball(alpha: Floats, centre: Floats, radius: float, is_l1: bool, floor: float) -> Ball:
    dimension = alpha.size
    padded = np.pad(centre, (0, dimension - centre.size))
    shortfall = math.fsum([1.0, *-centre])
    whole = is_l1 and centre.size == dimension
    total_offset = 0.0 if whole or abs(shortfall) < 1e-15 else shortfall
    if total_offset > 0 and centre.size < dimension:
        # Measure the likeliest taker of the rest from there, or its offset would swamp the others.
        padded[centre.size + alpha[centre.size :].argmax()], total_offset = total_offset, 0.0
    radius = min(radius, dimension + 1.0)
    with np.errstate(divide="ignore"):
        log_centre, log_floor = np.log(padded), float(np.log(floor))
    return Ball(padded, log_centre, centre.size, total_offset, radius, is_l1, floor, log_floor)


def coordinate_ranges(ball: Ball) -> tuple[Floats, Floats, Floats]:
    """Each coordinate's least value, least offset and greatest offset in the ball."""
    centre, radius = ball.centre, ball.radius
    below, above = np.full(centre.size, np.inf), np.full(centre.size, np.inf)
    below[: ball.measured] = above[: ball.measured] = radius
    if ball.is_l1:
        # What one coordinate gains, the others lose.
        shortfall = ball.total_offset + centre[ball.measured :].sum()
        above[: ball.measured] = min(radius, (radius + shortfall) / 2)
        if ball.measured == centre.size:
            below[:] = radius / 2
        elif ball.measured == centre.size - 1:
            below[-1] = radius - ball.total_offset
    # What the others hold; 1 - centre would round it away for a coordinate near 1.
    elsewhere, largest = 1 - centre, centre.argmax()
    elsewhere[largest] = np.delete(centre, largest).sum() + ball.total_offset
    above = np.minimum(above, elsewhere)
    # Each coordinate makes up what the others cannot.
    below = np.minimum(below, above.sum() - ball.total_offset + _slack(ball, above) - above)
    floored = centre - below <= np.maximum(ball.floor, TIE * centre)
    least = np.where(floored, ball.floor, centre - below)
    low = np.where(floored, ball.floor - centre, -below)
    room = ball.total_offset - low.sum() + _slack(ball, low)
    return least, low, np.minimum(above, low + room)


def _slack(ball: Ball, offsets: Floats) -> float:
    """Enough that rounding cuts off no corner, and no range is thin beside its own offset."""
    return 1e-3 * (np.abs(offsets).sum() + abs(ball.total_offset))


def is_null(ball: Ball) -> bool:
    """Whether the ball has no volume, in a simplex of two or more coordinates."""
    _, low, high = coordinate_ranges(ball)
    if np.any(low >= high) or math.fsum(low) >= ball.total_offset - TIE * np.abs(low).sum():
        return True
    if not ball.is_l1:
        return ball.measured == low.size and low.size * ball.radius <= ball.total_offset * (1 + TIE)
    if ball.measured == 0:
        return False
    forced = np.maximum(low[: ball.measured], 0).sum()
    surplus = forced + low[ball.measured :].sum() - ball.total_offset
    return forced + max(surplus, 0) >= ball.radius * (1 - TIE)


@compiled
def contains(ball: Ball, offsets: Floats, logs: Floats) -> bool:
    """Whether the ball holds a point, given both as offsets and as logarithms."""
    distance = 0.0
    for i in range(logs.size):
        if logs[i] <= ball.log_floor:
            return False
        if i < ball.measured:
            distance = distance + abs(offsets[i]) if ball.is_l1 else max(distance, abs(offsets[i]))
    if not ball.is_l1 or abs(distance - ball.radius) > TIE * ball.radius:
        return distance <= ball.radius * (1.0 + TIE)
    # A tie: the coordinates too small to show in the sum decide it.
    signs = np.zeros(logs.size)
    largest = 0
    for i in range(logs.size):
        if i < ball.measured:
            signs[i] = 1.0 if logs[i] > ball.log_centre[i] else -1.0
        if logs[i] > logs[largest]:
            largest = i
    outwards = inwards = -math.inf
    for i in range(logs.size):
        pull = signs[i] - signs[largest]
        if pull > 0.0:
            outwards = np.logaddexp(outwards, logs[i] + math.log(pull))
        elif pull < 0.0:
            inwards = np.logaddexp(inwards, logs[i] + math.log(-pull))
    return outwards <= inwards
