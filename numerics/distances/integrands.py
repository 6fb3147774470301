"""What is integrated, written so that it keeps its digits where two densities nearly agree."""

import math

import numpy as np

from ..compilation import compiled
from ..sampling.dirichlet import Floats

SQUARED_HELLINGER, TOTAL_VARIATION, DIVERGENCE, VARIATION = range(4)
_ROUNDING = 4 * 2.0**-52


@compiled
def integrand(kind: int, centre: float, log_p: Floats, log_q: Floats, log_scale: Floats) -> Floats:
    """Two rows: the integrand times exp(log_scale), and how far rounding may have moved it.

    That of the total variation has the sign of p - q. The variation is taken about `centre`.
    """
    rows = np.empty((2, len(log_p)))
    for i in range(len(log_p)):
        ratio, top = log_p[i] - log_q[i], max(log_p[i], log_q[i])
        gap, larger = abs(ratio), math.exp(top + log_scale[i])
        noise = _ROUNDING * (4 + abs(top))
        if kind == SQUARED_HELLINGER:
            difference = -math.expm1(-gap / 2)
            value, slope = larger * difference**2, larger * (difference + noise)
        elif kind == TOTAL_VARIATION:
            value, slope = math.copysign(0.5 * larger * math.expm1(-gap), ratio), larger
        elif kind == DIVERGENCE:
            # p log(p/q) - p + q has the same integral as p log(p/q), and is never negative.
            drop = math.expm1(-gap)
            value = larger * (gap + drop if ratio > 0 else -drop - gap * math.exp(-gap))
            slope = larger * (noise - drop)
        else:
            p, distance = math.exp(log_p[i] + log_scale[i]), abs(ratio - centre)
            value, slope = p * distance**2, 2 * p * (distance + noise) * (1 + gap)
        rows[0, i], rows[1, i] = value, noise * (slope + abs(value))
    return rows
