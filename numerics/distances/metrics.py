"""The distances of Catalano, De Blasi, Lijoi and Prünster (JMLR 23, 2022), sections 2 to 4."""

import math
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from ..sampling.streams import Seed
from .conversion import mixture_density
from .gaussians import closed_form
from .integrands import DIVERGENCE, SQUARED_HELLINGER, TOTAL_VARIATION, VARIATION
from .mixture import GaussianMixtureDensity
from .quadrature import integrate_line

_LINE_TOLERANCE, _SPACE_TOLERANCE = 1e-10, 1e-3


class Distance(NamedTuple):
    """A distance, which is estimated to lie within `error` of `value`.

    For the method "sobol", that is a 99% interval.

    >>> float(Distance(0.25, 1e-12, "quadrature"))
    0.25
    """

    value: float
    error: float
    method: str

    def __float__(self) -> float:
        return self.value


def hellinger(
    p: Any, q: Any, *, group: Any = None, tolerance: float | None = None, rng: Seed = 0
) -> Distance:
    """The square root of the integral of (sqrt p - sqrt q)^2, from 0 to sqrt 2.

    Args:
        p, q: Anything that `mixture_density` takes.
        group: Which group's density to take from a `BoostedHDPMixture`.
        tolerance: The relative error to aim for: by default 1e-10 in one dimension, and 1e-3 in
            more. The result's `error` says what was reached.
        rng: The seed of the scrambles, in more than one dimension.

    >>> from scipy.stats import norm
    >>> round(hellinger(norm(0, 1), norm(1, 1)).value, 6)
    0.484774
    """
    p, q, tolerance = _checked(p, q, group, tolerance)
    square, error, method = _integral(SQUARED_HELLINGER, 0.0, p, q, 2 * tolerance, rng)
    low, value, high = (math.sqrt(min(max(square + x, 0), 2)) for x in (-error, 0, error))
    return Distance(value, max(value - low, high - value) + math.ulp(value), method)


def total_variation(
    p: Any, q: Any, *, group: Any = None, tolerance: float | None = None, rng: Seed = 0
) -> Distance:
    """Half the integral of |p - q|, from 0 to 1. The arguments are those of `hellinger`.

    >>> from scipy.stats import norm
    >>> round(total_variation(norm(0, 1), norm(1, 1)).value, 6)
    0.382925
    """
    distance = _integral(TOTAL_VARIATION, 0.0, *_checked(p, q, group, tolerance), rng)
    return distance._replace(value=min(distance.value, 1.0))


def kl_divergence(
    p: Any, q: Any, *, group: Any = None, tolerance: float | None = None, rng: Seed = 0
) -> Distance:
    """KL(p; q), the mean of log(p/q) under p. The arguments are those of `hellinger`.

    >>> from scipy.stats import norm
    >>> kl_divergence(norm(0, 1), norm(1, 1)).value
    0.5
    """
    return _integral(DIVERGENCE, 0.0, *_checked(p, q, group, tolerance), rng)


def kl_variation(
    p: Any, q: Any, *, group: Any = None, tolerance: float | None = None, rng: Seed = 0
) -> Distance:
    """V(p; q), the variance of log(p/q) under p. The arguments are those of `hellinger`.

    >>> from scipy.stats import norm
    >>> kl_variation(norm(0, 1), norm(1, 1)).value
    1.0
    """
    p, q, tolerance = _checked(p, q, group, tolerance)
    # An error in the centre adds its square, so the centre needs fewer digits.
    centre = _integral(DIVERGENCE, 0.0, p, q, math.sqrt(tolerance) / 10, rng)
    value, error, method = _integral(VARIATION, centre.value, p, q, 0.9 * tolerance, rng)
    if centre.error**2 > tolerance * value / 10 > 0 and method != "closed form":
        finer = math.sqrt(tolerance * value) / (10 * centre.value + centre.error)
        centre = _integral(DIVERGENCE, 0.0, p, q, finer, rng)
        value, error, method = _integral(VARIATION, centre.value, p, q, 0.9 * tolerance, rng)
    return Distance(value, error + (method != "closed form") * centre.error**2, method)


