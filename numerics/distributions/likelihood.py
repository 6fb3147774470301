"""The likelihood of one block, for shares with censored zeros or for counts, and its maximum.

Both log-likelihoods are linear in features of the row, so weighted sums of the features are
sufficient statistics. With A the sum of alpha:

- Shares y with zeros Z below a limit δ have the features (log y, 1, indicator of Z) and
  log Γ(A) − Σ log Γ(α) + Σ_{l∉Z} (α_l − 1) log y_l + Σ_{l∈Z} log B(δ; α_l, A − α_l),
  where B is the incomplete beta integral. This is the Dirichlet density without zeros, and the
  exact censored likelihood with one zero or as δ → 0. If the shares were rounded, further
  indicators mark those of 1, 2, ... units, whose density is averaged over what rounds to them.
- Counts x with total N have one indicator for each value that a bin or the total takes, and
  Σ log (α_l)_{x_l} − log (A)_N in rising factorials, plus the multinomial coefficient.
  `levels` lists those values and `owners` their bins; the total is owned by bin m.
"""

import math

import numpy as np

from ..compilation import compiled
from .special import digamma_trigamma, log_cell_average, log_incomplete_beta, log_rising

SMALLEST_ALPHA = 1e-10
# Beyond this sum of alpha, doubles no longer resolve the likelihood.
LARGEST_CONCENTRATION = 1e10

# The detection limit and the rounding unit of shares.
Resolution = tuple[float, float]


@compiled
def _coarse_term(
    a: float, total: float, resolution: Resolution, units: int
) -> tuple[float, float, float, float, float, float]:
    """What a share that reads 0, or a few rounding units, adds to the log-density."""
    limit, unit = resolution
    if units == 0:
        return log_incomplete_beta(a, total, limit)
    return log_cell_average(a, total, units * unit, unit)


