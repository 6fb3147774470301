"""Each quantity as the mean of a sampler from `numerics`, which shares nothing with its formula."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.events.dirichlet import DirichletEvent
from ...numerics.processes.pitman_yor import PitmanYor
from ...numerics.sampling.dirichlet import sample_log_dirichlet

Floats = NDArray[np.float64]
Generator = np.random.Generator
_MAX_STICKS = 200


class Estimator(NamedTuple):
    """The quantity is exp(log_scale) times the mean of the draws, which lie in [lower, upper]."""

    draw: Callable[[int, Generator], Floats]
    log_scale: float = 0.0
    lower: float = 0.0
    upper: float = 1.0
    sd: float = math.inf


def _moment(sample_logs: Callable[[int, Generator], Floats], exponents: list[float]) -> Estimator:
    powers = np.array(exponents)
    used = powers > 0
    # The product is largest where the masses are proportional to the exponents.
    peak = float(powers[used] @ np.log(powers[used] / powers.sum()))
    return Estimator(
        lambda size, rng: np.exp(sample_logs(size, rng)[:, used] @ powers[used] - peak), peak
    )


def _py_moment(alpha: float, theta: float, n: list[float], masses: list[float]) -> Estimator:
    process = PitmanYor(discount=alpha, strength=theta)
    return _moment(lambda size, rng: process.sample_log_masses(masses, size=size, rng=rng), n)


def _event(**arguments: Any) -> Estimator:
    event = DirichletEvent(**arguments)
    bound = event.log_weight_bound
    if bound == -math.inf:
        return Estimator(lambda size, _: np.zeros(size), bound)
    return Estimator(lambda size, rng: np.exp(event.sample_log_weights(size, rng) - bound), bound)


def _above(a: list[float], lows: list[float]) -> Estimator:
    """Y = l + s Z, with Z Dirichlet too, weighted by the ratio of the densities."""
    alpha, floor = np.array(a), np.array(lows)
    side = 1 - floor.sum()
    shape = np.where(floor > 0, 1.0, alpha)
    constant = (
        math.lgamma(alpha.sum()) - math.lgamma(shape.sum()) + (shape.sum() - 1) * math.log(side)
    )
    constant += sum(map(math.lgamma, shape)) - sum(map(math.lgamma, alpha))
    raised, power = floor > 0, (alpha - 1)[floor > 0]
    peak = float(power @ np.log(floor[raised] + side * (power > 0)))

    def draw(size: int, rng: Generator) -> Floats:
        y = floor[raised] + side * np.exp(sample_log_dirichlet(shape, size, rng)[:, raised])
        return np.exp(np.log(y) @ power - peak)

    return Estimator(draw, constant + peak)


def _dp_leftover(theta: float, count: float, least: float) -> Estimator:
    if count > _MAX_STICKS:
        raise ValueError("too many sticks to simulate")
    process = PitmanYor(discount=0, strength=theta)

    def draw(size: int, rng: Generator) -> Floats:
        sticks = process.sample_sticks(int(count), size=size, rng=rng)
        return (sticks.log_leftover >= math.log(least)).astype(float)

    return Estimator(draw)


ESTIMATORS: dict[str, Callable[..., Estimator]] = {
    "py_moment": _py_moment,
    "dirichlet_moment": lambda a, n: _moment(
        lambda size, rng: sample_log_dirichlet(a, size, rng), n
    ),
    "small_ball": lambda a, u, eps: _event(alpha=a, centre=u, radius=2 * eps, floor=eps**2 / 2),
    "dirichlet_ball": lambda a, u, r: _event(alpha=a, centre=u, radius=r),
    "dirichlet_box": lambda a, u, r: _event(alpha=a, centre=u, radius=r, norm="max"),
    "dirichlet_above": _above,
    "dp_leftover": _dp_leftover,
}
_SMALL_EXAMPLES = {
    "py_moment": (0.5, 1.0, [1.0], [0.5]),
    "dirichlet_moment": ([1.0, 1.0], [1.0, 1.0]),
    "small_ball": ([1.0] * 3, [0.2, 0.3, 0.5], 0.01),
    "dp_leftover": (1.0, 2.0, 0.5),
}


def compile_samplers() -> None:
    """Compile or load the samplers now, so that no claim's budget pays for it."""
    for name, arguments in _SMALL_EXAMPLES.items():
        ESTIMATORS[name](*arguments).draw(8, np.random.default_rng(0))
