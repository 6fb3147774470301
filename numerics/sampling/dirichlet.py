"""Gamma and Dirichlet variates in logarithms, which stay right where the variates underflow."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compilation import compiled
from .streams import Seed, draw_rows

Floats = NDArray[np.float64]

# Logarithms of the draws are about -1 / alpha, and have to stay finite.
_ALPHA_RANGE = (1e-300, 1e300)


def check_alpha(alpha: ArrayLike) -> Floats:
    """Return a copy of a Dirichlet parameter vector as floats, or raise if it is not one."""
    values = np.array(alpha, dtype=float)
    if values.ndim != 1 or values.size == 0:
        raise ValueError(f"alpha must be a non-empty vector, not of shape {values.shape}")
    low, high = _ALPHA_RANGE
    for index in np.flatnonzero(~((values >= low) & (values <= high))):
        raise ValueError(
            f"alpha[{index}] must be positive (from {low} to {high}), not {values[index]}"
        )
    return values


def sample_log_dirichlet(alpha: ArrayLike, size: int, rng: Seed = None) -> Floats:
    """Draw the logarithms of `size` Dirichlet vectors, one in each row.

    >>> logs = sample_log_dirichlet([1e-6, 1e-6, 1e-6], 1000, rng=0)
    >>> logs.shape, bool(np.isfinite(logs).all())
    ((1000, 3), True)
    """
    alpha = check_alpha(alpha)
    return draw_rows(_fill, alpha, size=size, shape=alpha.shape, variates=alpha.size, rng=rng)


@compiled
def draw_log_gamma(rng: np.random.Generator, shape: float) -> float:
    """The logarithm of a Gamma(shape) variate; -inf at shape 0."""
    if shape == 0.0:
        return -math.inf
    # Marsaglia and Tsang (2000), with Gamma(a) = Gamma(a + 1) U^(1/a) below shape 1.
    boosted = shape < 1.0
    mode = shape + 2.0 / 3.0 if boosted else shape - 1.0 / 3.0
    scale = 1.0 / math.sqrt(9.0 * mode)
    while True:
        normal = rng.standard_normal()
        step = scale * normal
        if step <= -1.0:
            continue
        uniform = rng.random()
        if uniform < 1.0 - 0.0331 * normal**4 or math.log(uniform) < mode * (
            3.0 * (math.log1p(step) - step) + step * step * (1.5 - step)
        ):
            value = math.log(mode * (1.0 + step) ** 3)
            return value - rng.standard_exponential() / shape if boosted else value


@compiled
def normalise_logs(logs: Floats) -> None:
    """Shift logarithms in place so that their exponentials total 1."""
    largest = 0
    for i in range(logs.size):
        if logs[i] > logs[largest]:
            largest = i
    peak = logs[largest]
    others = 0.0
    for i in range(logs.size):
        logs[i] -= peak
        if i != largest:
            others += math.exp(logs[i])
    # log1p keeps the distance from 1 of a coordinate that holds nearly everything.
    log_total = math.log1p(others)
    for i in range(logs.size):
        logs[i] -= log_total


@compiled
def draw_log_dirichlet(rng: np.random.Generator, alpha: Floats, logs: Floats) -> None:
    """Write the logarithms of one Dirichlet vector into `logs`."""
    for i in range(alpha.size):
        logs[i] = draw_log_gamma(rng, alpha[i])
    normalise_logs(logs)


@compiled
def _fill(rng: np.random.Generator, rows: Floats, alpha: Floats) -> None:
    for row in range(len(rows)):
        draw_log_dirichlet(rng, alpha, rows[row])
