import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture
from stickbreak.files import Checkpoint
from stickbreak.numerics import BoostedHDPMixture
from stickbreak.numerics.grouped import chains
from stickbreak.numerics.grouped.densities import Mixtures
from stickbreak.numerics.grouped.rounding import tie_intervals

pytestmark = pytest.mark.filterwarnings("ignore:NOT CONVERGED")


def rng(seed=7):
    return np.random.default_rng(seed)


TWO_BUMPS = rng(5).normal(rng(6).choice([0.0, 6.0], 400))


def quick(**settings):
    return BoostedHDPMixture(**{"n_chains": 2, "max_sweeps": 300, "random_state": 0} | settings)


def test_clusters_and_what_the_groups_share(fitted, table):
    assert fitted.converged_
    assert adjusted_rand_score(fitted.labels_, table["truth"]) == 1
    assert np.allclose(fitted.means_[:, 0], [8, 0, 16], atol=0.4)
    assert fitted.sharing_.round().to_numpy().tolist() == [[1, 1, 0], [1, 0, 1], [1, 0, 0]]
    assert np.allclose(fitted.covariances_[0], [[1, 600], [600, 1e6]], rtol=0.3)
    assert fitted.n_clusters_posterior_.loc[3:5].sum() > 0.8
    assert fitted.n_clusters_posterior_.sum() == pytest.approx(1)


@pytest.mark.parametrize("group", ["a", "c", "never seen"])
def test_densities_integrate_to_one_and_describe_the_samples(fitted, group):
    grid = np.linspace(-50, 66, 1161)
    bands = fitted.density_bands(group, column="x", points=grid)
    cumulative = np.cumsum(bands["mean"]) * 0.1
    assert cumulative.iloc[-1] == pytest.approx(1, abs=1e-3)
    drawn = fitted.sample(3000, group, random_state=1)[:, 0]
    assert stats.kstest(drawn, lambda x: np.interp(x, grid + 0.05, cumulative)).pvalue > 1e-6


def test_bands_cover_the_truth_and_widen_for_small_groups(fitted):
    grid = np.array([-1.0, 0, 1, 7, 8, 9])
    bands = fitted.density_bands(points=grid, level=0.99)
    truth = 0.6 * stats.norm.pdf(grid) + 0.4 * stats.norm.pdf(grid, 8)
    assert ((bands.loc["a", "lower"] < truth) & (truth < bands.loc["a", "upper"])).all()
    widths = bands["upper"] - bands["lower"]
    assert (widths["c"] > 1.5 * widths["a"]).all()


def test_one_draws_density_matches_scipy():
    covariance, atoms = np.array([[0.5, 0.3], [0.3, 0.4]]), np.array([[0.0, 1.0], [2.0, -1.0]])
    weights, points = np.array([[0.5, 0.3, 0.2]]), np.array([[0.3, 0.2], [np.nan, 1.5], [9.0, 9.0]])
    laws = [(atoms[0], covariance), (atoms[1], covariance), (np.zeros(2), covariance + np.eye(2))]
    joint = weights[0] @ [stats.multivariate_normal(*law).pdf(points[[0, 2]]) for law in laws]
    margins = stats.norm([mean[1] for mean, _ in laws], np.sqrt([cov[1, 1] for _, cov in laws]))
    mixtures, groups = Mixtures(atoms, weights, covariance[None], np.zeros(2)), np.zeros(3, int)
    expected = np.log([joint[0], weights[0] @ margins.pdf(1.5), joint[1]])
    assert np.allclose(mixtures.log_density(points, groups), expected, rtol=1e-10)
    rounded = mixtures._replace(steps=np.array([0, 1.0])).log_density(points, groups)[1]
    assert np.exp(rounded) == pytest.approx(
        weights[0] @ (margins.cdf(2) - margins.cdf(1)), rel=1e-4
    )


def test_waic_and_export_agree_with_arviz(fitted, table):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        arviz = pytest.importorskip("arviz")
        tree = fitted.to_arviz(table)
        data = arviz.from_datatree(tree) if arviz.__version__ < "1" else tree
        assert len(arviz.summary(data, var_names=["n_clusters", "group_clusters"])) == 4
        loo = arviz.loo(data)
    elpd = loo.elpd_loo if arviz.__version__ < "1" else loo.elpd
    assert fitted.waic(table).elpd == pytest.approx(elpd, abs=2)


def test_units_do_not_matter():
    plain, scaled = quick().fit(TWO_BUMPS), quick().fit(1e-30 * (TWO_BUMPS + 1e6))
    difference = scaled.score(1e-30 * (TWO_BUMPS + 1e6)) - plain.score(TWO_BUMPS)
    assert difference == pytest.approx(np.log(1e30), abs=0.01)


