"""The mixture's likelihood, its invariances, its guards and the scikit-learn contract."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import optimize, special, stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import adjusted_rand_score
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import Normalizer
from stickbreak.numerics import Dirichlet, DirichletMixture
from stickbreak.numerics.mixtures.runs import _has_levelled

TWO = [[8, 3, 2, 2], [2, 3, 8, 6]]
SEEDS = st.integers(0, 10**6)
ALGORITHMS = st.sampled_from(["em", "sem", "cem", "dc"])


def mixture(classes=2, **options):
    return DirichletMixture(classes, **{"random_state": 0, "n_init": 2, **options})


@pytest.fixture(scope="module")
def messy(draw):
    """Blocks of exact shares, of rounded shares with zeros and gaps, and of counts."""

    def rows(seed):
        rounded = draw(90, [[0.4, 3, 5], [4, 0.5, 3]], seed + 1)[0].round(2)
        rounded[::7] = np.nan
        counts = np.random.default_rng(seed).multinomial(12, draw(90, [[1, 3], [3, 1]], seed)[0])
        return np.hstack([draw(90, TWO, seed)[0], rounded, counts])

    return rows


def test_fit_is_the_maximum_that_scipy_finds(draw):
    X, _ = draw(300, [[6, 3, 2], [3, 4, 4]])

    def loss(point):
        parts = [stats.dirichlet(np.exp(a)).logpdf(X.T) for a in (point[1:4], point[4:])]
        weights = special.log_expit([[point[0]], [-point[0]]])
        return -special.logsumexp(parts + weights, axis=0).sum()

    best = optimize.minimize(loss, np.log([1, 6, 3, 2, 3, 4, 4]))
    model = mixture().fit(X)
    assert model.log_likelihood_ == pytest.approx(-best.fun, abs=1e-3)
    assert model.bic(X) == pytest.approx(2 * best.fun + 7 * np.log(300), abs=1e-2)
    entropy = special.entr(model.predict_proba(X)).sum()
    assert model.icl(X) == pytest.approx(model.bic(X) + 2 * entropy)


def test_blocks_multiply_and_missing_ones_drop_out(draw):
    rng = np.random.default_rng(0)
    shares, counts = draw(80, TWO)[0], rng.multinomial(9, draw(80, [[1, 3], [3, 1]])[0])
    X = np.hstack([shares, counts])
    X[0, :4], X[1, 4:], X[2] = np.nan, 0, np.nan
    model = mixture(blocks=[4, 2], counts=[False, True]).fit(X)
    joint = np.log(model.weights_)[:, None] + [
        stats.dirichlet(first).logpdf(shares.T) * ~np.isin(range(80), [0, 2])
        + stats.dirichlet_multinomial(second, 9).logpmf(counts) * ~np.isin(range(80), [1, 2])
        for first, second in model.alphas_
    ]
    np.testing.assert_allclose(model.score_samples(X), special.logsumexp(joint, 0), atol=1e-10)
    np.testing.assert_allclose(model.predict_proba(X), special.softmax(joint, 0).T, atol=1e-10)
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())


@settings(max_examples=15)
@given(SEEDS, st.sampled_from(["em", "cem", "dc"]), st.integers(2, 3))
def test_the_objective_never_falls(messy, seed, algorithm, classes):
    model = mixture(classes, blocks=[4, 3, 2], algorithm=algorithm).fit(messy(seed))
    assert len(model.objective_trace_) > 2
    assert np.diff(model.objective_trace_).min() > -1e-9


@settings(max_examples=8)
@given(SEEDS, ALGORITHMS)
def test_permuting_rows_bins_and_blocks_permutes_the_result(messy, seed, algorithm):
    X, rng = messy(seed), np.random.default_rng(seed)
    rows = rng.permutation(len(X))
    columns = np.concatenate([7 + rng.permutation(2), rng.permutation(4), 4 + rng.permutation(3)])
    plain = mixture(3, blocks=[4, 3, 2], algorithm=algorithm).fit(X)
    moved = mixture(3, blocks=[2, 4, 3], algorithm=algorithm).fit(X[rows][:, columns])
    expected = plain.predict_proba(X)[rows]
    np.testing.assert_allclose(moved.predict_proba(X[rows][:, columns]), expected, atol=2e-3)


@settings(max_examples=8)
@given(SEEDS, ALGORITHMS)
def test_integer_weights_equal_repeated_rows(messy, seed, algorithm):
    X, copies = messy(seed), np.random.default_rng(seed).integers(0, 4, 90)
    weighted = mixture(blocks=[4, 3, 2], algorithm=algorithm).fit(X, sample_weight=copies)
    repeated = clone(weighted).fit(np.repeat(X, copies, axis=0))
    pd.testing.assert_frame_equal(weighted.parameter_table(), repeated.parameter_table())
    pd.testing.assert_frame_equal(weighted.selection_, repeated.selection_)


@pytest.mark.parametrize("criterion", ["bic", "icl", "heldout"])
def test_each_criterion_finds_three_classes(draw, criterion):
    X, labels = draw(240, [[20, 4, 4, 4], [4, 20, 4, 4], [4, 4, 20, 4]])
    model = mixture(range(1, 5), criterion=criterion).fit(X)
    assert model.n_components_ == 3
    assert adjusted_rand_score(labels, model.predict(X)) > 0.95


def test_classes_that_differ_only_in_concentration(draw):
    model = mixture().fit(draw(600, [[2] * 5, [40] * 5])[0])
    np.testing.assert_allclose(sorted(a[0].sum() for a in model.alphas_), [10, 200], rtol=0.2)


def test_a_table_larger_than_the_search_sample():
    X = np.vstack([Dirichlet(a).sample(n, n) for a, n in zip(TWO, (14_000, 6_000), strict=True)])
    model = mixture().fit(X)
    np.testing.assert_allclose(np.squeeze(model.alphas_), TWO, rtol=0.06)
    assert model.log_likelihood_ == pytest.approx(model.score_samples(X).sum())


def test_a_plateau_is_not_convergence():
    gains = np.full(12, 1e-6)
    assert not _has_levelled(np.cumsum(gains * 1.1 ** np.arange(12)).tolist(), 1e-4)
    assert _has_levelled(np.cumsum(gains * 0.5 ** np.arange(12)).tolist(), 1e-4)


@pytest.mark.parametrize("trap", ["copies", "near copies", "copies in one block", "constant bins"])
def test_no_collapsed_class_wins(draw, trap):
    X, blocks = draw(60, TWO)[0], None
    if trap == "copies in one block":
        X, blocks = np.hstack([X, draw(60, TWO, 1)[0]]), [4, 4]
        X[:16:2, 4:] = X[0, 4:]
    elif trap == "constant bins":
        X = np.column_stack([0.8 * X, np.full(60, 0.2), np.zeros(60)])
    else:
        jitter = np.random.default_rng(0).normal(size=(7, 4)) * 1e-4 * (trap == "near copies")
        X = np.vstack([X, X[0] * (1 + jitter)])
    model = mixture(range(1, 6), blocks=blocks, n_init=5).fit(X)
    assert model.n_components_ == 2
    assert model.parameter_table()["alpha"].max() < 100


def test_the_guard_leaves_a_tight_class_alone(draw):
    tight = draw(40, [[1e6, 3e6, 1e6, 1e6]])[0]
    model = mixture("auto").fit(np.vstack([draw(120, TWO)[0], tight]))
    assert model.n_components_ == 3
    np.testing.assert_allclose(model.alphas_[2][0], Dirichlet.fit(tight).alpha, rtol=1e-3)


def test_too_many_classes_are_refused_or_passed_over(draw):
    X, _ = draw(12, TWO)
    with pytest.raises(ValueError, match="do not support 6 classes"):
        mixture(6).fit(X)
    assert mixture([1, 6]).fit(X).selection_["bic"].isna().tolist() == [False, True]


def test_an_unfinished_fit_says_so(draw):
    with pytest.warns(ConvergenceWarning):
        assert not mixture(max_iter=2).fit(draw(200, [[5, 4, 3], [3, 4, 5]])[0]).converged_


def test_samples_have_the_fitted_means(draw):
    """The tolerance is over six standard errors."""
    model = mixture().fit(draw(100, TWO)[0])
    X, labels = model.sample(20_000)
    for member, (alpha,) in enumerate(model.alphas_):
        np.testing.assert_allclose(X[labels == member].mean(0), alpha / alpha.sum(), atol=0.01)
    assert np.mean(labels == 0) == pytest.approx(model.weights_[0], abs=0.025)


def test_scikit_learn_tools(draw):
    X, _ = draw(150, TWO)
    pipeline = Pipeline([("close", Normalizer("l1")), ("mixture", mixture())])
    search = GridSearchCV(pipeline, {"mixture__n_components": [1, 2]}, cv=3).fit(7 * X)
    assert search.best_params_ == {"mixture__n_components": 2}
    with pytest.raises(NotFittedError):
        clone(search.best_estimator_[-1]).predict(X)


def test_data_frames_match_by_name(draw):
    frame = pd.DataFrame(draw(60, TWO)[0], columns=["v_a", "v_b", "v_c", "v_d"]).assign(note="x")
    model = mixture(blocks=["v_*"]).fit(frame)
    shuffled = frame.iloc[:, ::-1].rename(columns=str.upper)
    np.testing.assert_array_equal(model.predict_proba(shuffled), model.predict_proba(frame))
    with pytest.raises(ValueError, match="no column 'v_b'"):
        model.predict(frame.drop(columns="v_b"))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ([-0.1, 0.5, 0.3, 0.3], "row 5, column '0': -0.1 is negative"),
        ([0.2, np.nan, 0.3, 0.3], "row 5, column '1': the value is missing"),
        ([0.2, 0.2, np.inf, 0.3], "row 5, column '2': inf is not a finite"),
        ([0.2, 0.2, 0.1, 0.1], "row 5: block 'block1' totals 0.6 where 1 is expected"),
    ],
)
def test_bad_rows_are_named(draw, row, message):
    X, _ = draw(30, TWO)
    model = mixture().fit(X)
    with pytest.raises(ValueError, match=message.replace("row 5", "row 0")):
        model.predict([row])
    X[5] = row
    for fit in (mixture().fit, Dirichlet.fit):
        with pytest.raises(ValueError, match=message):
            fit(X)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": []},
        {"n_components": 2.5},
        {"algorithm": "gibbs"},
        {"blocks": [2, 3]},
        {"counts": True},
        {"detection_limit": 0.5},
        {"tol": -1},
    ],
)
def test_bad_settings(draw, options):
    with pytest.raises(ValueError, match="got|whole number"):
        DirichletMixture(**options).fit(draw(30, TWO)[0])
