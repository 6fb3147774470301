"""Special functions with their derivatives, compiled (SciPy's cannot be cached by Numba)."""

import math

import numpy as np

from ..compilation import compiled

_ASYMPTOTIC = 12.0
_NODES, _NODE_WEIGHTS = np.polynomial.legendre.leggauss(5)


@compiled
def digamma_trigamma(x: float) -> tuple[float, float]:
    """The first two derivatives of log-gamma, by recurrence and their asymptotic series."""
    first = second = 0.0
    while x < _ASYMPTOTIC:
        inverse = 1 / x
        first -= inverse
        second += inverse * inverse
        x += 1
    r = 1 / x
    s = r * r
    series = 1 / 12 - s * (
        1 / 120 - s * (1 / 252 - s * (1 / 240 - s * (1 / 132 - s * 691 / 32760)))
    )
    first += math.log(x) - r / 2 - s * series
    series = 1 / 6 - s * (1 / 30 - s * (1 / 42 - s * (1 / 30 - s * (5 / 66 - s * 691 / 2730))))
    return first, second + r + s / 2 + r * s * series


@compiled
def log_rising(a: float, count: float) -> float:
    """log Γ(a + count) − log Γ(a), without cancellation at large `a`."""
    if a < 1e3:
        return math.lgamma(a + count) - math.lgamma(a)
    b = a + count
    correction = (1 / b - 1 / a) / 12 - (1 / b**3 - 1 / a**3) / 360
    return (a - 0.5) * math.log1p(count / a) + count * (math.log(b) - 1) + correction


@compiled
def log_incomplete_beta(
    a: float, total: float, limit: float
) -> tuple[float, float, float, float, float, float]:
    """f = log of the integral of y^(a−1) (1−y)^(total−a−1) over (0, limit).

    Returns f and its derivatives f_a, f_t, f_aa, f_at and f_tt in `a` and `total`. The integral
    is limit^a (1−limit)^(total−a) ₂F₁(total, 1; a+1; limit) / a, a series of positive terms.
    """
    rest = total - a
    if limit * total > a + 10 * math.sqrt(a) + 40:  # All the mass lies below the limit.
        a1, a2 = digamma_trigamma(a)
        r1, r2 = digamma_trigamma(rest)
        t1, t2 = digamma_trigamma(total)
        return math.lgamma(a) - log_rising(rest, a), a1 - r1, r1 - t1, a2 + r2, -r2, r2 - t2
    term = series = 1.0
    # u, v: derivatives of the log of a term in a and in total; du, dv: theirs in turn.
    u = v = du = dv = su = sv = suu = suv = svv = k = 0.0
    while term > 1e-17 * series:
        below, above = 1 / (a + k + 1), 1 / (total + k)
        term *= limit * (total + k) * below
        u, du = u - below, du + below * below
        v, dv = v + above, dv - above * above
        series += term
        su, sv = su + term * u, sv + term * v
        suu, suv, svv = suu + term * (u * u + du), suv + term * u * v, svv + term * (v * v + dv)
        k += 1
    su, sv = su / series, sv / series
    inside, outside = math.log(limit), math.log1p(-limit)
    return (
        a * inside + rest * outside + math.log(series / a),
        inside - outside - 1 / a + su,
        outside + sv,
        1 / (a * a) + suu / series - su * su,
        suv / series - su * sv,
        svv / series - sv * sv,
    )


@compiled
def log_cell_average(
    a: float, total: float, centre: float, width: float
) -> tuple[float, float, float, float, float, float]:
    """f = log of the mean of g(y) / g(centre) over a cell, for g = y^(a−1) (1−y)^(total−a−1).

    Returns f and its derivatives like `log_incomplete_beta`, by Gauss–Legendre quadrature.
    """
    top = mass = su = sv = suu = suv = svv = 0.0
    for node in range(len(_NODES)):
        shift = _NODES[node] * width / 2
        v = math.log1p(-shift / (1 - centre))
        u = math.log1p(shift / centre) - v
        exponent = (a - 1) * u + (total - 2) * v
        if exponent > top:
            scale, top = math.exp(top - exponent), exponent
            mass, su, sv = mass * scale, su * scale, sv * scale
            suu, suv, svv = suu * scale, suv * scale, svv * scale
        term = _NODE_WEIGHTS[node] / 2 * math.exp(exponent - top)
        mass, su, sv = mass + term, su + term * u, sv + term * v
        suu, suv, svv = suu + term * u * u, suv + term * u * v, svv + term * v * v
    su, sv, suu, suv, svv = su / mass, sv / mass, suu / mass, suv / mass, svv / mass
    return top + math.log(mass), su, sv, suu - su * su, suv - su * sv, svv - sv * sv
