"""Explanatory quality against its definition by pairwise distances."""

import numpy as np
import pytest
from stickbreak.numerics import DirichletMixture, compare_algorithms, explain

ALPHAS = [[12, 4, 4, 2], [3, 4, 4, 9]]
LEVELS = (np.arange(4000) + 0.5) / 4000
COORDINATES = {
    "euclidean": lambda x: x,
    "hellinger": np.sqrt,
    "aitchison": lambda x: np.log(x[:, None] / x).ravel(),
    "wasserstein": lambda x: np.interp(LEVELS, np.append(0, x.cumsum()), np.arange(5)),
}


@pytest.mark.parametrize("distance", COORDINATES)
def test_quality_is_one_minus_the_within_class_share(draw, distance):
    X, weights = draw(40, ALPHAS)[0], np.linspace(1, 3, 40)
    model = DirichletMixture(2, random_state=0).fit(X, sample_weight=weights)
    points = np.array([COORDINATES[distance](row) for row in X])
    squares = np.sum((points[:, None] - points) ** 2, axis=2)
    members = model.predict_proba(X).T * weights
    within = sum(member @ squares @ member / member.sum() for member in members)
    explanation = explain(model, X, weights, distance=distance)
    total = weights @ squares @ weights / weights.sum()
    assert explanation.quality == pytest.approx(1 - within / total, abs=1e-4)
    np.testing.assert_allclose(explanation.mean_histograms, members @ X / members.sum(1)[:, None])


def test_the_bins_that_differ_come_first(draw):
    X, _ = draw(200, ALPHAS)
    contrasts = explain(DirichletMixture(2, random_state=0).fit(X), X).contrasts
    assert set(contrasts.groupby("class").head(2)["bin"]) == {"0", "3"}


def test_em_is_likeliest_and_crisp_classes_explain_more(draw):
    X, _ = draw(200, [[8, 4, 4], [4, 4, 8]])
    table = compare_algorithms(DirichletMixture(2, random_state=0, n_init=2).fit(X), X)
    assert table["log_likelihood"].idxmax() == "em"
    assert table.loc["em", "log_likelihood"] - table.loc["sem", "log_likelihood"] < 1
    assert table.loc["dc", "quality"] > table.loc["em", "quality"]
