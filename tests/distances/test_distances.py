"""Distances against closed forms and mpmath, and whether their errors are honest."""

import json
import math
from itertools import pairwise

import mpmath as mp
import numpy as np
import pytest
from scipy.optimize import minimize_scalar
from scipy.special import erf
from scipy.stats import multivariate_normal, norm, ortho_group
from stickbreak.numerics import (
    GaussianMixtureDensity,
    hellinger,
    kl_divergence,
    kl_variation,
    product_distance,
    total_variation,
)

DISTANCES = hellinger, total_variation, kl_divergence, kl_variation


def mixture(weights, means, deviations):
    return GaussianMixtureDensity(weights=weights, means=means, covariances=np.square(deviations))


def halved(mean, covariance):
    """One Gaussian as two components, which keeps the closed forms from being used."""
    return GaussianMixtureDensity(weights=[0.25, 0.75], means=[mean, mean], covariances=covariance)


def embedded(density, dimension, rng):
    """Times a standard Gaussian, then under a fixed linear map: no distance changes."""
    matrix = ortho_group.rvs(dimension, random_state=rng) * np.geomspace(1, 10, dimension)
    covariances = np.tile(np.eye(dimension), (len(density.weights), 1, 1))
    covariances[:, :1, :1] = density.covariances
    return GaussianMixtureDensity(
        weights=density.weights,
        means=density.means * matrix[:, 0],
        covariances=matrix @ covariances @ matrix.T,
    )


@mp.workdps(32)
def by_mpmath(p, q):
    """All four, from their definitions, by Gauss-Legendre rules between the roots of p - q."""

    def density(of):
        parts = zip(of.weights, of.means[:, 0], of.covariances[:, 0, 0], strict=True)
        parts = [(w / mp.fsum(of.weights), mp.mpf(m), mp.sqrt(v)) for w, m, v in parts]
        return lambda x: mp.fsum(w * mp.npdf(x, m, s) for w, m, s in parts), parts

    (f, first), (g, second) = density(p), density(q)
    edges = sorted({m + s * k for _, m, s in first + second for k in range(-14, 15)})
    for a, b in list(pairwise(edges)):
        if (f(a) - g(a)) * (f(b) - g(b)) < 0:
            edges.append(mp.findroot(lambda x: f(x) - g(x), (a, b), "bisect", verify=False))
    nodes = mp.calculus.quadrature.GaussLegendre(mp.mp).calc_nodes(4, 110)
    rows = [
        (w * (b - a) / 2, f(x), g(x))
        for a, b in pairwise(sorted(edges))
        for x, w in (((a + b) / 2 + t * (b - a) / 2, w) for t, w in nodes)
    ]
    divergence = mp.fsum(w * a * mp.log(a / b) for w, a, b in rows)
    return (
        mp.sqrt(mp.fsum(w * (mp.sqrt(a) - mp.sqrt(b)) ** 2 for w, a, b in rows)),
        mp.fsum(w * abs(a - b) for w, a, b in rows) / 2,
        divergence,
        mp.fsum(w * a * (mp.log(a / b) - divergence) ** 2 for w, a, b in rows),
    )


TWO = mixture([0.3, 0.7], [-1, 2], [1, 0.5])
PAIRS = {
    "plain": (TWO, mixture([0.5, 0.5], [0, 2.5], [1.2, 0.7]), 1e-10),
    "spike": (mixture([0.999, 0.001], [0, 0.3], [1, 1e-9]), mixture([1], [0], [1]), 1e-10),
    "far spike": (
        mixture([0.5, 0.5], [0, 1e6], [1, 1e-7]),
        mixture([0.4, 0.6], [0, 1e6 + 1e-7], [1, 2e-7]),
        1e-10,
    ),
    "far apart": (mixture([0.5, 0.5], [-1e4, 1e4], [1, 2]), TWO, 1e-10),
    "nearly equal": (TWO, mixture([0.3, 0.7], [-1 + 1e-8, 2], [1, 0.5]), 1e-4),
    "light and far": (mixture([1 - 2**-40, 2**-40], [0, 50], [1, 1]), mixture([1], [0], [1]), 0.02),
}