@compiled
def coefficients(
    alphas: np.ndarray, width: int, resolution: Resolution, levels: np.ndarray, owners: np.ndarray
) -> np.ndarray:
    """For each row of `alphas`, what multiplies each of `width` features in the log-density."""
    bins = alphas.shape[1]
    result = np.empty((len(alphas), width))
    for h in range(len(alphas)):
        total = 0.0
        for bin_ in range(bins):
            total += alphas[h, bin_]
        if len(levels):
            for f in range(width):
                if owners[f] < bins:
                    result[h, f] = log_rising(alphas[h, owners[f]], levels[f])
                else:
                    result[h, f] = -log_rising(total, levels[f])
            continue
        result[h, bins] = math.lgamma(total)
        for bin_ in range(bins):
            result[h, bin_] = alphas[h, bin_] - 1
            result[h, bins] -= math.lgamma(alphas[h, bin_])
        for f in range(width - bins - 1):
            term = _coarse_term(alphas[h, f % bins], total, resolution, f // bins)
            result[h, bins + 1 + f] = term[0]
    return result


@compiled
def expand(
    alpha: np.ndarray,
    sums: np.ndarray,
    resolution: Resolution,
    levels: np.ndarray,
    owners: np.ndarray,
) -> tuple[float, np.ndarray]:
    """The log-likelihood of feature `sums`, and its derivatives in (α_1, ..., α_m, A).

    A counts as a free variable. The rows of the second result are the gradient, minus the
    diagonal of the Hessian, and the mixed derivatives in α_l and A.
    """
    bins = len(alpha)
    point = np.zeros(bins + 1)
    for bin_ in range(bins):
        point[bin_] = alpha[bin_]
        point[bins] += alpha[bin_]
    value, slopes = 0.0, np.zeros((3, bins + 1))
    if len(levels):
        owner, first, second = -1, 0.0, 0.0
        for f in range(len(levels)):
            if owners[f] != owner:
                owner = owners[f]
                first, second = digamma_trigamma(float(point[owner]))
            if sums[f] > 1e-14:
                weight = sums[f] if owner < bins else -sums[f]
                raised = digamma_trigamma(point[owner] + levels[f])
                value += weight * log_rising(point[owner], levels[f])
                slopes[0, owner] += weight * (raised[0] - first)
                slopes[1, owner] += weight * (second - raised[1])
        return value, slopes
    for at in range(bins + 1):
        weight = -sums[bins] if at < bins else sums[bins]
        first, second = digamma_trigamma(point[at])
        value += weight * math.lgamma(point[at])
        slopes[0, at], slopes[1, at] = weight * first, -weight * second
    for bin_ in range(bins):
        value += (alpha[bin_] - 1) * sums[bin_]
        slopes[0, bin_] += sums[bin_]
    for at in range(len(sums) - bins - 1):
        weight, bin_ = sums[bins + 1 + at], at % bins
        if weight > 1e-14:
            term = _coarse_term(alpha[bin_], point[bins], resolution, at // bins)
            f, f_a, f_t, f_aa, f_at, f_tt = term
            value += weight * f
            slopes[0, bin_] += weight * f_a
            slopes[0, bins] += weight * f_t
            slopes[1, bin_] -= weight * f_aa
            slopes[1, bins] -= weight * f_tt
            slopes[2, bin_] += weight * f_at
    return value, slopes


@compiled
def _newton_step(alpha: np.ndarray, slopes: np.ndarray, step: np.ndarray) -> float:
    """Fill `step` with an ascent step in log alpha, and return the slope along it.

    The Hessian is diagonal plus rank one (Minka 2000), which inverts in O(m). Curvatures are
    raised where the likelihood is not concave, as on the way to alpha = 0 in an empty bin.
    """
    bins = len(alpha)
    total = mixed = pull = reach = 0.0
    lean = np.empty(bins)
    for bin_ in range(bins):
        a = alpha[bin_]
        gradient = a * (slopes[0, bin_] + slopes[0, bins])
        curvature = max(a * a * slopes[1, bin_], abs(gradient), 1e-12)
        held = a <= 2 * SMALLEST_ALPHA and gradient < 0
        step[bin_] = 0.0 if held else gradient / curvature
        lean[bin_] = 0.0 if held else a / curvature
        total, mixed = total + a, mixed + a * slopes[2, bin_]
        pull, reach = pull + a * step[bin_], reach + a * lean[bin_]
    coupling = max(2 * mixed / total - slopes[1, bins], 0.0)
    shift = coupling * pull / max(abs(1 - coupling * reach), 1e-14)
    largest = 0.0
    for bin_ in range(bins):
        largest = max(largest, abs(shift * lean[bin_]))
    slope = 0.0
    for bin_ in range(bins):
        step[bin_] += shift * lean[bin_] / max(1.0, largest / 2)
        slope += step[bin_] * alpha[bin_] * (slopes[0, bin_] + slopes[0, bins])
    return slope


@compiled
def maximise(
    alphas: np.ndarray,
    sums: np.ndarray,
    resolution: Resolution,
    levels: np.ndarray,
    owners: np.ndarray,
    max_steps: int,
) -> None:
    """Move each row of `alphas` uphill on the likelihood of its row of `sums`, in place.

    The sums are per unit of weight. Steps are halved until the likelihood rises.
    """
    bins = alphas.shape[1]
    step, trial = np.empty(bins), np.empty(bins)
    for h in range(len(alphas)):
        alpha = alphas[h]
        value, slopes = expand(alpha, sums[h], resolution, levels, owners)
        for _ in range(max_steps):
            slope = _newton_step(alpha, slopes, step)
            if not slope > 1e-19:
                break
            length, accepted = 1.0, False
            while length > 1e-6 and not accepted:
                total = 0.0
                for bin_ in range(bins):
                    trial[bin_] = max(alpha[bin_] * math.exp(length * step[bin_]), SMALLEST_ALPHA)
                    total += trial[bin_]
                for bin_ in range(bins):
                    trial[bin_] *= min(1.0, LARGEST_CONCENTRATION / total)
                reached, slopes = expand(trial, sums[h], resolution, levels, owners)
                # Near the top the gain is smaller than the rounding error of its terms.
                noise = 1e-14 * (abs(value) + (1.0 if len(levels) else 1 + 4 * total))
                accepted = reached >= value or (slope < noise and reached >= value - noise)
                if accepted:
                    value = reached
                length /= 2
            if not accepted:
                break
            for bin_ in range(bins):
                alpha[bin_] = trial[bin_]
            if slope < 1e-14:
                break
