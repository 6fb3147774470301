"""Integrals in several dimensions, by importance sampling on scrambled Sobol points."""

import math

import numpy as np
from scipy.special import ndtri, stdtrit  # pyright: ignore[reportAttributeAccessIssue]
from scipy.stats import qmc

from ..sampling.streams import Seed
from .integrands import integrand
from .mixture import GaussianMixtureDensity, coloured, log_densities

_SCRAMBLES, _BITS = 16, 30
_FEWEST_POINTS, _MOST_POINTS, _POINTS_AT_ONCE = 256, 1 << 18, 1 << 13  # In each scramble.
_MOST_WORK = 2e10
# The scrambles' means are skewed, so Student's 99.9% interval stands for one of 99%.
_STUDENT = float(stdtrit(_SCRAMBLES - 1, 0.9995))
# A region that N points all miss has a probability below 5 / N, 99 times in 100.
_UNSEEN = 5


def integrate_space(
    kind: int,
    centre: float,
    p: GaussianMixtureDensity,
    q: GaussianMixtureDensity,
    tolerance: float,
    rng: Seed,
) -> tuple[float, float]:
    """The integral, and the half-width of a 99% interval from independent scrambles.

    Half of the points follow the weights of p and q, which bounds p and q over the proposal by 4.
    The rest are spread evenly over the components, so that light ones are seen.
    """
    shares = [(each.weights + 1 / len(each.weights)) / 4 for each in (p, q)]
    thresholds = np.concatenate(shares).cumsum()[:-1]
    means, roots = np.concatenate([p.means, q.means]), np.concatenate([p.roots, q.roots])
    # Kept finite for weights near the least float, whose components then add nothing anyway.
    p_factors, q_factors = (
        share / np.maximum(each.weights, 1e-300) for share, each in zip(shares, (p, q), strict=True)
    )

    def totals(engine: qmc.Sobol, size: int) -> np.ndarray:
        cube = engine.random(size) + 0.5 ** (_BITS + 1)
        labels = np.searchsorted(thresholds, cube[:, 0])
        anchors, offsets = means[labels], coloured(roots, labels, ndtri(cube[:, 1:]))
        log_p, from_p = log_densities(p.components, anchors, offsets, p_factors)
        log_q, from_q = log_densities(q.components, anchors, offsets, q_factors)
        rows = integrand(kind, centre, log_p, log_q, -np.logaddexp(from_p, from_q))
        return np.abs(rows).sum(axis=1)

    streams = np.random.default_rng(rng).spawn(_SCRAMBLES)
    engines = [qmc.Sobol(p.dimension + 1, bits=_BITS, seed=stream) for stream in streams]  # pyright: ignore[reportCallIssue]
    most = min(_MOST_POINTS, _MOST_WORK / (_SCRAMBLES * len(means) * (20 + p.dimension**2 / 4)))
    sums, done = np.zeros((_SCRAMBLES, 2)), 0
    target = max(_FEWEST_POINTS, 1 << (4 * len(means) // _SCRAMBLES).bit_length())
    while True:
        size = min(target - done, _POINTS_AT_ONCE)
        for _ in range((target - done) // size):
            sums += [totals(engine, size) for engine in engines]
        done, target = target, 2 * target
        value, noise = sums.mean(axis=0) / done
        spread = value and value * (sums[:, 0] / done / value).std(ddof=1)
        error = _STUDENT * spread / math.sqrt(_SCRAMBLES) + _UNSEEN * value / (_SCRAMBLES * done)
        if error + noise <= tolerance * value or error <= noise or target > most:
            return float(value), float(error + noise)
