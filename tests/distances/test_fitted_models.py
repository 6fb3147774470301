"""The densities of fitted models, against those models' own."""

import numpy as np
import pytest
from sklearn.mixture import GaussianMixture
from stickbreak.files import load, save
from stickbreak.numerics import (
    BoostedHDPMixture,
    hellinger,
    mixture_density,
    posterior_densities,
    product_distance,
)

RNG = np.random.default_rng(0)
X = (RNG.normal(size=(60, 2)) + RNG.choice([0, 6], (60, 1))) @ [[1, 30], [0, 50]] + [5, -900]
GROUPS = np.repeat([7, 10], [50, 10])


@pytest.fixture(scope="module")
def model():
    return BoostedHDPMixture(max_rhat=2, min_ess=0, random_state=0).fit(X, groups=GROUPS)


@pytest.mark.parametrize("kind", ["full", "tied", "diag", "spherical"])
@pytest.mark.parametrize("columns", [1, 2])
def test_scikit_learn(kind, columns):
    fit = GaussianMixture(2, covariance_type=kind, random_state=0).fit(X[:, :columns])
    assert mixture_density(fit).logpdf(X[:, :columns]) == pytest.approx(
        fit.score_samples(X[:, :columns])
    )


def test_the_posterior_mean_is_the_predictive_density(model, tmp_path):
    save(model, tmp_path / "model.json")
    points = np.vstack([X, X + [8, 0]])
    for group in (7, 10):
        expected = model.score_samples(points, groups=[group] * len(points))
        for each in (model, load(tmp_path / "model.json")):
            assert mixture_density(each, group).logpdf(points) == pytest.approx(expected)


def test_posterior_draws_average_to_the_mean_and_spread_as_the_bands_do(model):
    """Five standard errors at six points: a false alarm has a chance near 1e-5."""
    points = np.vstack([X[:5], X.mean(axis=0) + [3, -100]])
    draws = posterior_densities(model, 10, size=2000, rng=0)
    values = np.exp([draw.logpdf(points) for draw in draws])
    gaps = values.mean(axis=0) - np.exp(mixture_density(model, 10).logpdf(points))
    assert np.all(np.abs(gaps) < 5 * values.std(axis=0) / len(values) ** 0.5)
    band = model.density_bands(10, column=0, points=[5.0], level=0.5).iloc[0]
    heights = np.array(
        [
            draw.weights @ np.exp(-((5 - draw.means[:, 0]) ** 2) / (2 * variance)) / scale
            for draw in draws
            for variance in [draw.covariances[0, 0, 0]]
            for scale in [np.sqrt(2 * np.pi * variance)]
        ]
    )
    assert np.mean((band["lower"] < heights) & (heights < band["upper"])) == pytest.approx(
        0.5, abs=0.12
    )


def test_groups_are_paired_by_label(model):
    peer = GaussianMixture(2, random_state=0).fit(X)
    parts = [hellinger(model, peer, group=group, tolerance=0.1) for group in (7, 10)]
    whole = product_distance(model, {10: peer, 7: peer}, s=1, tolerance=0.1)
    assert abs(whole.value - sum(map(float, parts))) < 2 * whole.error


def test_bad_models(model):
    for call, message in (
        (lambda: mixture_density(model), "several groups; pass group= one of 7, 10"),
        (lambda: mixture_density(model, 8), "no group 8"),
        (lambda: mixture_density(GaussianMixture()), "unfitted GaussianMixture"),
        (lambda: mixture_density(BoostedHDPMixture()), "unfitted BoostedHDPMixture"),
        (lambda: product_distance(model, [model, model]), "names its groups"),
    ):
        with pytest.raises(ValueError, match=message):
            call()
