"""Estimates must lie within 5 standard errors: a false-alarm rate of about 1e-6 for each."""

import json
import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import special, stats
from stickbreak.numerics.events.dirichlet import DirichletEvent

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def small_ball(alpha, centre, eps):
    return DirichletEvent(alpha=alpha, centre=centre, radius=2 * eps, floor=eps**2 / 2)


def assert_estimates(event, log_exact, *, slack=1e-6, size=30_000, error=0.05):
    log_weights = event.sample_log_weights(size, rng=0)
    assert log_weights.max() <= event.log_weight_bound <= 0
    estimate = event.estimate(size=size, rng=0)
    assert estimate.relative_error < error
    deviation = abs(math.expm1(estimate.log_probability - log_exact))
    assert deviation < 5 * math.hypot(estimate.relative_error, slack)


def log_uniform_ball(dimension, eps):
    """The small ball of the uniform law, about a centre well inside the simplex."""
    return math.log(math.comb(2 * dimension - 2, dimension - 1)) + (dimension - 1) * math.log(eps)


def test_reference_values(shared):
    entries = json.loads((shared / "reference" / "boosted-hdp.json").read_text())["values"]
    balls = [entry for entry in entries if entry["id"].startswith(("small-ball", "rare-ball"))]
    assert len(balls) == 19
    for entry in balls:
        inputs, values = entry["inputs"], entry["values"]
        alpha, centre = ([Fraction(x) for x in inputs[name]] for name in "au")
        value = float(values.get("probability") or values["estimate"])
        slack = float(values.get("standard_error", 0)) / value + 1e-6
        event = small_ball(alpha, centre, Fraction(inputs["eps"]))
        assert_estimates(event, math.log(value), slack=slack, error=0.02)


def test_the_display_after_lemma_11():
    event = DirichletEvent(alpha=[0.75, 0.75], centre=[1], radius=0.25)
    assert_estimates(event, math.log(0.2865236950444))


@pytest.mark.parametrize(("dimension", "eps"), [(2, 1e-40), (5, 0.01), (50, 1e-3), (200, 1e-20)])
def test_uniform_law_inside_and_at_a_vertex(dimension, eps):
    ones = np.ones(dimension)
    inside = small_ball(ones, ones / dimension, eps)
    exact = log_uniform_ball(dimension, eps)
    assert_estimates(inside, exact, size=15_000, error=0.1)
    assert inside.log_weight_bound < exact + math.log(6 * dimension)
    exact = (dimension - 1) * math.log(eps - (dimension - 1) * eps**2 / 2)
    assert_estimates(small_ball(ones, np.eye(dimension)[1], eps), exact, size=5000)


@pytest.mark.parametrize("own", [1e-6, 0.3, 1, 400])
@pytest.mark.parametrize("other", [1e-6, 0.5, 25])
@pytest.mark.parametrize(("centre", "radius"), [(0, 1e-3), (0.3, 1e-9), (0.3, 0.35), (1, 0.6)])
def test_one_coordinate_is_an_incomplete_beta_function(own, other, centre, radius):
    with mpmath.workdps(80):
        low, high = max(0, mpmath.mpf(centre) - radius), min(1, mpmath.mpf(centre) + radius)
        exact = float(mpmath.log(mpmath.betainc(own, other, low, high, regularized=True)))
    for event in [
        DirichletEvent(alpha=[own, other], centre=[centre, 1 - centre], radius=2 * radius),
        DirichletEvent(alpha=[own, other / 4, 3 * other / 4], centre=[centre], radius=radius),
    ]:
        # The slack covers outcomes too rare to be drawn, where the weights are nearly constant.
        assert_estimates(event, exact, slack=2e-4, size=10_000)


@pytest.mark.parametrize("alpha", [1e-6, 0.02, 3.0, 1e3])
def test_a_face_is_an_incomplete_beta_function(alpha):
    event = DirichletEvent(alpha=[alpha] * 30, centre=[0] * 20, radius=1e-30)
    with mpmath.workdps(30):
        exact = mpmath.log(mpmath.betainc(20 * alpha, 10 * alpha, 0, 1e-30, regularized=True))
    assert_estimates(event, float(exact), error=0.15)


def test_tiny_alpha_puts_a_wide_ball_on_the_edges():
    # On the edge (y, 1 - y) the density is a / (K y (1 - y)), to first order in a.
    centre, y = np.array([0.32, 0.19, 0.43, 0.06]), (np.arange(100_000) + 0.5) / 100_000
    total = 0
    for i, j in zip(*np.triu_indices(4, 1), strict=True):
        distance = abs(y - centre[i]) + abs(1 - y - centre[j]) + 1 - centre[i] - centre[j]
        total += np.mean((distance <= 1.07) / (y * (1 - y)))
    event = DirichletEvent(alpha=[1e-6] * 4, centre=centre, radius=1.07)
    assert_estimates(event, math.log(1e-6 / 4 * total), slack=1e-4)


def test_a_boundary_through_a_vertex_is_decided_by_underflowed_coordinates():
    # Y1 + |Y2 - 1/2| <= 1/2 holds near the second vertex, and near the third if Y1 < Y2.
    event = DirichletEvent(alpha=[1e-6] * 3, centre=[0, 0.5], radius=0.5)
    assert_estimates(event, math.log(1 / 2))


