"""Fitting, comparing, saving and predicting with the dependent models."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from stickbreak.files import load, save
from stickbreak.numerics import (
    CopulaMixture,
    DirichletMixture,
    SharedGammaDirichlet,
    SharedGammaMixture,
)

SAVED = Path(__file__).parent / "saved"
PATTERN = [[0, 1, 2], [3, 1, 4, 5]]
SHARED = SharedGammaDirichlet([2, 3, 5, 1, 2, 4], PATTERN)


def relative_error(fitted, law):
    return np.abs(np.hstack(fitted.alphas) / np.hstack(law.alphas) - 1).max()


def test_both_algorithms_reach_one_optimum_near_the_truth(law):
    """The bounds are over four standard errors: a false-alarm rate below 1e-3."""
    X = law.sample(2000, rng=0)
    model = CopulaMixture(1, blocks=[3, 4], random_state=0).fit(X)
    mcem = clone(model).set_params(algorithm="mcem").fit(X)
    assert model.converged_ and mcem.converged_
    assert abs(model.log_likelihood_ - mcem.log_likelihood_) < 0.002 * len(X)
    assert model.log_likelihood_ == pytest.approx(model.components_[0].logpdf(X).sum())
    for fit in (model, mcem):
        assert relative_error(fit.components_[0], law) < 0.1
        errors = fit.identified_correlations_[0] - law.identified_correlation
        assert np.all(np.abs(errors) <= 4 * fit.correlation_standard_errors_[0])
        assert fit.correlation_standard_errors_.max() < 0.02


def test_classes_that_differ_only_in_correlation(copula):
    laws = [copula([[3, 3], [4, 4]], [(0, 2, c), (1, 3, c)]) for c in (0.85, -0.85)]
    X = np.vstack([laws[0].sample(400, rng=0), laws[1].sample(200, rng=1)])
    model = CopulaMixture(range(1, 4), blocks=[2, 2], random_state=0).fit(X)
    assert model.n_components_ == 2
    assert model.identified_correlations_[:, 0, 2] == pytest.approx([0.425, -0.425], abs=0.06)


def test_classes_with_one_correlation_are_tied(copula, law):
    other = copula([[9, 2, 1], [6, 1, 1, 5]], [(0, 3, 0.6), (1, 4, -0.5), (2, 5, 0.3)])
    X = np.vstack([law.sample(300, rng=0), other.sample(200, rng=1)])
    model = CopulaMixture(2, blocks=[3, 4], random_state=0).fit(X)
    assert model.tied_
    errors = model.identified_correlations_[1] - other.identified_correlation
    assert np.all(np.abs(errors) <= 4 * model.correlation_standard_errors_[1])
    scaled = clone(model).fit(X, sample_weight=np.full(len(X), 1 / len(X)))
    assert scaled.correlations_ == pytest.approx(model.correlations_, abs=0.02)


@pytest.mark.parametrize(("strength", "gain"), [(0, -0.02), (0.35, 0.4)])
def test_shrinkage_fits_twenty_bins_on_two_hundred_rows(copula, strength, gain):
    law = copula([np.linspace(1, 6, 20)] * 2, [(i, 20 + i, strength) for i in range(20)])
    X, new = law.sample(200, rng=0), law.sample(2000, rng=1)
    model = CopulaMixture([1, 2], blocks=[20, 20], n_init=1, random_state=0).fit(X)
    assert model.n_components_ == 1
    assert model.score(new) - DirichletMixture(1, blocks=[20, 20]).fit(X).score(new) > gain


def test_zeros_and_missing_blocks_leave_little_bias(copula):
    """Against the fit of the same rows before they were rounded, so that noise cancels."""
    for law in (
        copula([[0.3, 1, 3], [0.2, 2]], [(0, 3, 0.6), (1, 4, -0.4)]),
        SharedGammaDirichlet([0.3, 1, 3, 2], [[0, 1, 2], [0, 3]]),
    ):
        X = law.sample(3000, rng=0)
        X[:300, :3] = np.nan
        rounded = X.round(2)
        exact, censored, replaced = (
            law.fit(table, blocks=[3, 2])
            for table in (X, rounded, np.where(rounded == 0, 0.00325, rounded))
        )
        assert relative_error(censored, exact) < 0.05 < 0.2 < relative_error(replaced, exact)


def test_the_pattern_is_learnt_with_the_classes():
    other = SharedGammaDirichlet([9, 2, 1, 6, 1, 1], PATTERN)
    X = np.vstack([SHARED.sample(600, rng=0), other.sample(400, rng=1)])
    model = SharedGammaMixture(range(1, 4), blocks=[3, 4], random_state=0).fit(X)
    assert (model.n_components_, model.pattern_) == (2, PATTERN)
    assert max(map(relative_error, model.components_, (SHARED, other))) < 0.2
    given = SharedGammaMixture(2, blocks=[3, 4], pattern=PATTERN, random_state=0).fit(X)
    assert given.log_likelihood_ == pytest.approx(model.log_likelihood_, abs=1e-2)
    X[:600, 3:] = X[:600, 3:][::-1]
    assert SharedGammaMixture(1, blocks=[3, 4]).fit(X[:600]).shared_bins() == []


@pytest.mark.parametrize("kind", [DirichletMixture, SharedGammaMixture, CopulaMixture])
def test_predictions_are_the_conditional_law(kind, copula):
    """Against quadrature of the fitted density; the bounds are over five standard errors."""
    law = copula([[0.7, 3], [0.7, 2]], [(0, 2, 0.8)])
    if kind is SharedGammaMixture:
        law = SharedGammaDirichlet([0.7, 3, 2], [[0, 1], [0, 2]])
    X = np.vstack([law.sample(200, rng=0), law.sample(100, rng=1)[:, ::-1]])
    model = kind(2, blocks=[2, 2], detection_limit=0.01, n_init=1, random_state=0).fit(X)
    edges = np.linspace(0, 1, 2001) ** 4
    y = (edges[1:] + edges[:-1]) / 2
    for given in (0.0, 0.4):
        table = np.column_stack([np.tile([given, 1 - given], (len(y), 1)), y, 1 - y])
        masses = np.exp(model.score_samples(table)) * np.diff(edges)
        masses /= masses.sum()
        settings = {"level": 0.8, "draws": 40_000, "calibrated": False}
        found = model.predict_blocks([[given, 1 - given]], 1, **settings).iloc[0]
        assert found["2"] == pytest.approx(masses @ y, abs=0.01)
        levels = np.interp(found[["2_low", "2_high"]], edges[1:], masses.cumsum())
        assert levels == pytest.approx([0.1, 0.9], abs=0.015)


@pytest.mark.parametrize("name", ["copula", "shared_gamma"])
def test_saved_models_keep_opening(name, tmp_path):
    model, expected = load(SAVED / f"{name}.json"), pd.read_csv(SAVED / "rows.csv")
    assert model.score_samples(expected) == pytest.approx(expected[name].to_numpy(), abs=1e-4)
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json").to_state() == model.to_state()
    document = json.loads((tmp_path / "model.json").read_text())
    document["state"] |= {"correlations": [[[1.0]]] * 2, "pattern": [[0, 1], [0, 1]]}
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model.json")


def test_the_commands_compare_report_and_predict(run, law):
    columns = ["a_x", "a_y", "a_z", "b_1", "b_2", "b_3", "b_4"]
    table = pd.DataFrame(law.sample(300, rng=0), columns=columns)
    table.to_csv("rows.csv", index=False)
    table.iloc[:5, :3].to_csv("new.csv", index=False)
    result = run("fit", "rows.csv", "--model", "all", "-k", "1", "--out", "out", "--json")
    assert result["comparison"][0]["model"] == "copula"
    assert len(result["comparison"]) == 3 and "correlations" not in result
    assert len(pd.read_csv("out/correlations.csv")) == 12
    assert "Identified correlations in class 0" in Path("out/report.html").read_text("utf-8")
    predicted = run("predict", "out/model.json", "new.csv", "--target", "b", "--json")
    assert all(row["b_1_low"] < row["b_1"] < row["b_1_high"] for row in predicted["predictions"])
    assert len(predicted["predictions"]) == 5
    shared = ("fit", "rows.csv", "--model", "shared-gamma", "-k", "1", "--share", "a_x,b_1")
    assert "a_x, b_1" in run(*shared)
    assert "cycle block 'a' - gamma" in run(*shared, "--share", "a_y,b_2", code=2)
    assert "--model copula" in run("fit", "rows.csv", "--shrinkage", "5", code=2)
    assert "counts" in run("fit", "rows.csv", "--model", "copula", "--counts", "all", code=2)
    assert "no block" in run("predict", "out/model.json", "new.csv", "--target", "c", code=2)


@pytest.mark.parametrize("kind", [SharedGammaMixture, CopulaMixture])
def test_tables_that_the_models_cannot_take(kind):
    counts = np.random.default_rng(0).poisson(1.5, (50, 4))
    with pytest.raises(ValueError, match="multinomial counts"):
        kind(1, blocks=[2, 2]).fit(counts)
    with pytest.raises(ValueError, match="only one"):
        kind(1).fit(counts + 1)
    with pytest.raises(ValueError, match="same shares in every row"):
        kind(1, blocks=[2, 2]).fit(np.hstack([counts[:, :2] + 0.5, np.full((50, 2), 0.5)]))