@pytest.mark.parametrize("name", PAIRS)
def test_one_dimension_agrees_with_mpmath(name):
    p, q, accuracy = PAIRS[name]
    for distance, exact in zip(DISTANCES, by_mpmath(p, q), strict=True):
        value, error, method = distance(p, q)
        assert method == "quadrature"
        assert abs(value - exact) <= error <= 1.01 * accuracy * exact, distance.__name__


def test_closed_forms_agree_with_quadrature_and_sobol_points():
    line = (0.3, 2.0), (-1.0, 0.5)
    space = ([0, 1, 0], np.eye(3) + 0.5), ([1, 1, -0.5], np.diag([1, 2, 0.7]))
    for pair in (line, space):
        for distance in (hellinger, kl_divergence, kl_variation):
            exact = distance(*(multivariate_normal(*each) for each in pair))
            found = distance(*(halved(*each) for each in pair))
            assert exact.method == "closed form" != found.method
            assert abs(found.value - exact.value) <= found.error + exact.error < 2e-3 * exact.value


@pytest.mark.parametrize("shift", [1e-12, 1e-3, 1, 30, 1e9])
def test_shifted_gaussians(shift):
    exact = (-2 * math.expm1(-(shift**2) / 8)) ** 0.5, erf(shift / 8**0.5), shift**2 / 2, shift**2
    for distance, truth in zip(DISTANCES, exact, strict=True):
        for p, q in ((norm(0), norm(shift)), (halved(0, 1), halved(shift, 1))):
            value, error, _ = distance(p, q)
            assert abs(value - truth) <= error <= truth * max(1e-13 / shift, 1e-10, 1e-13 * shift)


def test_equal_mixtures_are_at_distance_zero():
    for density in (TWO, embedded(TWO, 3, 0)):
        for distance in DISTANCES:
            value, error, _ = distance(density, density)
            assert value == 0
            assert error < 1e-13


def random_pair(rng):
    """Overlapping, spiky, nearly equal or barely touching."""
    count, style = rng.integers(1, 5), rng.integers(4)
    first = rng.dirichlet(np.ones(count + 1)), rng.normal(0, 2, count + 1)
    first += (np.exp(rng.normal(0, 2 if style == 1 else 0.4, count + 1)),)
    step = 1e-3 if style == 2 else 0.5
    weights = first[0] * np.exp(step * rng.normal(size=count + 1))
    means = first[1] + step * rng.normal(size=count + 1) + 12 * (style == 3)
    deviations = first[2] * np.exp(step * rng.normal(size=count + 1))
    return mixture(*first), mixture(weights / weights.sum(), means, deviations)


def test_a_loose_quadrature_is_within_its_error_of_a_tight_one():
    rng = np.random.default_rng(0)
    for _ in range(300):
        p, q = random_pair(rng)
        for distance in DISTANCES:
            loose, tight = (distance(p, q, tolerance=tolerance) for tolerance in (1e-4, 1e-13))
            assert abs(loose.value - tight.value) <= loose.error + tight.error < 2e-4 * tight.value


def test_total_variation_sees_two_crossings_between_nodes():
    # The narrow component lifts q above p on an interval that shrinks to nothing.
    p = mixture([0.5, 0.5], [0, 40], [1, 1])
    for excess in np.geomspace(1e-6, 1e-2, 20):
        weight = 0.1 * (1 + excess) * 0.3 * math.exp(-(0.37**2) / (2 * 0.91))
        q = mixture([0.4, weight, 0.6 - weight], [0, 0.37, 40], [1, 0.3, 1])
        # q > p between the roots of a quadratic, and around 40.
        a, b, c = 0.5 - 1 / 0.18, 0.37 / 0.09, math.log(weight / 0.03) - 0.37**2 / 0.18
        ends = np.sort(np.roots([a, b, c]))
        inner = weight * np.diff(norm.cdf(ends, 0.37, 0.3)) - 0.1 * np.diff(norm.cdf(ends))
        value, error, _ = total_variation(p, q)
        assert abs(value - (0.1 - weight + inner[0])) <= error + 1e-16


