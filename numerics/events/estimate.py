"""A probability estimated from bounded importance weights."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import betaincinv

from ..sampling.dirichlet import Floats


@dataclass(frozen=True, kw_only=True)
class ProbabilityEstimate:
    """An estimate, in logarithms because the probability may underflow.

    `hits` of the `size` draws fell in the event. `log_interval` is an approximate confidence
    interval at level `confidence`, not a certificate.
    """

    log_probability: float
    relative_error: float
    log_interval: tuple[float, float]
    confidence: float
    size: int
    hits: int

    @property
    def probability(self) -> float:
        return math.exp(self.log_probability)


def summarise_weights(
    log_weights: Floats, log_bound: float, confidence: float
) -> ProbabilityEstimate:
    """Estimate the mean of independent weights that are at most exp(log_bound).

    The interval is Clopper and Pearson's, for as many coin flips as would give the same standard
    error. It is exact for weights of 0 or 1, and stays valid when no draw hits.
    """
    size, hits = log_weights.size, int(np.count_nonzero(log_weights > -np.inf))
    tail = (1 - confidence) / 2
    if hits == 0:
        log_mean, relative_error = -math.inf, math.inf if log_bound > -math.inf else 0.0
        lower, upper = 0.0, -math.expm1(math.log(tail) / size)
    else:
        peak = float(log_weights.max())
        weights = np.exp(log_weights - peak)
        log_mean = peak + math.log(weights.mean())
        relative_error = float(weights.std() / weights.mean()) / math.sqrt(size)
        # Past 1e-12 the binomial is Poisson, and a smaller share could underflow.
        log_bound = min(log_bound, log_mean + math.log(1e12))
        share = math.exp(log_mean - log_bound)
        heads = (1 - share) / relative_error**2 if relative_error > 1e-7 else share * size
        tails = heads * (1 - share) / share
        lower = float(betaincinv(heads, tails + 1, tail))
        upper = float(betaincinv(heads + 1, tails, 1 - tail)) if tails > 0 else 1.0
    log_lower = log_bound + math.log(lower) if lower > 0 else -math.inf
    return ProbabilityEstimate(
        log_probability=log_mean,
        relative_error=relative_error,
        log_interval=(log_lower, log_bound + math.log(upper)),
        confidence=confidence,
        size=size,
        hits=hits,
    )
