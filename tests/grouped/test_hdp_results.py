import warnings

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.base import clone
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import BayesianGaussianMixture
from stickbreak.files import load, save
from stickbreak.numerics import BoostedHDPMixture
from stickbreak.numerics.grouped.densities import Mixtures
from stickbreak.numerics.grouped.state import Scales
from stickbreak.numerics.grouped.ties.copies import counted_rows
from stickbreak.numerics.grouped.ties.rounding import tie_intervals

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
    scales = Scales(np.zeros(2), np.full(2, -np.inf), np.full(2, np.inf))
    mixtures, groups = Mixtures(atoms, weights, covariance[None], scales), np.zeros(3, int)
    expected = np.log([joint[0], weights[0] @ margins.pdf(1.5), joint[1]])
    assert np.allclose(mixtures.log_density(points, groups), expected, rtol=1e-10)
    scales.steps[1] = 1
    rounded = mixtures.log_density(points, groups)[1]
    assert np.exp(rounded) == pytest.approx(
        weights[0] @ (margins.cdf(2) - margins.cdf(1)), rel=1e-4
    )


def test_clipped_densities_match_scipy_and_add_up_to_one():
    covariance, atom = np.array([[1.5, 0.7], [0.7, 1.0]]), np.array([[2.5, 1.0]])
    scales = Scales(np.ones(2), np.ones(2), np.full(2, 3.0))
    mixtures = Mixtures(atom, np.array([[1.0, 0.0]]), covariance[None], scales)
    cells = np.indices((3, 3)).reshape(2, -1).T
    chances = np.exp(mixtures.log_density(cells + 1.0, np.zeros(9, int)))
    edges, law = np.array([-20, 1.5, 2.5, 20]), stats.multivariate_normal(atom[0], covariance)
    assert chances.sum() == pytest.approx(1)
    assert np.allclose(chances, law.cdf(edges[cells + 1], lower_limit=edges[cells]), atol=0.005)
    alone = np.exp(mixtures.log_density(np.array([[np.nan, 1], [np.nan, 0]]), np.zeros(2, int)))
    assert alone == pytest.approx([stats.norm.cdf(0.5), 0])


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


def sometimes(share, other, values):
    return np.where(rng(8).random(len(values)) < share, other, values)


NORMAL, AGES = rng().normal(size=1000), rng().normal(40, 10, 2000)
PAIRS = rng().multivariate_normal([0, 0], [[1, 0.6], [0.6, 1]], 400)
# Every cluster of every column has a standard deviation of 1.
AWKWARD = {
    "whole": np.round(TWO_BUMPS),
    "coarse": np.round(TWO_BUMPS / 2) * 2,
    "noisy": np.round(TWO_BUMPS + 100.1) - 100.1 + rng().normal(0, 1e-15, 400),
    "half": np.where(np.arange(400) % 2, TWO_BUMPS, np.round(TWO_BUMPS)),
    "one column rounded": np.where([True, False], np.round(PAIRS), PAIRS),
    "zeros": np.where(np.arange(400) % 3, TWO_BUMPS, 0),
    "zeros apart": sometimes(0.4, 0, NORMAL + 6),
    "rows of zeros": np.where(np.arange(400)[:, None] % 3, PAIRS, 0),
    "capped": np.minimum(NORMAL, 1),
    "fives and tens": sometimes(
        0.3, AGES.round(-1), sometimes(0.6, (AGES / 5).round() * 5, AGES.round())
    )
    / 10,
    "copies": np.repeat(TWO_BUMPS[:100], 4),
    "ten copies": np.repeat(TWO_BUMPS[:200], 10),
    "copied pairs": np.repeat(PAIRS[:200], 4, axis=0),
    "rounded copies": np.repeat(TWO_BUMPS.round(1), 4),
    "uneven copies": np.repeat(TWO_BUMPS, rng().geometric(0.2, 400)),
    "uneven rounded copies": np.repeat(TWO_BUMPS.round(1), rng().integers(1, 9, 400)),
    "ratings": np.round(NORMAL + 4).clip(1, 5),
    "pairs of ratings": np.round(PAIRS + 3.5).clip(1, 5),
    "outlier": np.append(TWO_BUMPS, 999_999_999),
    "far apart": TWO_BUMPS + 1e5 * (TWO_BUMPS > 3),
}