@pytest.mark.parametrize(
    "values",
    [
        np.round(TWO_BUMPS),
        np.round(TWO_BUMPS / 2) * 2,
        np.round(TWO_BUMPS + 100.1) - 100.1 + rng().normal(0, 1e-15, 400),
        np.where(np.arange(400) % 2, TWO_BUMPS, np.round(TWO_BUMPS)),
        np.where(np.arange(400) % 3, TWO_BUMPS, 0),
        np.repeat(TWO_BUMPS[:200], 2),
        np.append(TWO_BUMPS, 999_999_999),
        TWO_BUMPS + 1e5 * (TWO_BUMPS > 3),
    ],
    ids=["whole", "coarse", "noisy", "half", "zeros", "copies", "outlier", "far apart"],
)
def test_awkward_values_leave_the_covariance_alone(values):
    model = quick().fit(values)
    assert 0.5 < np.sqrt(model.covariances_.item()) < 1.2
    assert model.trace_["n_clusters"].mean() < 12


def test_clusters_beyond_double_precision_are_refused():
    with pytest.raises(ValueError, match="too narrow.*huge code"):
        quick().fit(np.append(TWO_BUMPS, 1e20))


def test_a_group_may_be_rounded_more_coarsely_than_the_rest():
    values = np.append(np.round(TWO_BUMPS, 2), np.round(TWO_BUMPS[:30]))
    widths = tie_intervals(values, np.repeat([0, 1], [400, 30]))[1]
    assert np.median(widths[:400]) == pytest.approx(0.01)
    assert widths[400:].min() == pytest.approx(1)


def test_a_hundred_clusters_are_not_smoothed_over():
    truth = np.arange(2000) % 100
    assert (
        adjusted_rand_score(quick(max_sweeps=40).fit(rng().normal(20 * truth)).labels_, truth)
        > 0.95
    )


def test_groups_keep_their_own_scales():
    groups = np.repeat([0, 1, 2], 100)
    model = quick(max_sweeps=2000).fit(
        rng().normal(0, np.array([0.001, 1, 30])[groups]), groups=groups
    )
    assert np.allclose(np.sqrt(model.covariances_.ravel()), [0.001, 1, 30], rtol=0.3)


def test_diagonal_covariances_and_hundreds_of_tiny_groups():
    X, groups = np.column_stack([TWO_BUMPS, rng().normal(size=400)]), np.arange(400) % 300
    model = quick(covariance_type="diag", discount=0).fit(X, groups=groups)
    assert adjusted_rand_score(model.labels_, TWO_BUMPS > 3) > 0.95
    assert not model.covariances_[:, 0, 1].any()
    assert not model.trace_["discount"].any()


def test_small_groups_beat_separate_and_pooled_fits(penguins_file):
    penguins = (
        pd.read_csv(penguins_file).dropna(subset="body_mass_g").sample(frac=1, random_state=0)
    )
    X, islands = penguins.iloc[:, 2:6].apply(stats.zscore), penguins["island"]
    train = islands.groupby(islands).cumcount() < 15

    def peer(rows):
        model = BayesianGaussianMixture(n_components=5, max_iter=500, random_state=0)
        return model.fit(X[train & rows]).score_samples(X[~train & rows]).sum()

    own = quick().fit(X[train], groups=islands[train]).score_samples(X[~train], islands[~train])
    assert own.sum() > max(peer(islands.notna()), sum(peer(islands == i) for i in set(islands)))


def test_an_unfinished_run_says_so():
    with pytest.warns(ConvergenceWarning, match="^NOT CONVERGED"):
        assert not clone(quick(max_sweeps=20)).fit(TWO_BUMPS).converged_


def test_an_interrupted_run_resumes_to_the_same_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "_SECONDS_BETWEEN_REPORTS", 0)
    model, checkpoint = quick(n_draws=10, max_sweeps=80), Checkpoint(tmp_path / "run.npz", 0)
    seen = []

    def interrupt(progress):
        if progress.sweeps > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(TWO_BUMPS, checkpoint=checkpoint, progress=interrupt)
    resumed = clone(model).fit(TWO_BUMPS, checkpoint=checkpoint, progress=seen.append)
    assert seen[0].sweeps > 50
    monkeypatch.undo()
    np.testing.assert_equal(resumed.to_state(), model.fit(TWO_BUMPS).to_state())
    with pytest.raises(ValueError, match="other data or settings"):
        model.fit(TWO_BUMPS[1:], checkpoint=checkpoint)
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="damaged"):
        model.fit(TWO_BUMPS, checkpoint=checkpoint)


@pytest.mark.parametrize(
    ("settings", "X", "groups", "message"),
    [
        ({}, [1.0, 1.0, np.nan], None, "two different values"),
        ({}, [1.0, np.inf], None, "row 1.*not a finite"),
        ({}, [1.0, 2.0], ["a"], "2 groups, one per row"),
        ({"discount": 1}, [1.0, 2.0], None, "discount"),
        ({"strength": -0.2}, [1.0, 2.0], None, "strength"),
        ({"n_chains": 1}, [1.0, 2.0], None, "n_chains"),
        ({"resolution": -1}, [1.0, 2.0], None, "resolution"),
        ({"covariance_type": "tied"}, [1.0, 2.0], None, "full or diag"),
    ],
)
def test_bad_input(settings, X, groups, message):
    with pytest.raises(ValueError, match=message):
        quick(**settings).fit(X, groups=groups)


def test_groups_are_never_guessed(fitted):
    with pytest.raises(ValueError, match="pass groups="):
        fitted.score_samples([[0.0, 0.0]])
    with pytest.raises(ValueError, match="as groups="):
        quick().fit([1.0, 2.0], ["a", "b"])
