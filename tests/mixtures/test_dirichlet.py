"""One Dirichlet distribution, against SciPy, mpmath and quadrature."""

import mpmath
import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, special, stats
from stickbreak.numerics import Dirichlet
from stickbreak.numerics.distributions import special as ours


def test_density_matches_scipy(draw):
    X, _ = draw(20, [[0.5, 2, 7]])
    expected = stats.dirichlet([0.4, 3, 5]).logpdf(X.T)
    for limit in (None, 0.01):
        np.testing.assert_allclose(
            Dirichlet([0.4, 3, 5], detection_limit=limit).logpdf(X), expected
        )


@pytest.mark.parametrize("alpha", [[0.3, 2, 4], [1.0, 300, 700], [40, 3, 3]])
def test_a_zero_integrates_the_density_below_the_limit(alpha):
    def density(y):
        return (1 - y) * stats.dirichlet(alpha).pdf([y, 0.3 * (1 - y), 0.7 * (1 - y)])

    exact = np.log(integrate.quad(density, 0, 0.005, epsabs=0)[0])
    assert Dirichlet(alpha, detection_limit=0.005).logpdf([0, 0.3, 0.7]) == pytest.approx(exact)


@pytest.mark.parametrize("x", [1e-9, 0.3, 5.0, 12.5, 1e7])
def test_special_functions(x):
    np.testing.assert_allclose(ours.digamma_trigamma(x), special.polygamma([0, 1], x), rtol=1e-13)
    assert ours.log_rising(x, 7.0) == pytest.approx(np.log(x + np.arange(7)).sum(), rel=1e-13)


@pytest.mark.parametrize(("a", "total"), [(0.2, 9.0), (3.0, 900.0), (2.0, 3e4), (800.0, 1e3)])
def test_incomplete_beta_and_its_derivatives(a, total):
    def exact(a, total):
        return mpmath.log(mpmath.betainc(a, total - a, 0, 0.005))

    orders = [(0, 0), (1, 0), (0, 1), (2, 0), (1, 1), (0, 2)]
    expected = [float(mpmath.diff(exact, (a, total), order)) for order in orders]
    np.testing.assert_allclose(ours.log_incomplete_beta(a, total, 0.005), expected, rtol=1e-7)


@pytest.mark.parametrize(
    "alpha", [[1e-3, 2e-3, 1e-3], [0.05] * 12, [2, 3, 5], [1e6, 2e6, 3e6], [1e-3, 1, 1e6]]
)
def test_fit_recovers_alpha_at_every_scale(alpha):
    """Five standard errors on 24 values: a false alarm has probability 1e-5."""
    fit = Dirichlet.fit(Dirichlet(alpha).sample(20_000, rng=1))
    assert np.all(np.abs(fit.alpha - alpha) < 5 * fit.standard_errors)
    assert np.all(fit.standard_errors < 0.02 * np.array(alpha))


def test_weighted_fit_solves_the_score_equations(draw):
    X, _ = draw(200, [[0.7, 2, 9]])
    weights = np.random.default_rng(0).random(200)
    fit = Dirichlet.fit(100 * X, weights)
    means = special.digamma(fit.alpha) - special.digamma(fit.alpha.sum())
    np.testing.assert_allclose(means, np.average(np.log(X), 0, weights), rtol=1e-10)
    information = np.diag(special.polygamma(1, fit.alpha)) - special.polygamma(1, fit.alpha.sum())
    variances = np.diag(np.linalg.inv(weights.sum() * information))
    np.testing.assert_allclose(fit.standard_errors**2, variances)
    assert fit.log_likelihood == pytest.approx(weights @ stats.dirichlet(fit.alpha).logpdf(X.T))


def test_standard_errors_with_zeros_match_the_spread_of_estimates(draw):
    """The deviation of 150 estimates is known to 6%, so 25% is a false alarm at about 1e-4."""
    samples = Dirichlet([0.3, 2, 6]).sample(150 * 400, rng=0).round(2).reshape(150, 400, 3)
    fits = [Dirichlet.fit(sample) for sample in samples]
    spread = np.std([fit.alpha for fit in fits], axis=0)
    np.testing.assert_allclose(
        np.mean([f.standard_errors for f in fits], axis=0), spread, rtol=0.25
    )


@pytest.mark.parametrize(
    "alpha", [[0.2, 0.3, 0.5, 1, 2, 3, 4, 4], [0.5, 1, 1.5, 20, 60, 80, 70, 70], [1.0] * 40]
)
@pytest.mark.parametrize("loss", ["rounded", "rounded, then closed", "cut off"])
def test_zeros_leave_little_bias(alpha, loss):
    """The sampling error is 0.7% or less, so the verdict is about bias."""
    X = Dirichlet(alpha).sample(40_000, rng=0)
    X = np.where(X < 0.005, 0, X) if loss == "cut off" else X.round(2)
    X = X if loss == "rounded" else X / X.sum(axis=1, keepdims=True)
    assert np.mean(X == 0) > 0.17
    np.testing.assert_allclose(Dirichlet.fit(X).alpha, alpha, rtol=0.05)


def test_small_counts_get_the_dirichlet_multinomial(draw):
    rng = np.random.default_rng(0)
    counts = rng.multinomial(rng.integers(1, 30, 300), draw(300, [[0.5, 2, 4]])[0])

    def loss(log_alpha):
        return -stats.dirichlet_multinomial.logpmf(counts, np.exp(log_alpha), counts.sum(1)).sum()

    best, fit = optimize.minimize(loss, np.zeros(3)), Dirichlet.fit(counts)
    assert fit.counts
    assert fit.log_likelihood == pytest.approx(-best.fun)
    np.testing.assert_allclose(fit.alpha, np.exp(best.x), rtol=1e-4)


def test_identical_rows_have_no_estimate():
    with pytest.raises(ValueError, match="identical"):
        Dirichlet.fit(np.tile([0.2, 0.3, 0.5], (10, 1)))


def test_the_published_fits(shared):
    text = (shared / "data" / "README.md").read_text(encoding="utf-8").split("## Reference fits")[1]
    lines = [line.split("|") for line in text.splitlines() if line.startswith("| `")]
    acids = "palmitic|palmitoleic|stearic|oleic|linoleic|eicosenoic"
    patterns = {"all": ".", "sand, silt, clay": "sand|silt|clay", "8 acids": "ic$"}
    patterns["6 zero-free acids"] = acids
    assert len(lines) == 14
    for _, file, block, _, likelihood, alpha, _ in lines:
        table = pd.read_csv(shared / "data" / file.strip(" `"))
        table = table.filter(regex=patterns.get(block.strip(), "^" + block.strip(" `")))
        fit = Dirichlet.fit(table[(table > 0).all(axis=1)])
        assert fit.log_likelihood == pytest.approx(float(likelihood), abs=1e-4)
        np.testing.assert_allclose(fit.alpha, np.array(alpha.split(","), float), rtol=1e-6)
