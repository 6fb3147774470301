"""The two densities, against reference values, quadrature and each other."""

import json

import mpmath
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit
from stickbreak.numerics import CopulaDirichlet, DirichletMixture, SharedGammaDirichlet
from stickbreak.numerics.copula.family import CopulaFamily
from stickbreak.numerics.copula.rules import finer_rules
from stickbreak.numerics.copula.scores import normal_scores
from stickbreak.numerics.mixtures.family import Mixture
from stickbreak.numerics.mixtures.quasi_newton import score
from stickbreak.numerics.shared_gamma.family import SharedGammaFamily, to_parameters
from stickbreak.numerics.shared_gamma.pattern import Pattern

CHAIN = [[0, 1], [1, 2]]


def pairs(*firsts):
    """Rows of blocks of two bins, from the first share of each."""
    firsts = np.broadcast_arrays(*firsts)
    return np.column_stack([part for y in firsts for part in (y.ravel(), 1 - y.ravel())])


def grid(low=1e-12, high=1 - 1e-12, count=120):
    """Gauss–Legendre nodes and weights for a share, in log-odds."""
    nodes, weights = np.polynomial.legendre.leggauss(count)
    start, half = logit(low), (logit(high) - logit(low)) / 2
    y = expit(start + half * (nodes + 1))
    return y, half * weights * y * (1 - y)


@pytest.fixture(params=["copula", "shared gamma"])
def small(request, copula):
    if request.param == "copula":
        return copula([[0.8, 3], [0.8, 2]], [(0, 2, 0.7), (1, 3, -0.3)], detection_limit=1e-3)
    return SharedGammaDirichlet([3, 0.8, 2], [[1, 0], [1, 2]], detection_limit=1e-3)


def test_the_reference_values(shared):
    cases = json.loads((shared / "reference/dependent-dirichlet.json").read_text())["cases"]
    assert len(cases) == 21
    for case in cases:
        if case["model"] == 2:
            law = SharedGammaDirichlet(case["alpha"], case["pattern"])
            assert law.logpdf(case["y"]) == pytest.approx(case["logpdf"], abs=1e-10)
        else:
            alphas = np.split(case["alpha"], np.cumsum(case["sizes"])[:-1])
            law = CopulaDirichlet(alphas, case["sigma"])
            assert law.logpdf(case["y"]) == pytest.approx(case["logpdf"], abs=1e-4)
            assert law.logpdf(case["y"], tol=1e-7) == pytest.approx(case["logpdf"], abs=1e-7)


@pytest.mark.parametrize(
    ("shape", "log"), [(0.01, -3e4), (0.01, 1), (3, -300), (3, 1), (3, 7), (4e5, 12.88), (4e5, 13)]
)
def test_normal_scores_in_both_tails(shape, log):
    found = normal_scores(np.array([float(log)]), np.array([float(shape)]))[0, 0]
    x = mpmath.exp(log)
    tail = mpmath.gammainc(shape, *((0, x) if found < 0 else (x, mpmath.inf)), regularized=True)
    assert stats.norm.logcdf(-abs(found)) == pytest.approx(float(mpmath.log(tail)), rel=1e-9)


def test_the_mass_is_one_and_the_margins_are_dirichlet(small):
    y, weights = grid(count=200)
    density = np.exp(small.logpdf(pairs(y[:, None], y))).reshape(len(y), -1)
    assert weights @ density @ weights == pytest.approx(1, abs=1e-5)
    inner = (y > 1e-3) & (y < 0.99)
    margin = stats.beta.pdf(y[inner], *small.alphas[0])
    assert (density @ weights)[inner] == pytest.approx(margin, rel=1e-4)
    assert np.exp(small.logpdf(pairs(y[inner], np.nan))) == pytest.approx(margin)


def test_draws_follow_the_density(small):
    """A chi-squared test on 16 cells, with a false-alarm rate of 1e-6."""
    edges = [1e-12, 0.05, 0.2, 0.5, 1 - 1e-12]
    y, weights = np.hstack([grid(*ends, 40) for ends in zip(edges, edges[1:], strict=False)])
    masses = np.exp(small.logpdf(pairs(y[:, None], y))) * np.outer(weights, weights).ravel()
    expected = masses.reshape(4, 40, 4, 40).sum(axis=(1, 3))
    X = small.sample(50_000, rng=0)
    found = np.histogram2d(X[:, 0], X[:, 2], [edges, edges])[0]
    assert stats.chisquare(found.ravel(), found.sum() * expected.ravel() / expected.sum())[1] > 1e-6


def test_a_zero_has_the_mass_below_its_limit(small):
    y, weights = grid(1e-14, 1e-3)
    for other in (0.004, 0.05):
        mass = weights @ np.exp(small.logpdf(pairs(y, other)))
        assert small.logpdf(pairs(0.0, other))[0] == pytest.approx(np.log(mass), abs=0.01)
    mass = np.outer(weights, weights).ravel() @ np.exp(small.logpdf(pairs(y[:, None], y)))
    assert small.logpdf(pairs(0.0, 0.0))[0] == pytest.approx(np.log(mass), abs=0.01)


