"""Kernel estimates against quadrature, direct sums and known laws."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from scipy.linalg import helmert, sqrtm
from scipy.special import digamma, logsumexp, softmax
from sklearn.model_selection import GridSearchCV
from stickbreak.numerics import CopulaDirichlet, DirichletKernelDensity, SharedGammaDirichlet

FORMS = ["aitchison-lauder", "matrix"]
SIGMA = np.eye(4) + 0.7 * (np.eye(4, k=2) + np.eye(4, k=-2))
BASES = {
    2: CopulaDirichlet([[2, 3], [4, 2]], SIGMA),
    3: SharedGammaDirichlet([2, 3, 4], [[0, 1], [1, 2]]),
}
PAIRED = [{"kernel": form} for form in FORMS] + [{"method": 2}, {"method": 3}]


def draw(alpha, size, seed=0):
    return np.random.default_rng(seed).dirichlet(alpha, size)


@pytest.mark.parametrize("form", FORMS)
def test_one_block_integrates_to_one(form, integral):
    weights = np.random.default_rng(0).uniform(0.1, 3, 40)
    density = DirichletKernelDensity(kernel=form).fit(draw([1, 2, 4], 40), sample_weight=weights)
    assert integral(density.score_samples, 1, 20, 250) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize("settings", PAIRED, ids=str)
def test_two_blocks_integrate_to_one_and_to_their_margins(settings, integral):
    density = DirichletKernelDensity(blocks=[2, 2], **settings).fit(BASES[3].sample(25, 0))
    assert integral(density.score_samples, 2, 10, 70) == pytest.approx(1, abs=1e-3)
    shares = 1 / (1 + np.exp(np.linspace(-14, 14, 281)))
    line = np.column_stack([np.full((281, 2), [0.3, 0.7]), shares, 1 - shares])
    margin = np.exp(density.score_samples(line)) @ (shares * (1 - shares)) * 0.1
    found = density.score_samples([[0.3, 0.7, np.nan, np.nan], [np.nan] * 4])
    assert found == pytest.approx([np.log(margin), 0], abs=1e-3)


@pytest.mark.parametrize("bandwidth", [0.3, 1e-3, 1e-6])
def test_aitchison_lauder_is_the_direct_double_sum(bandwidth):
    centres, weights = draw([0.3, 2, 4, 1], 30), np.arange(1.0, 31)
    X = np.vstack([draw([0.2, 1, 1, 1], 40, 1), centres])
    direct = [stats.dirichlet.logpdf(X.T, 1 + centre / bandwidth) for centre in centres]
    expected = logsumexp(direct, axis=0, b=weights[:, None] / weights.sum())
    density = DirichletKernelDensity(bandwidth).fit(centres, sample_weight=weights)
    assert density.score_samples(X) == pytest.approx(expected, abs=1e-5, rel=1e-9)


@pytest.mark.parametrize("scale", [1, 1e-2, 1e-6])
def test_the_matrix_kernel_is_the_direct_double_sum(scale):
    centres, H = draw([0.3, 2, 4], 30), scale * np.array([[0.5, 0.2], [0.2, 0.3]])
    X, axes = np.vstack([draw([0.2, 1, 1], 40, 1), centres]), helmert(3)
    stretch = np.pi / 6**0.5 * np.linalg.inv(sqrtm(H))
    logs = (np.log(X)[:, None] - np.log(centres)) @ axes.T @ stretch @ axes
    direct = (logs - logsumexp(logs, axis=2, keepdims=True)).sum(axis=2)
    expected = logsumexp(direct, axis=1, b=2 * np.linalg.det(stretch) / 30) - np.log(X).sum(axis=1)
    found = DirichletKernelDensity(H).fit(centres).score_samples(X)
    assert found == pytest.approx(expected, abs=1e-5, rel=1e-9)


@pytest.mark.parametrize(("method", "tolerance"), [(2, 1e-3), (3, 1e-5)])
def test_joint_kernels_are_the_direct_double_sum(method, tolerance):
    base = BASES[method]
    centres, X = base.sample(12, 0), base.sample(20, 1)
    logs = digamma(np.concatenate(base.alphas)) + (np.log(X)[:, None] - np.log(centres)) / 0.5
    moved = softmax(logs.reshape(-1, 2, 2), axis=2).reshape(-1, 4)
    direct = (base.logpdf(moved) + np.log(moved).sum(axis=1)).reshape(20, 12)
    expected = logsumexp(direct, axis=1, b=4 / 12) - np.log(X).sum(axis=1)
    density = DirichletKernelDensity(0.25, blocks=[2, 2], method=method, base=base).fit(centres)
    assert density.score_samples(X) == pytest.approx(expected, abs=tolerance)


@pytest.mark.parametrize("settings", PAIRED, ids=str)
def test_draws_follow_the_density(settings, integral):
    """Three moments, each within 4.5 standard errors: a false alarm in 50,000 runs."""
    density = DirichletKernelDensity(blocks=[2, 2], **settings).fit(BASES[2].sample(12, 0))
    X = density.sample(40_000, random_state=0)
    for powers in ([3, 0, 0, 0], [0, 0, 0, 2], [1, 0, 1, 0]):
        exact = integral(lambda Y, p=powers: density.score_samples(Y) + np.log(Y) @ p, 2, 6, 80)
        values = np.prod(X**powers, axis=1)
        assert abs(values.mean() - exact) < 4.5 * values.std() / 200


def test_matrix_draws_have_the_mean_and_covariance_asked_for():
    centre, H = np.array([[0.6, 0.3, 0.1]]), np.array([[0.5, 0.2], [0.2, 0.3]])
    steps = np.log(DirichletKernelDensity(H).fit(centre).sample(100_000, 0) / centre) @ helmert(3).T
    assert steps.mean(axis=0) == pytest.approx([0, 0], abs=0.012)
    assert np.cov(steps.T) == pytest.approx(H, abs=0.02)


@pytest.mark.parametrize("alpha", [[3, 4, 5], [0.2, 0.5, 3]])
@pytest.mark.parametrize("form", FORMS)
def test_the_error_falls_as_rows_are_added(alpha, form):
    new = draw(alpha, 3000, 1)
    truth = stats.dirichlet.logpdf(new.T, alpha).mean()
    fits = (DirichletKernelDensity(kernel=form).fit(draw(alpha, n)) for n in (40, 400, 4000))
    errors = [truth - density.score(new) for density in fits]
    assert errors[0] > errors[1] > errors[2] > -0.01
    assert errors[2] < 0.04 or (form, alpha[0]) == ("aitchison-lauder", 0.2)


def test_cross_validation_finds_the_better_form_and_a_good_bandwidth():
    X, new = draw([0.2, 0.5, 3], 400), draw([0.2, 0.5, 3], 3000, 1)
    chosen = DirichletKernelDensity().fit(X)
    rivals = [DirichletKernelDensity(b, kernel=f) for f in FORMS for b in np.logspace(-4, 0, 13)]
    assert chosen.score(new) > max(rival.fit(X).score(new) for rival in rivals) - 0.02


@pytest.mark.parametrize("form", FORMS)
def test_copies_and_rounding_do_not_shrink_the_bandwidth(form):
    X = draw([4, 5, 6], 600)
    jittered = np.vstack([X, X * np.random.default_rng(0).uniform(1, 1.0001, X.shape), X.round(3)])
    tables = (X, np.repeat(X, 3, axis=0), jittered, np.round(X * 20) / 20)
    model = DirichletKernelDensity(kernel=form, renormalise=True)
    clean, repeated, nearly, rounded = (model.fit(table).bandwidth_ for table in tables)
    assert repeated == pytest.approx(clean)
    assert nearly == pytest.approx(clean, rel=0.2)
    assert 0.7 * clean < rounded < 3 * clean


def test_weights_are_copies():
    X, copies = draw([2, 3, 4], 60), np.arange(60) % 4
    weighted = DirichletKernelDensity().fit(X, sample_weight=copies)
    repeated = DirichletKernelDensity().fit(np.repeat(X, copies, axis=0))
    assert weighted.score_samples(X) == pytest.approx(repeated.score_samples(X), abs=1e-5)


@pytest.mark.parametrize("form", FORMS)
def test_a_zero_scores_the_probability_below_its_limit(form):
    """The chance of a zero and the density above the limit make up the whole."""
    shares = draw([0.6, 3], 1500)[:, 0]
    X = np.column_stack([np.where(shares < 0.02, 0, shares), 1 - shares])
    density = DirichletKernelDensity(kernel=form, detection_limit=0.02).fit(X)
    grid = 0.02 + 0.98 * (np.arange(4000) + 0.5) / 4000
    above = 0.98 * np.exp(density.score_samples(np.column_stack([grid, 1 - grid]))).mean()
    below = np.exp(density.score_samples([[0, 1]]))[0]
    assert below + above == pytest.approx(1, abs=0.01)
    assert below == pytest.approx(stats.beta.cdf(0.02, 0.6, 3), abs=0.05)


def test_the_quadrature_of_a_copula_kernel_is_refined_for_scoring():
    density = DirichletKernelDensity(0.5, blocks=[2, 2], method=2, base=BASES[2])
    kernel = density.fit(BASES[2].sample(10, 0))._kernel
    points = density._factor.points
    exact, precise, rough = (
        logsumexp(own.log_matrix(points, points), axis=1)
        for own in (replace(kernel, tolerance=1e-7), kernel.precise(), kernel)
    )
    assert np.abs(precise - exact).max() < np.abs(rough - exact).max() < 0.01


def test_rows_that_lack_a_block_still_count_in_the_others():
    X = BASES[2].sample(600, 0)
    X[(X[:, 0] > 0.45) & (np.arange(600) % 5 > 0), 2:] = np.nan
    means = DirichletKernelDensity(blocks=[2, 2]).fit(X).sample(20_000, 0).mean(axis=0)
    assert means[[0, 2]] == pytest.approx([2 / 5, 2 / 3], abs=0.025)
    assert np.nanmean(X[:, 2]) < 2 / 3 - 0.03


def test_grid_search():
    search = GridSearchCV(DirichletKernelDensity(), {"bandwidth": [1e-5, 0.02, 10]}, cv=2)
    assert search.fit(draw([5, 5, 5], 100)).best_params_ == {"bandwidth": 0.02}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"bandwidth": -1}, "bandwidth must be"),
        ({"bandwidth": np.eye(2)}, "3 by 3"),
        ({"kernel": "gauss"}, "kernel must be"),
        ({"method": 4}, "method must be"),
        ({"method": 2}, "two blocks or more"),
        ({"method": 2, "blocks": [2, 2], "base": BASES[3]}, "is a CopulaDirichlet"),
        (
            {"method": 3, "blocks": [2, 2], "base": SharedGammaDirichlet([1, 1], [[0, 1], [0, 1]])},
            "cycle",
        ),
    ],
)
def test_bad_settings(settings, message):
    with pytest.raises(ValueError, match=message):
        DirichletKernelDensity(**settings).fit(draw([1, 1, 1, 1], 10))


def test_identical_rows_have_no_bandwidth():
    with pytest.raises(ValueError, match="3 or more distinct rows"):
        DirichletKernelDensity().fit([[0.2, 0.8]] * 9)
