"""Each quantity as the mean of a sampler from `numerics`, which shares nothing with its formula."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...numerics.events.dirichlet import DirichletEvent
from ...numerics.events.eigenvalues import EigenvalueBox
from ...numerics.processes.boosted_hdp import BoostedHDP
from ...numerics.processes.pitman_yor import PitmanYor
from ...numerics.sampling.dirichlet import sample_log_dirichlet
from ...numerics.sampling.wishart import sample_eigenvalues

Floats = NDArray[np.float64]
Generator = np.random.Generator
_MAX_STICKS = 200
_MAX_DIMENSION = 12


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


def _clusters(prior: BoostedHDP, sizes: list[float]) -> Estimator:
    if sum(sizes) > _MAX_STICKS:
        raise ValueError("too many draws to simulate")
    counts = [int(size) for size in sizes]

    def draw(size: int, rng: Generator) -> Floats:
        return prior.sample_partition(counts, size=size, rng=rng).max(axis=1) + 1.0

    return Estimator(draw, upper=sum(sizes))


def _py_clusters(alpha: float, theta: float, count: float) -> Estimator:
    # Groups of one draw have one table each, so their draws are those of the parent.
    prior = BoostedHDP(concentration=1, discount=alpha, strength=theta)
    return _clusters(prior, [1.0] * int(min(count, _MAX_STICKS + 1)))


def _normal_event(dimension: float, holds: Callable[[Floats], Any]) -> Estimator:
    if dimension > _MAX_DIMENSION:
        raise ValueError("too many dimensions to simulate")
    return Estimator(lambda size, rng: holds(rng.normal(size=(size, int(dimension)))).astype(float))


def _wishart_event(nu: float, dimension: float, holds: Callable[[Floats], Any]) -> Estimator:
    if dimension > _MAX_DIMENSION:
        raise ValueError("too many dimensions to simulate")
    d = int(dimension)
    return Estimator(lambda size, rng: holds(sample_eigenvalues(nu, d, size, rng)).astype(float))


def _wishart_box(nu: float, lows: list[float], t: float) -> Estimator:
    box = EigenvalueBox(nu, np.array(lows), np.array(lows) * (1 + t))
    bound = box.log_weight_bound
    return Estimator(lambda size, rng: np.exp(box.sample_log_weights(size, rng) - bound), bound)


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
    "py_clusters": _py_clusters,
    "hdp_clusters": lambda theta, alpha, strength, n: _clusters(
        BoostedHDP(concentration=theta, discount=alpha, strength=strength), n
    ),
    "normal_box": lambda d, z: _normal_event(d, lambda x: np.abs(x).max(axis=1) <= z),
    "normal_ratio_below": lambda v, level: _normal_event(
        1, lambda x: (x[:, 0] ** 2 - (x[:, 0] - math.sqrt(v)) ** 2) / 2 < level
    ),
    "wishart_above": lambda nu, d, s: _wishart_event(nu, d, lambda eig: eig[:, -1] >= s),
    "wishart_below": lambda nu, d, s: _wishart_event(nu, d, lambda eig: eig[:, 0] <= s),
    "wishart_box": _wishart_box,
}
_SMALL_EXAMPLES = {
    "py_moment": (0.5, 1.0, [1.0], [0.5]),
    "dirichlet_moment": ([1.0, 1.0], [1.0, 1.0]),
    "small_ball": ([1.0] * 3, [0.2, 0.3, 0.5], 0.01),
    "dp_leftover": (1.0, 2.0, 0.5),
    "py_clusters": (0.5, 1.0, 2.0),
}


def compile_samplers() -> None:
    """Compile or load the samplers now, so that no claim's budget pays for it."""
    for name, arguments in _SMALL_EXAMPLES.items():
        ESTIMATORS[name](*arguments).draw(8, np.random.default_rng(0))