@pytest.mark.parametrize("name", AWKWARD)
def test_awkward_values_leave_the_covariance_alone(name):
    model = quick(max_sweeps=1000).fit(AWKWARD[name])
    deviations = np.sqrt(np.diag(model.covariances_[0]))
    assert 0.7 < deviations.min() <= deviations.max() < 1.2
    assert model.trace_["n_clusters"].mean() < 10


def test_a_binary_column_leaves_the_others_alone():
    model = quick().fit(np.column_stack([TWO_BUMPS, rng().random(400) < 0.4]))
    assert model.covariances_[0, 0, 0] == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(("deviation", "digits", "count"), [(0.03, 2, 3), (0.3, 0, 20), (1, 0, 8)])
def test_narrow_clusters_of_tied_values_stay_narrow(deviation, digits, count):
    truth = rng(1).integers(count, size=1000)
    model = quick().fit(rng().normal(8 * truth, deviation).round(digits))
    assert np.sqrt(model.covariances_.item()) == pytest.approx(deviation, rel=0.15)
    assert adjusted_rand_score(model.labels_, truth) > 0.99


@pytest.mark.parametrize(
    "values",
    [
        rng().choice([1, 2, 3, 4, 5], 1000, p=[0.12, 0.06, 0.08, 0.19, 0.55]),
        sometimes(0.4, 0, rng().poisson(6, 1000)),
        rng().poisson(rng(1).choice([2, 15], 1000)),
    ],
    ids=["polarised ratings", "extra zeros", "two modes"],
)
def test_counts_keep_their_frequencies(values, tmp_path):
    model, points = quick().fit(values), np.arange(-3, values.max() + 4)
    chances = np.exp(model.score_samples(points))
    assert np.allclose(chances, np.mean(values == points[:, None], axis=1), atol=0.035)
    assert chances[points < values.min()].sum() < 0.002
    assert model.sample(200).min() == values.min()
    save(model, tmp_path / "model.json")
    assert np.array_equal(np.exp(load(tmp_path / "model.json").score_samples(points)), chances)


def test_copies_are_thinned_in_proportion_and_reported():
    """One cluster is copied twice as often as the other, and only in the first group."""
    copies = np.repeat(TWO_BUMPS, np.where(TWO_BUMPS > 3, 6, 3))
    values, groups = np.append(copies, NORMAL[:50]), np.repeat([0, 1], [len(copies), 50])
    model = quick().fit(values, groups=groups)
    assert model.weights_.iloc[0].max() == pytest.approx(np.mean(copies > 3), abs=0.02)
    assert (len(model.labels_), model.group_sizes_.iloc[1]) == (len(values), 50)
    assert "taken as copies" in model.notes_[0]
    assert quick(resolution=0.1, max_sweeps=20).fit(copies).group_sizes_.item() == len(copies)


def test_ordinary_ties_are_not_taken_for_copies(penguins_file):
    """Penguins' masses and flippers favour round numbers. The others are rounded smooth laws."""
    penguins = pd.read_csv(penguins_file).dropna(subset="body_mass_g")
    columns = [*penguins.iloc[:, 2:6].to_numpy().T, np.log1p(rng().poisson(np.exp(3 + NORMAL)))]
    columns += [x.round(digits) for x in (NORMAL, np.exp(NORMAL), AGES) for digits in (0, 1, 2)]
    for column in columns:
        for groups in (1, 10):
            counted = counted_rows(column[:, None], np.arange(len(column)) % groups)
            assert len(counted) == len(column)


def test_clusters_beyond_double_precision_are_refused():
    with pytest.raises(ValueError, match="too narrow.*huge code"):
        quick().fit(np.append(TWO_BUMPS, 1e20))


def test_a_group_may_be_rounded_more_coarsely_than_the_rest():
    values = np.append(np.round(TWO_BUMPS, 2), np.round(TWO_BUMPS[:30]))
    widths = np.add(*tie_intervals(values, np.repeat([0, 1], [400, 30]))[:2])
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
