"""The search for the best mixture, the choice of K, and what happens when K is too large."""

import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats
from stickbreak.numerics import (
    CopulaMixture,
    Dirichlet,
    DirichletMixture,
    KernelMixture,
    SharedGammaMixture,
    compare_models,
)
from stickbreak.numerics.mixtures.selection import _automatic
from stickbreak.report import summarise_fit


def test_many_small_classes_are_found_from_every_seed(draw):
    alphas = 4 * np.exp(0.35 * np.random.default_rng(0).normal(size=(12, 60)))
    X, labels = draw(84, alphas)
    laws = [stats.dirichlet(Dirichlet.fit(X[labels == label]).alpha) for label in range(12)]
    truth = special.logsumexp([law.logpdf(X.T) for law in laws], axis=0, b=1 / 12).sum()
    for seed in range(2):
        assert DirichletMixture(12, random_state=seed).fit(X).log_likelihood_ > truth - 0.1


def test_the_automatic_choice_goes_beyond_twelve(draw):
    X, _ = draw(300, 2 + 40 * np.eye(15))
    assert DirichletMixture(n_init=3, random_state=0).fit(X).n_components_ == 15


@pytest.mark.parametrize("best", [1, 7, 12, 13, 15, 40, 100])
def test_the_automatic_choice_closes_in_on_the_best(best):
    tried = []
    for k in _automatic(tried, "bic"):
        tried.append(SimpleNamespace(classes=k, loss=lambda _, k=k: abs(k - best)))
    numbers = [candidate.classes for candidate in tried]
    assert min(abs(k - best) for k in numbers) <= best // 48
    assert len(numbers) == len(set(numbers)) <= min(best + 6, 25)


def test_a_tiny_class_needs_strong_evidence(draw):
    X, _ = draw(40, [[30, 30, 30]])
    notes = []
    for share in np.linspace(0.5, 0.7, 11):
        rest = (1 - share) / 2
        table = np.vstack([X, [share, rest, rest] * (1 + 0.15 * np.eye(3)) / 1.05])
        model = DirichletMixture([1, 2], n_init=3, renormalise=True, random_state=0).fit(table)
        gain = -model.selection_["bic"].diff().iloc[-1]
        assert model.n_components_ == 2 or not gain > 10
        assert model.n_components_ == 1 or gain > 10 or 43 * model.weights_.min() > 4.5
        notes.append((model.n_components_, "under 5 rows" in summarise_fit(model, table).notes[0]))
    assert set(notes) >= {(1, True), (2, False)}


def test_arctic_lake_has_no_class_of_three_rows(run, shared):
    assert run("fit", shared / "data" / "arctic_lake.csv", "--json")["n_components"] == 3


@pytest.mark.parametrize(
    "kind", [DirichletMixture, SharedGammaMixture, CopulaMixture, KernelMixture]
)
def test_a_fixed_number_of_classes_that_collapses_is_penalised(draw, kind):
    X = np.hstack([draw(10, [[5, 3, 2]])[0], draw(10, [[4, 4]], 1)[0]])
    with pytest.warns(UserWarning, match="hardly support"):
        model = kind(4, blocks=[3, 2], n_init=1, random_state=0).fit(X)
    assert model.penalised_ and model.n_components_ == 4
    assert np.isfinite(model.score_samples(X)).all()


def test_the_penalised_fit_is_the_mode_under_its_prior(draw):
    X, _ = draw(13, [[5, 3, 2]])
    with warnings.catch_warnings(action="ignore"):
        model = DirichletMixture(5, tol=1e-9, random_state=0).fit(X)
    for chances, (alpha,) in zip(model.predict_proba(X).T, model.alphas_, strict=True):
        means = np.average(np.log(X), axis=0, weights=chances + 0.01 / 13)
        assert special.digamma(alpha) - special.digamma(alpha.sum()) == pytest.approx(means, 1e-4)
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())


def test_a_model_that_reduces_to_a_simpler_one_does_not_beat_it(draw):
    X = np.hstack([draw(60, [[20, 3, 2]])[0], draw(60, [[1, 1, 9]], 1)[0]])
    kinds = {"first": DirichletMixture, "second": SharedGammaMixture}
    models = {name: kind(1, blocks=[3, 3]).fit(X) for name, kind in kinds.items()}
    assert compare_models(models, X).index[0] == "first"
    assert compare_models(dict(reversed(models.items())), X).index[0] == "second"


def test_kernels_find_no_classes_in_one_cloud(draw):
    X = np.hstack([draw(200, [[5, 3, 2]])[0], draw(200, [[4, 4, 4]], 1)[0]])
    assert KernelMixture([1, 2, 3], blocks=[3, 3], random_state=0).fit(X).n_components_ == 1