def test_without_dependence_both_are_model_one():
    alphas = [[0.3, 1, 3], [0.4, 2]]
    independent = CopulaDirichlet(alphas, np.eye(5))
    X = independent.sample(300, rng=0)
    X[X < 0.01], X[:20, :3] = 0, np.nan
    model = DirichletMixture(1, blocks=[3, 2], detection_limit=0.01, renormalise=True).fit(X)
    X = np.hstack([part / part.sum(axis=1, keepdims=True) for part in (X[:, :3], X[:, 3:])])
    for law in (
        CopulaDirichlet(model.alphas_[0], np.eye(5), detection_limit=0.01),
        SharedGammaDirichlet(
            np.hstack(model.alphas_[0]), [[0, 1, 2], [3, 4]], detection_limit=0.01
        ),
    ):
        assert law.logpdf(X) == pytest.approx(model.score_samples(X), abs=1e-8)


def test_a_missing_block_is_integrated_out(copula):
    y, weights = grid()
    for law in (
        copula([[2, 3], [1, 2], [4, 2]], [(0, 2, 0.6), (3, 4, 0.5), (1, 5, 0.4)]),
        SharedGammaDirichlet([2, 3, 1, 4], [[0, 1], [1, 2], [2, 3]]),
        SharedGammaDirichlet([2, 3, 1, 4], [[0, 1], [1, 2], [3, 1]]),
    ):
        mass = weights @ np.exp(law.logpdf(pairs(0.3, y, 0.8)))
        assert law.logpdf(pairs(0.3, np.nan, 0.8))[0] == pytest.approx(np.log(mass), abs=2e-4)


@pytest.mark.parametrize("blocks", [2, 7])
def test_plain_simulation_agrees(copula, blocks):
    """Five standard errors, for a false-alarm rate near 1e-5."""
    law = copula([[1, 2]] * blocks, [(2 * j + 1, 2 * j + 2, 0.5) for j in range(blocks - 1)])
    X = law.sample(8, rng=0)
    estimates, errors = law.simulate_logpdf(X, draws=40_000, rng=0)
    assert np.all(np.abs(estimates - law.logpdf(X)) < 5 * errors)
    assert errors.max() < 0.02


@pytest.mark.parametrize("model", ["copula", "shared gamma"])
def test_gradients_match_finite_differences(copula, model, monkeypatch):
    law = copula([[1, 3], [2, 4], [3, 2, 2]], [(0, 2, 0.3), (1, 5, -0.3), (3, 4, 0.2)])
    X = law.sample(60, rng=0)
    X[:20, 2:4], X[:30, 4:], X[20:25, :2] = np.nan, np.nan, [0, 1]
    X[:10, 4:], X[22:28, 2:4] = [0.5, 0.3, 0.2], [0, 1]
    rows = DirichletMixture(1, blocks=law.sizes, detection_limit=0.02).fit(X).rows(X)
    if model == "copula":
        family, parameters = CopulaFamily(rows), np.outer([1, 0.7], law.parameters)
        free, tolerance = parameters.shape[1], 1e-3
        # The two differ by the error of the quadrature, so that is made small.
        monkeypatch.setattr(
            f"{CopulaFamily.__module__}.fitting_rule", lambda d: [*finer_rules(d)][3]
        )
    else:
        pattern = Pattern.checked([[0, 1], [0, 2], [3, 2, 4]])
        family = SharedGammaFamily(rows, pattern)
        parameters = to_parameters(pattern, np.array([[1, 3, 4, 3, 2], [2, 2, 1, 3, 1.0]]))
        free, tolerance = 5, 1e-6

    def at(change):
        return score(family, Mixture(np.array([0.6, 0.4]), parameters + change))

    gradient = at(0).gradient
    for index in np.ndindex(2, free):
        step = np.zeros_like(parameters)
        step[index] = 1e-5
        slope = (at(step).densities.sum() - at(-step).densities.sum()) / 2e-5
        assert gradient[index] == pytest.approx(slope, abs=tolerance)


def test_a_tolerance_out_of_reach_warns(copula):
    law = copula([[0.3, 1]] * 6, [(2 * j + 1, 2 * j + 2, 0.8) for j in range(5)])
    with pytest.warns(RuntimeWarning, match="more than 1e-12"):
        law.logpdf(law.sample(rng=0), tol=1e-12)


def test_a_cycle_can_be_sampled_but_has_no_density():
    law = SharedGammaDirichlet([1, 2, 3, 4], [[3, 0], [0, 1], [1, 2], [2, 0]])
    X = law.sample(5, rng=0)
    assert np.prod(X[:, 2::2] / X[:, 3::2], axis=1) == pytest.approx(1)
    cycle = "gamma 0 - block 3 - gamma 2 - block 2 - gamma 1 - block 1 - gamma 0"
    with pytest.raises(ValueError, match=f"cycle {cycle},.*model 3"):
        law.logpdf(X)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: CopulaDirichlet([[1, 1], [1, 1]], np.eye(3)), "4 by 4"),
        (lambda: CopulaDirichlet([[1, 1], [1, 1]], np.ones((4, 4))), "identity within"),
        (lambda: CopulaDirichlet([[1, 1], [1, 1]], np.eye(4) + np.eye(4)[::-1]), "definite"),
        (lambda: CopulaDirichlet([[1, 1], [1, 1]], np.eye(4)).logpdf([0, 1, 0.5, 0.5]), "limit"),
        (lambda: SharedGammaDirichlet([1, 1], CHAIN), "3 gammas"),
        (lambda: SharedGammaDirichlet([1, 1, 1], [[1, 2], [2, 3]]), "from 0"),
    ],
)
def test_bad_parameters(build, message):
    with pytest.raises(ValueError, match=message):
        build()