def product_distance(
    first: Any,
    second: Any,
    *,
    s: float = 2,
    metric: Callable[..., Distance] = hellinger,
    tolerance: float | None = None,
    rng: Seed = 0,
) -> Distance:
    """d_s = (sum_i metric(p_i, q_i)^s)^(1/s) over groups, for s from 1 to infinity.

    Each side is a list of densities, a mapping from groups to densities, or a fitted
    `BoostedHDPMixture`, which is paired by group. The error combines the groups' errors as if
    they all went the same way.

    >>> from scipy.stats import norm
    >>> round(product_distance([norm(0), norm(5)], [norm(1), norm(4)], s=1).value, 6)
    0.969549
    """
    if not (isinstance(s, Real) and float(s) >= 1):
        raise ValueError(f"s must be a number from 1 to infinity, got {s!r}")
    pairs = _pairs(_by_group(first), _by_group(second))
    streams = np.random.default_rng(rng).spawn(len(pairs))
    parts = [
        metric(*pair, tolerance=tolerance, rng=stream)
        for pair, stream in zip(pairs, streams, strict=True)
    ]
    values, errors, methods = zip(*parts, strict=True)
    return Distance(product_norm(values, s), product_norm(errors, s), ", ".join(sorted({*methods})))


def product_norm(distances: Any, s: float) -> float:
    """The s-norm, scaled so that no power underflows."""
    largest = max(distances)
    return largest and largest * float(np.linalg.norm(np.divide(distances, largest), s))


def _by_group(side: Any) -> dict[str, Any] | list[Any]:
    if hasattr(side, "groups_"):
        return {group: mixture_density(side, group) for group in side.groups_}
    if isinstance(side, Mapping):
        return {str(group): density for group, density in side.items()}
    if isinstance(side, list | tuple):
        return list(side)
    raise ValueError(
        "each side must be a list of densities, a mapping from groups to densities, or a fitted "
        f"BoostedHDPMixture; got {type(side).__name__}"
    )


def _pairs(first: Any, second: Any) -> list[tuple[Any, Any]]:
    if isinstance(first, dict) != isinstance(second, dict):
        raise ValueError("one side names its groups, so give the other as {group: density}")
    if isinstance(first, dict):
        for group in sorted(first.keys() ^ second.keys()):
            raise ValueError(f"the group {group!r} is on one side only")
        first, second = list(first.values()), [second[group] for group in first]
    if len(first) != len(second) or not first:
        raise ValueError(f"the sides have {len(first)} and {len(second)} densities")
    return list(zip(first, second, strict=True))


def _checked(
    p: Any, q: Any, group: Any, tolerance: float | None
) -> tuple[GaussianMixtureDensity, GaussianMixtureDensity, float]:
    if tolerance is not None and not (isinstance(tolerance, Real) and 0 < float(tolerance) < 1):
        raise ValueError(f"tolerance must be between 0 and 1, got {tolerance!r}")
    p, q = mixture_density(p, group), mixture_density(q, group)
    if p.dimension != q.dimension:
        raise ValueError(f"the densities have dimensions {p.dimension} and {q.dimension}")
    return p, q, tolerance or (_LINE_TOLERANCE if p.dimension == 1 else _SPACE_TOLERANCE)


def _integral(
    kind: int,
    centre: float,
    p: GaussianMixtureDensity,
    q: GaussianMixtureDensity,
    tolerance: float,
    rng: Seed,
) -> Distance:
    if len(p.weights) == len(q.weights) == 1 and kind != TOTAL_VARIATION:
        distance = Distance(*closed_form(kind, p, q), "closed form")
    elif p.dimension == 1:
        distance = Distance(*integrate_line(kind, centre, p, q, tolerance), "quadrature")
    else:
        from .sobol import integrate_space

        distance = Distance(*integrate_space(kind, centre, p, q, tolerance, rng), "sobol")
    if not math.isfinite(distance.value + distance.error):
        raise ValueError("the densities are too far apart for this distance to be computed")
    return distance