@pytest.mark.parametrize("radius", [1e-9, 1e-13, 1e-16, 1e-25, 1e-100])
@pytest.mark.parametrize(("norm", "unit_volume"), [("max", 8), ("l1", 8 / 6)])
@pytest.mark.parametrize("floor", [0, 0.01])
def test_a_thin_ball_is_its_volume_times_the_density(radius, norm, unit_volume, floor):
    alpha, point = np.array([0.2, 30, 1e-6, 2]), np.array([0.1, 0.2, 0.3, 0.4])
    event = DirichletEvent(alpha=alpha, centre=point[:3], radius=radius, norm=norm, floor=floor)
    density = special.gammaln(alpha.sum()) - special.gammaln(alpha).sum()
    density += (alpha - 1) @ np.log(point)
    assert_estimates(event, density + math.log(unit_volume) + 3 * math.log(radius), slack=1e-4)


@pytest.mark.parametrize("centre", [[1e-20], [1e-20, 1]])
@pytest.mark.parametrize(("alpha", "low", "high"), [(0.5, 0.5e-20, 1.5e-20), (1e-6, 0, 2e-20)])
def test_a_centre_within_rounding_of_a_vertex(centre, alpha, low, high):
    event = DirichletEvent(alpha=[alpha, 1], centre=centre, radius=(high - 1e-20) * len(centre))
    assert_estimates(event, math.log(high**alpha - low**alpha), slack=1e-4)


def test_a_wide_ball_can_be_rare():
    event = DirichletEvent(alpha=[0.25, 1e-5, 0.007, 4.7, 1e-6], centre=[0] * 4, radius=0.954)
    assert_estimates(event, stats.beta(4.95701, 1e-6).logcdf(0.954))


def test_the_floor_alone():
    event = DirichletEvent(alpha=[1] * 40, centre=[], radius=0, floor=0.02)
    assert_estimates(event, 39 * math.log(1 - 40 * 0.02))


@pytest.mark.parametrize("seed", range(60))
def test_random_events_match_plain_simulation(seed):
    rng = np.random.default_rng(seed)
    dimension, norm = rng.integers(2, 7), ["l1", "max"][seed % 2]
    alpha = 10 ** rng.uniform(-0.7, 1.3, dimension)
    draws = rng.dirichlet(alpha, 50_000)
    centre = rng.dirichlet(np.ones(dimension))
    centre[1:] *= rng.random(dimension - 1) < 0.7
    centre = (centre / centre.sum())[: rng.integers(1, dimension + 2)]
    distance = np.linalg.norm(draws[:, : centre.size] - centre, 1 if norm == "l1" else np.inf, 1)
    floor = np.quantile(draws.min(axis=1), 0.3) if seed % 3 else 0
    above = draws.min(axis=1) > floor
    radius = np.quantile(distance[above], rng.choice([0.02, 0.1, 0.5])) + 1e-9
    share = np.mean(above & (distance <= radius))
    event = DirichletEvent(alpha=alpha, centre=centre, radius=radius, norm=norm, floor=floor)
    assert_estimates(event, math.log(share), slack=(share * len(draws)) ** -0.5, size=20_000)


@pytest.mark.parametrize(
    ("event", "log_exact"),
    [
        ((np.ones(10), np.full(10, 0.1), 1e-3), log_uniform_ball(10, 1e-3)),
        (([0.5, 1], [0, 1], 0.5), math.log(2**0.5 / 4)),
        (([0.01, 0.01, 1], [0, 0.5, 0.5], 1 / 3), math.log(0.0002425688122)),
    ],
)
def test_intervals_cover_at_their_nominal_rate(event, log_exact):
    event, rng = small_ball(*event), np.random.default_rng(1)
    intervals = [
        event.estimate(size=1500, rng=rng, confidence=0.9).log_interval for _ in range(600)
    ]
    covered = sum(low <= log_exact <= high for low, high in intervals)
    assert stats.binomtest(covered, 600, 0.9).pvalue > 1e-6


@pytest.mark.parametrize(
    ("settings", "probability"),
    [
        ({"alpha": [0.5], "centre": [1], "radius": 0}, 1),
        ({"alpha": [0.5], "centre": [1], "radius": 2, "floor": 1}, 0),
        ({"alpha": [1e-6] * 3, "centre": [1, 0, 0], "radius": math.inf}, 1),
        ({"alpha": [1e-6] * 10, "centre": [0.1] * 10, "radius": 1.8}, 1),
        ({"alpha": [1, 1], "centre": [0.5, 0.5], "radius": 0}, 0),
        ({"alpha": [1, 1], "centre": [0.5, 0.5], "radius": 1, "floor": 0.5}, 0),
        ({"alpha": [1] * 3, "centre": [1, 0, 0], "radius": 0.39, "floor": 0.1}, 0),
        ({"alpha": [1] * 3, "centre": [0.9, 0.9], "radius": 0.7}, 0),
        ({"alpha": [1] * 3, "centre": [0.1] * 3, "radius": 0.2, "norm": "max"}, 0),
    ],
)
def test_sure_and_impossible_events(settings, probability):
    event = DirichletEvent(**settings)
    estimate = event.estimate(size=1000, rng=0)
    assert estimate.probability == math.exp(event.log_weight_bound) == probability
    assert math.exp(estimate.log_interval[1]) == probability


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"alpha": [1, -1]}, r"alpha\[1\]"),
        ({"alpha": [1, 1e12]}, "total"),
        ({"centre": [0.5, 0.4]}, "total 1"),
        ({"centre": [0.2] * 5}, "at most 2"),
        ({"centre": [1.5]}, r"centre\[0\]"),
        ({"radius": math.nan}, "radius"),
        ({"floor": -1}, "floor"),
        ({"norm": "l2"}, "norm"),
    ],
)
def test_bad_input_is_named(change, message):
    with pytest.raises(ValueError, match=message):
        DirichletEvent(**{"alpha": [1, 1], "centre": [0.5, 0.5], "radius": 0.1} | change)
