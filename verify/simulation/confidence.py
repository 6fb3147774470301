"""Confidence intervals for a mean that hold at every sample size at once.

Each end comes from test supermartingales, a fixed list of bets among which the error rate is
shared, and Ville's inequality. So sampling may stop whenever the interval is narrow enough.
"""

import math

import numpy as np
from numpy.typing import NDArray

_ODDS = 2.0 ** np.arange(-12, 20)


def _lower_end(mean: float, variance: float, size: int, error_rate: float) -> float:
    """For draws X >= 0, from log(1 + b z) >= b z - psi(b) z^2 with z = X/m - 1 >= -1.

    The inequality is (4.12) of Fan, Grama and Liu, Electron. J. Probab. 20 (2015).
    """
    if mean <= 0:
        return 0.0
    bet = _ODDS / (1 + _ODDS)
    psi = np.log1p(_ODDS) - bet
    level = math.log(len(bet) / error_rate) / size
    # The wealth reaches its threshold where a quadratic in the relative gap vanishes.
    a, b, c = bet + psi + level, bet + 2 * level, psi * variance / mean / mean + level
    discriminant = b * b - 4 * a * c
    gaps = (2 * c / (b + np.sqrt(np.abs(discriminant))))[discriminant >= 0]
    return mean * max(0.0, 1 - float(gaps.min(initial=1)))


def _catoni_lower_end(draws: NDArray[np.float64], sd: float, error_rate: float) -> float:
    """For a known bound on the standard deviation: Wang and Ramdas, SPA 163 (2023)."""
    from scipy.optimize import brentq

    level = math.log(len(_ODDS) / error_rate)
    bet = float(_ODDS[np.abs(np.log(_ODDS) - math.log(2 * level / len(draws)) / 2).argmin()]) / sd
    threshold = level + len(draws) * (bet * sd) ** 2 / 2

    def excess(mean: float) -> float:
        z = bet * (draws - mean)
        return float((np.sign(z) * np.log1p(np.abs(z) + z * z / 2)).sum()) - threshold

    low = float(draws.min()) - 10 / bet
    return float(brentq(excess, low, float(draws.max()))) if excess(low) > 0 else -math.inf  # type: ignore


def mean_interval(
    draws: NDArray[np.float64], lower: float, upper: float, sd: float, error_rate: float
) -> tuple[float, float]:
    """An interval that misses the mean with probability at most `error_rate`, at any stopping time.

    >>> low, high = mean_interval(np.tile([0.0, 1.0], 50_000), 0, 1, math.inf, 1e-9)
    >>> 0.48 < low < 0.5 < high < 0.52
    True
    """

    def lower_end(values: NDArray[np.float64], bound: float) -> float:
        end = _catoni_lower_end(values, sd, error_rate / 4) if math.isfinite(sd) else -math.inf
        if math.isfinite(bound):
            excess = float(values.mean()) - bound
            end = max(
                end, bound + _lower_end(excess, float(values.var()), len(values), error_rate / 4)
            )
        return end

    return lower_end(draws, lower), -lower_end(-draws, -upper)