def test_sobol_intervals_cover():
    """At a true coverage of 99%, over 5 misses in 84 have a chance below 3e-4."""
    rng, misses = np.random.default_rng(1), 0
    for trial in range(21):
        pair = random_pair(rng)
        p, q = (embedded(each, (2, 3, 8)[trial % 3], trial) for each in pair)
        for distance in DISTANCES:
            found, exact = distance(p, q, tolerance=0.02, rng=rng), distance(*pair).value
            misses += abs(found.value - exact) > found.error
            assert found.error <= 0.021 * exact
    assert misses <= 5


def test_a_light_spike_is_seen_in_several_dimensions():
    pair = mixture([1 - 1e-9, 1e-9], [0, 0.5], [1, 1e-4]), halved(0, 1)
    p, q = (embedded(each, 2, 0) for each in pair)
    value, error, _ = hellinger(p, q)
    assert abs(value - hellinger(*pair).value) <= error < 2e-3 * value


def test_product_metrics():
    first, second = [norm(0), norm(0)], [norm(1), norm(3)]
    parts = erf(np.array([1, 3]) / 8**0.5)
    for s, exact in (
        (1, parts.sum()),
        (2, math.hypot(*parts)),
        (np.inf, parts[1]),
        (1e9, parts[1]),
    ):
        value, error, _ = product_distance(first, second, s=s, metric=total_variation)
        assert abs(value - exact) <= error < 1e-9
    assert product_distance({"a": norm(0), 2: norm(5)}, {"2": norm(5), "a": norm(0)}).value == 0


def test_the_least_distance_from_a_degenerate_base_measure():
    best = minimize_scalar(lambda v: hellinger(norm(1), halved(0, v)).value, (1, 2), tol=1e-10)
    assert best.x == pytest.approx((1 + 5**0.5) / 2, rel=1e-6)
    assert best.fun == pytest.approx(0.456093578255954, rel=1e-12)


def test_the_reference_value(shared):
    entries = json.loads((shared / "reference/boosted-hdp.json").read_text())["values"]
    (values,) = (each["values"] for each in entries if each["id"] == "degenerate-base-measure")
    found = hellinger(norm(1), norm(0, float(values["best_variance"]) ** 0.5))
    assert found.value == pytest.approx(float(values["min_hellinger"]), rel=1e-12)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: mixture([0.5, 0.6], [0, 1], [1, 1]), "total 1"),
        (lambda: mixture([0.5, 0.5], [0, 1, 2], [1, 1]), "expected 2 means"),
        (lambda: mixture([0.5, 0.5], [0, np.nan], [1, 1]), "means must be finite"),
        (lambda: mixture([0.5, 0.5], [0, 1], [1, 0]), "component 1 is not positive definite"),
        (lambda: halved([0, 0], [1, 1]), "a 2 by 2 matrix"),
        (lambda: halved([0, 0], [[1, 0.5], [0, 1]]), "not symmetric"),
        (lambda: hellinger(TWO, halved([0, 0], np.eye(2))), "dimensions 1 and 2"),
        (lambda: hellinger(TWO, halved(1, 1e-40)), "narrower than"),
        (lambda: hellinger(TWO, "normal"), "got str"),
        (lambda: hellinger(TWO, TWO, tolerance=0), "tolerance"),
        (lambda: product_distance([TWO], [TWO], s=0.5), "from 1 to infinity"),
        (lambda: product_distance([TWO], [TWO, TWO]), "1 and 2 densities"),
        (lambda: product_distance({"a": TWO}, {"b": TWO}), "'a' is on one side only"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
