"""Monte Carlo tests: their error rates, and that they catch what is wrong."""

import math

import numpy as np
import pytest
from stickbreak.theory import Claim, ClaimError, Mean, Probability, catalogue_claim
from stickbreak.verify import InconsistencyError, check
from stickbreak.verify.simulation import estimators
from stickbreak.verify.simulation.confidence import mean_interval

BUDGET = 60


@pytest.mark.parametrize(
    ("draw", "mean", "limits"),
    [
        (lambda rng, n: (rng.random(n) < 0.01).astype(float), 0.01, (0, 1, math.inf)),
        (lambda rng, n: rng.beta(0.2, 5, n), 0.2 / 5.2, (0, 1, math.inf)),
        (lambda rng, n: rng.standard_t(3, n), 0, (-math.inf, math.inf, math.sqrt(3))),
    ],
)
def test_intervals_cover_at_every_look(draw, mean, limits):
    """At a rate of 0.05, more than 25 misses in 200 runs has probability below 1e-5."""
    rng = np.random.default_rng(0)
    runs = [
        [mean_interval(x[:n], *limits, 0.05) for n in (30, 200, 1000, 4000)]
        for x in (draw(rng, 4000) for _ in range(200))
    ]
    assert sum(any(not low <= mean <= high for low, high in run) for run in runs) <= 25
    assert all(run[-1][1] - run[-1][0] < 0.3 for run in runs)


def test_a_biased_sampler_is_caught(monkeypatch):
    honest = estimators.ESTIMATORS["py_moment"]
    monkeypatch.setitem(
        estimators.ESTIMATORS, "py_moment", lambda a, t, n, f: honest(a, 1.5 * t, n, f)
    )
    with pytest.raises(InconsistencyError, match="by its formula"):
        check(catalogue_claim("lemma12-moment-bound"), budget=BUDGET)


@pytest.mark.parametrize(
    "quantity",
    [
        "py_moment(1/3, -1/4, [2, 0, 1], [1/5, 1/5, 1/2])",
        "dirichlet_moment([1/2, 2, 3], [1/2, 0, 2])",
        "small_ball([1/2, 3], [1/5, 4/5], 1/10)",
        "dirichlet_ball([1/2, 3], [1/5, 4/5], 1/10)",
        "dirichlet_ball([3, 1/2], [1], 1/10)",
        "dirichlet_box([1/2, 3], [1/5], 1/10)",
        "dirichlet_box([1/2, 3], [1/5, 3/4], 1/10)",
        "dirichlet_above([1/2, 3], [1/5, 1/2])",
        "dirichlet_above([1/2, 3], [0, 1/2])",
        "dp_leftover(2, 3, 1/4)",
        "py_clusters(1/3, -1/4, 7)",
        "hdp_clusters(2, 1/3, 1/2, [3, 4])",
        "normal_box(3, 3/2)",
        "normal_ratio_below(2, -1/2)",
        "wishart_box(7/2, [2], 1/2)",
        "wishart_box(4, [1, 2], 1/2)",
        "wishart_box(5/2, [2, 5/2], 2)",
        "wishart_box(3, [3, 2], 2)",
    ],
)
def test_each_formula_agrees_with_its_sampler(quantity):
    """A disagreement would raise, at a false-alarm rate of 1e-9."""
    ((estimate,),) = [trial.estimates for trial in check(f"{quantity} > 0", budget=BUDGET).trials]
    assert estimate.low < estimate.formula < estimate.high < 1.5 * estimate.low


def test_a_claim_with_no_formula_is_supported_or_contradicted():
    ball = "small_ball([1, 1, 1, 1], [1/4, 1/4, 1/4, 1/4], eps)"  # exactly 20 eps^3
    for constant, verdict in ((18, "supported"), (22, "contradicted")):
        assert (
            check(
                Claim(f"{ball} >= {constant}*eps^3", ["1/1000 < eps < 1/10"]), budget=BUDGET
            ).verdict
            == verdict
        )


TAIL = {"tail": Probability(lambda t, size, rng: rng.standard_normal(size) > t)}
SQUARE = {"square": Mean(lambda s, size, rng: rng.normal(0, s, size) ** 2, lower=0, sd=6)}


@pytest.mark.parametrize(
    ("statement", "quantities", "verdict"),
    [
        ("tail(x) <= exp(-x^2/2)", TAIL, "supported"),
        ("tail(x) <= exp(-x^2)/2", TAIL, "contradicted"),
        ("square(x) <= 2*x^2", SQUARE, "supported"),
        ("square(x) <= x", SQUARE, "contradicted"),
    ],
)
def test_users_samplers(statement, quantities, verdict):
    assert (
        check(Claim(statement, ["1 <= x <= 2"], quantities=quantities), budget=BUDGET).verdict
        == verdict
    )


def test_a_sampler_that_breaks_its_bounds_is_refused():
    liar = {"m": Mean(lambda x, size, rng: rng.normal(size=size), lower=0, upper=1)}
    with pytest.raises(ClaimError, match="left"):
        check(Claim("m(x) <= 1", ["x > 0"], quantities=liar), budget=BUDGET)


@pytest.mark.parametrize(
    "statement",
    [
        "wishart_above(3, 1, 2) == 1 - gammainc(3/2, 1)",
        "wishart_below(3, 1, 2) == gammainc(3/2, 1)",
        "1 - wishart_above(4, 2, 6) == wishart_box(4, [1e-9, 1e-9], 6e9)",
        "wishart_below(4, 3, 1/2) + wishart_above(4, 3, 1/2) > 1",
        "wishart_box(5, [1, 1, 1], 7) <= 1 - wishart_below(5, 3, 1)",
    ],
)
def test_the_wishart_samplers_agree(statement):
    assert check(statement, budget=BUDGET).verdict == "supported"
