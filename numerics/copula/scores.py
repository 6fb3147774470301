"""Normal scores of gamma variates, V(u) = Φ⁻¹(F(eᵘ)), with each tail computed in logarithms."""

import math

import numpy as np
from scipy import special

from ..compilation import compiled

# From here outwards, in standard deviations, the continued fractions need few terms.
_TAIL = 3.0
_MOST_TERMS = 500


def normal_scores(logs: np.ndarray, shape: np.ndarray) -> np.ndarray:
    """V, V′ and V″ at the logarithms of Gamma(`shape`) variates, for two flat arrays.

    >>> normal_scores(np.array([np.log(np.log(2)), -5000]), np.ones(2))[0].round(3) + 0
    array([  0.   , -99.945])
    """
    x = np.exp(logs)
    log_density, hazard, upper = _far_tails(logs, shape)
    log_tail = log_density - np.log(hazard)
    for side, tail in ((~upper, special.gammainc), (upper, special.gammaincc)):
        central = side & np.isnan(log_tail)
        log_tail[central] = np.log(tail(shape[central], x[central]))
        hazard[central] = np.exp(log_density[central] - log_tail[central])
    depth = special.ndtri_exp(log_tail)
    # Far out ndtri_exp has twelve digits, and V″ cancels most of them; a Newton step gives all.
    depth += (log_tail - special.log_ndtr(depth)) * _mills_ratio(depth)
    score = np.where(upper, -depth, depth)
    slope = hazard * _mills_ratio(depth)
    return np.array([score, slope, slope * (shape - x + score * slope)])


def _mills_ratio(score: np.ndarray) -> np.ndarray:
    return special.erfcx(-score / math.sqrt(2)) * math.sqrt(math.pi / 2)


def quantile_bounds(reach: float, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Logarithms whose scores lie beyond −`reach` and `reach`, by Chernoff's bound."""
    spread = reach / np.sqrt(shape) + reach**2 / (2 * shape)
    return np.log(shape) - spread, np.log(shape) + np.log1p(spread)


@compiled
def _far_tails(logs: np.ndarray, shape: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log-density of log X, its ratio to the nearer tail (NaN if central), and which that is.

    SciPy's incomplete gamma underflows far out, and cuts its series short at large shapes.
    """
    log_density, hazard = np.empty(len(logs)), np.empty(len(logs))
    upper = np.empty(len(logs), np.bool_)
    for i in range(len(logs)):
        a, x = shape[i], math.exp(logs[i])
        if a < 100:
            log_density[i] = a * logs[i] - x - math.lgamma(a)
        else:  # Stirling's series, since those three terms cancel.
            gap = logs[i] - math.log(a)
            stirling = (1 / 12 - (1 / 360 - 1 / (1260 * a * a)) / (a * a)) / a
            log_density[i] = a * (gap - math.expm1(gap)) + math.log(a / math.tau) / 2 - stirling
        upper[i] = x > max(a, 0.01)
        if x <= max(a - _TAIL * math.sqrt(a), 0.01) or x > a + _TAIL * math.sqrt(a) + 5:
            hazard[i] = _density_over_tail(a, x, upper[i])
        else:
            hazard[i] = np.nan
    return log_density, hazard, upper


@compiled
def _density_over_tail(a: float, x: float, upper: bool) -> float:
    """The continued fraction of either incomplete gamma function, by Lentz's method."""
    value = x + 1 - a if upper else a - x
    if not upper and a < 1:  # The fraction cancels here, and the series is short.
        term = series = 1.0
        for k in range(1, 9):
            term *= x / (a + k)
            series += term
        return a / series
    ahead, behind = value, 0.0
    for k in range(1, _MOST_TERMS):
        top = k * (a - k) if upper else k * x
        bottom = x + 2 * k + 1 - a if upper else a - x + k
        behind = 1 / (bottom + top * behind)
        ahead = bottom + top / ahead
        value *= ahead * behind
        if abs(ahead * behind - 1) < 1e-15:
            break
    return value
