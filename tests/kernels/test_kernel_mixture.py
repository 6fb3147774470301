"""Kernel mixtures on classes whose labels are known."""

import json
import pickle

import numpy as np
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from stickbreak.files import load, save
from stickbreak.numerics import (
    DirichletMixture,
    KernelMixture,
    SharedGammaDirichlet,
    compare_models,
)
from stickbreak.numerics.kernels import family, starts


def fit(X, classes=2, **settings):
    settings = {"blocks": [3] * (X.shape[1] // 3), "n_resamples": 3} | settings
    return KernelMixture(classes, random_state=0, **settings).fit(X)


@pytest.fixture(scope="module")
def fitted(moons):
    X, labels = moons(300, 2, 0.15)
    return fit(X), X, labels


@pytest.mark.parametrize(("blocks", "noise"), [(1, 0.06), (2, 0.2), (3, 0.3)])
def test_curved_classes_are_recovered_where_dirichlet_ones_fail(moons, blocks, noise):
    X, labels = moons(400, blocks, noise)
    parametric = DirichletMixture(2, blocks=[3] * blocks, random_state=0).fit(X)
    assert adjusted_rand_score(labels, parametric.predict(X)) < 0.85
    assert adjusted_rand_score(labels, fit(X).predict(X)) > 0.92


def test_a_sweep_is_the_direct_double_sum(moons):
    X, _ = moons(60, 2, 0.2)
    model = fit(X, bandwidth=0.02)
    state = model.to_state()
    centres, members = np.array(state["rows"]), np.array(state["memberships"])
    joint = np.tile(model.weights_[:, None], 60)
    for block in (centres[:, :3], centres[:, 3:]):
        kernels = np.array([stats.dirichlet.pdf(block.T, 1 + centre / 0.02) for centre in block])
        joint *= members @ (kernels * (1 - np.eye(60))) / (members @ (1 - np.eye(60)))
    assert model.log_likelihood_ == pytest.approx(np.log(joint.sum(axis=0)).sum(), abs=1e-3)
    assert pytest.approx(joint / joint.sum(axis=0), abs=1e-5) == model.predict_proba(centres).T
    assert members == pytest.approx(joint / joint.sum(axis=0), abs=0.01)


@pytest.mark.parametrize("blocks", [1, 2])
def test_classes_that_one_block_separates_are_not_blurred_away(blocks):
    rng, labels = np.random.default_rng(0), np.arange(450) % 3
    X = np.array([rng.dirichlet(3 + 7 * np.eye(3)[label]) for label in labels])
    X = np.hstack([X, rng.dirichlet([3, 3, 3], 450)])[:, : 3 * blocks]
    model = fit(X, 3)
    assert adjusted_rand_score(labels, model.predict(X)) > 0.75
    assert model.predict_proba(X).max(axis=1).mean() > 0.85


def test_bandwidths_follow_the_class_and_the_block():
    rng = np.random.default_rng(0)
    alphas = [([300, 100, 100], [2, 2, 8]), ([2, 2, 8], [100, 300, 100])]
    X = np.vstack(
        [
            np.hstack([rng.dirichlet(a, n) for a in own])
            for own, n in zip(alphas, (150, 100), strict=True)
        ]
    )
    widths = [[k.bandwidth for k in own] for own in fit(X, kernel="aitchison-lauder").kernels_]
    assert 8 * widths[0][0] < widths[0][1]
    assert widths[1][0] > 8 * widths[1][1]


@pytest.mark.parametrize("method", [1, 2, 3])
def test_every_method_separates_integrates_and_reloads(method, integral, tmp_path):
    laws = [SharedGammaDirichlet(alpha, [[0, 1], [1, 2]]) for alpha in ([40, 9, 9], [9, 40, 9])]
    X = np.vstack([laws[0].sample(30, 0), laws[1].sample(20, 1)])
    model = fit(X, blocks=[2, 2], method=method, n_resamples=1)
    assert model.predict(X).tolist() == [0] * 30 + [1] * 20
    assert integral(model.score_samples, 2, 5, 60) == pytest.approx(1, abs=5e-3)
    save(model, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.predict_table(X).to_numpy() == pytest.approx(model.predict_table(X), abs=1e-6)
    assert loaded.stability_ == model.stability_
    shares = (np.arange(400) + 0.5) / 400
    line = np.column_stack([np.full((400, 2), [0.75, 0.25]), shares, 1 - shares])
    mean = np.average(shares, weights=np.exp(model.score_samples(line)))
    guessed = model.predict_blocks([[0.75, 0.25]], 1, draws=2000)
    assert guessed.iloc[0, 0] == pytest.approx(mean, abs=0.015)  # Over five standard errors.


def test_a_given_base_is_saved_and_the_model_pickles(tmp_path):
    base = SharedGammaDirichlet([2, 3, 4], [[0, 1], [1, 2]])
    X = base.sample(30, 0)
    model = pickle.loads(pickle.dumps(fit(X, 1, blocks=[2, 2], method=3, base=base)))
    save(model, tmp_path / "model.json")
    assert clone(load(tmp_path / "model.json")).fit(X).score(X) == pytest.approx(model.score(X))


def test_stability_tells_classes_from_an_arbitrary_cut(fitted):
    blob = np.random.default_rng(0).dirichlet([5, 5, 5], 300)
    assert fit(blob, n_resamples=10).stability_ < 0.6
    assert min(fitted[0].stability_, *fitted[0].class_stability_) > 0.9
    assert np.isnan(fit(blob, n_resamples=0).stability_)


def test_the_number_of_classes(moons):
    chosen = fit(moons(200, 2, 0.15)[0], range(1, 4))
    assert (chosen.n_components_, chosen.criterion_) == (2, "heldout")
    rng = np.random.default_rng(0)
    lumps = fit(np.vstack([rng.dirichlet(2 + 20 * row, 50) for row in np.eye(3)]), "auto")
    assert (lumps.n_components_, lumps.criterion_) == (3, "bic")


def test_held_out_likelihood_beats_the_parametric_model(fitted):
    model, X, _ = fitted
    rival = DirichletMixture(2, blocks=[3, 3], random_state=0).fit(X)
    table = compare_models({"dirichlet": rival, "kernel": model}, X)
    assert table.index[0] == "kernel"
    assert table.loc["kernel", "heldout"] == pytest.approx(model.log_likelihood_ / 300, abs=0.15)


def test_zeros_and_missing_blocks(moons):
    X, labels = moons(400, 3, 0.15)
    X[X < 0.13] = 0
    X[:60, :3] = X[40:100, 3:6] = np.nan
    model = fit(X, renormalise=True)
    assert adjusted_rand_score(labels, model.predict(X)) > 0.92
    assert np.isfinite(model.score_samples(X)).all()
    assert model.predict_proba([[np.nan] * 9])[0] == pytest.approx(model.weights_)


def test_a_large_table_is_streamed_from_a_sample(fitted, monkeypatch):
    model, X, _ = fitted
    monkeypatch.setattr(starts, "LARGE_TABLE", 150)
    monkeypatch.setattr(family, "_KEPT_BYTES", 0)
    assert np.mean(fit(X).predict(X) == model.predict(X)) > 0.99


def test_the_fit_ignores_the_order_of_rows_and_later_edits(fitted):
    model, X, _ = fitted
    table = X[::-1].copy()
    again = fit(table)
    table[:] = 1 / 3
    assert again.score_samples(X) == pytest.approx(model.score_samples(X), abs=1e-4)


def test_samples_belong_to_their_classes(fitted):
    X, labels = fitted[0].sample(500, random_state=1)
    assert np.mean(fitted[0].predict(X) == labels) > 0.95


def test_what_cannot_be_done_is_said(fitted):
    model, X, _ = fitted
    with pytest.warns(ConvergenceWarning):
        assert not fit(X, max_iter=1).converged_
    with pytest.raises(ValueError, match="no BIC"):
        model.bic(X)
    with pytest.raises(ValueError, match="kernels model shares"):
        fit(np.rint(50 * X), counts=True)
    with pytest.raises(ValueError, match="do not support 4 classes"):
        fit(X[:8], 4)


@pytest.mark.parametrize(
    ("key", "value"),
    [("rows", [[0.5, 0.5]]), ("row_weights", [1]), ("method", 2), ("kernels", [[], []])],
)
def test_a_damaged_file_is_refused(fitted, tmp_path, key, value):
    save(fitted[0], path := tmp_path / "model.json")
    document = json.loads(path.read_text())
    document["state"][key] = value
    path.write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged"):
        load(path)
