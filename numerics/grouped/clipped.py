"""The densities of one draw's mixtures where a column is clipped, as a scale of ratings is.

An end of the scale stands for everything beyond it. A row's probability is built column by column,
and what each column says of its true value is passed on as a mean and a variance. That is exact for
one column and for diagonal covariances, and the probabilities always add up to 1.
"""

import math

import numpy as np

from ..compilation import compiled
from .state import SMALLEST_WEIGHT, Scales

# In deviations. Further out, a Gaussian's tail is taken to be exponential.
_FAR = 30.0


@compiled
def clipped_log_densities(
    points: np.ndarray,
    gaps: np.ndarray,
    groups: np.ndarray,
    atoms: np.ndarray,
    weights: np.ndarray,
    covariances: np.ndarray,
    scales: Scales,
    columns: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    """See `Mixtures.add_memberships`. New atoms are not clipped, so that no row is impossible."""
    (clusters, size), (steps, least, greatest) = atoms.shape, scales
    mean, covariance = np.zeros(size), np.zeros((size, size))
    terms, logs = np.zeros(clusters + 1), np.zeros(len(points))
    for row in range(len(points)):
        for k in range(clusters + 1):
            new, term = k == clusters, math.log(weights[groups[row], k] + SMALLEST_WEIGHT)
            for i in range(size):
                mean[i] = 0.0 if new else atoms[k, i]
                for j in range(i + 1):
                    covariance[i, j] = covariances[groups[row], i, j] + (new and i == j)
            for i in range(size):
                if gaps[row, i]:
                    continue
                low, high = points[row, i] - steps[i] / 2, points[row, i] + steps[i] / 2
                if not new:
                    # An impossible value leaves the atoms in order, for the row's memberships.
                    term -= 1e4 * (high < least[i] or low > greatest[i])
                    low = -math.inf if low <= least[i] <= high else low
                    high = math.inf if low <= greatest[i] <= high else high
                term += _observe(i, low, high, steps[i], mean, covariance)
            terms[k] = term
        peak, total = -math.inf, 0.0
        for k in range(clusters):
            peak = max(peak, terms[k])
        for k in range(clusters):
            terms[k] = math.exp(terms[k] - peak)
            total += terms[k]
        for k in range(len(columns)):
            totals[row, columns[k]] += terms[k] / total
        logs[row] = np.logaddexp(peak + math.log(total), terms[clusters])
    return logs


@compiled
def _observe(
    i: int, low: float, high: float, step: float, mean: np.ndarray, covariance: np.ndarray
) -> float:
    """The log-density of entry i's interval. The later entries are conditioned on it."""
    deviation = math.sqrt(covariance[i, i])
    low, high = (low - mean[i]) / deviation, (high - mean[i]) / deviation
    if high - low < 1e-4:
        shift, variance = (low + high) / 2, 0.0
        log_density = -0.5 * (shift**2 + math.log(2 * math.pi * covariance[i, i]))
    else:
        log_density, shift, variance = _truncated(low, high)
        log_density -= math.log(step) if step else 0.0
    for j in range(i + 1, len(mean)):
        mean[j] += covariance[j, i] / deviation * shift
        for k in range(i + 1, j + 1):
            covariance[j, k] -= covariance[j, i] * covariance[k, i] / deviation**2 * (1 - variance)
    return log_density


@compiled
def _truncated(low: float, high: float) -> tuple[float, float, float]:
    """The log-probability of an interval for a standard normal, and its mean and variance there."""
    sign = -1.0 if low + high < 0 else 1.0
    low, high = (low, high) if sign > 0 else (-high, -low)
    if low > _FAR:
        log_tail = -0.5 * low**2 - math.log(low * math.sqrt(2 * math.pi))
        return log_tail + math.log(-math.expm1(low * (low - high))), sign * low, 0.0
    low, high = max(low, -2 * _FAR), min(high, 2 * _FAR)
    mass = (math.erfc(low / math.sqrt(2)) - math.erfc(high / math.sqrt(2))) / 2
    below = math.exp(-0.5 * low**2) / (math.sqrt(2 * math.pi) * mass)
    above = math.exp(-0.5 * high**2) / (math.sqrt(2 * math.pi) * mass)
    variance = 1 + low * below - high * above - (below - above) ** 2
    return math.log(mass), sign * (below - above), min(max(variance, 0.0), 1.0)
