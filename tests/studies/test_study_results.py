"""What each kind of study measures, and the intervals around it."""

import json
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from scipy.stats import ttest_ind
from stickbreak.report import plot_study, print_study, study_page
from stickbreak.verify import StudyResult, load_study, run_study, shipped_studies
from stickbreak.verify.studies.case import Outcome
from stickbreak.verify.studies.cluster_growth import ClusterGrowth
from stickbreak.verify.studies.results import contrast


def exact_clusters(size, groups=1, concentration=1, **parent):
    case = ClusterGrowth(
        name="case", concentration=concentration, groups=groups, parent=parent or None
    )
    return case.exact_means(size)["clusters"]


def test_exact_cluster_means_match_rationals():
    assert exact_clusters(10) == pytest.approx(7381 / 2520, rel=1e-12)
    assert exact_clusters(5, 2, strength=1) == pytest.approx(26228731 / 12096000, rel=1e-12)
    boosted = exact_clusters(5, 2, strength=1, discount=0.5)
    assert boosted == pytest.approx(5980011313 / 1887436800, rel=1e-12)


def test_exact_cluster_means_match_the_reference(shared):
    entries = json.loads((shared / "reference/boosted-hdp.json").read_text())["values"]
    values = {entry["id"]: entry["values"] for entry in entries}
    for size in ("1e3", "1e6"):
        parents = {"dp": {}, "hdp": {"strength": 1}, "bhdp": {"strength": 1, "discount": 0.5}}
        for name, parent in parents.items():
            expected = float(Fraction(values[f"clusters-large-{size}"][f"{name}_mean"]))
            assert exact_clusters(int(float(size)), **parent) == pytest.approx(expected, rel=1e-7)


def test_simulated_clusters_agree_with_the_exact_means():
    """Six means within 4.5 standard errors: a false alarm has a chance near 1e-4."""
    study = replace(load_study("cluster-growth"), sizes=(3, 1000), replicates=(400, 400))
    means = run_study(study, jobs=1).means
    errors = (means["upper"] - means["mean"]) / 1.966
    assert np.all(np.abs(means["mean"] - means["exact"]) < 4.5 * errors)
    assert np.all(errors < 0.03 * means["exact"])


def test_contrasts_are_welch_intervals():
    first, second = np.array([1.0, 4, 2]), np.array([0.0, 9, 3, 7, 1])
    expected = ttest_ind(first, second, equal_var=False).confidence_interval()
    assert contrast([first, second], [1, -1])[1:] == pytest.approx(tuple(expected))


def test_slope_intervals_cover():
    """Of 2,000 intervals of 95%, 3% to 7% miss, except with a chance below 1e-4."""
    rng, sizes = np.random.default_rng(0), np.log([100, 1000, 10_000])
    coefficients, misses = (sizes - sizes.mean()) / (3 * sizes.var()), 0
    for _ in range(2000):
        cells = zip(sizes, (0.3, 0.2, 0.1), (24, 8, 4), strict=True)
        samples = [rng.normal(-size / 2, spread, count) for size, spread, count in cells]
        _, lower, upper = contrast(samples, coefficients)
        misses += not lower < -0.5 < upper
    assert 60 <= misses <= 140


@pytest.fixture(scope="module")
def made_up():
    """Distances of n^-0.4 up to 3,000, and stuck beyond, where the chains do not converge."""
    study = replace(load_study("contraction"), replicates=(3,) * 6)
    names = [measure.name for measure in study.cases[0].measures]
    outcomes = {
        each: Outcome(
            dict.fromkeys(names, min(each.size, 3000) ** -0.4 * 1.1**each.number), each.size <= 3000
        )
        for each in study.plan()
    }
    for each in (each for each in outcomes if each.number == 2):
        outcomes[each] = Outcome({}, False, "of <this>")
    return StudyResult(study, 0, outcomes)


def test_slopes_with_and_without_unconverged_replicates(made_up):
    slopes = made_up.slopes.query("measure == 'distance' and case == '1-smooth, balanced'")
    everything, converged = slopes.itertuples()
    sizes = np.array(made_up.study.sizes)
    expected = np.polyfit(np.log(sizes), -0.4 * np.log(np.minimum(sizes, 3000)), 1)[0]
    assert (everything.slope, converged.slope) == pytest.approx((expected, -0.4))
    assert (everything.largest, converged.largest) == (30_000, 3000)
    bound = np.log(sizes**-0.25 * np.log(sizes) ** 1.5)
    assert everything.bound_slope == pytest.approx(np.polyfit(np.log(sizes), bound, 1)[0])


def test_the_bounds_are_those_of_theorems_3_and_4(made_up):
    exponents = [bound[:2] for bound in made_up.bounds.values()]
    assert exponents == [(-0.5, 1.5), (-0.5, 1.5), (-0.25, 1.5), (-0.2, 1.5)]


def test_reports_say_what_went_wrong(made_up, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "200")
    print_study(made_up)
    text, page = capsys.readouterr().out, study_page(made_up)
    for report in (text, page):
        assert "16 of 72 replicates DID NOT CONVERGE" in report
        assert "24 of 72 replicates FAILED" in report
    assert max(len(line) for line in text.splitlines() if "─" in line) <= 80
    assert "failed because of &lt;this&gt;" in page
    assert len(plot_study(made_up).axes) == 4
    assert json.loads(json.dumps(made_up.to_json(), allow_nan=False))["converged"] is False


@pytest.mark.parametrize("smoothness", [0.5, 1, 1.5])
def test_a_smooth_truth_has_a_cusp_of_its_order(study_file, smoothness):
    text = shipped_studies()["contraction"].read_text()
    edits = "smoothness = 1 ", f"smoothness = {smoothness} "
    truth = load_study(study_file(*edits, text=text)).cases[2].truths()[0]
    steps = np.array([2.0**-9, 2.0**-10])
    heights = np.exp([truth.logpdf(2 + sign * steps) for sign in (-1, 0, 1)])
    bends = [-1, 2, -1] @ heights
    assert np.log2(bends[0] / bends[1]) == pytest.approx(smoothness, abs=0.03)


def test_the_posterior_contracts():
    study = load_study("contraction")
    case = study.cases[1].model_copy(update={"effort": 0.01})
    result = run_study(replace(study, cases=(case,), sizes=(20, 500), replicates=(2, 2)), jobs=1)
    table = result.replicates
    assert -0.8 < result.slopes["slope"][0] < -0.2
    # The squared distance is convex, and a part of a norm is less than the whole.
    assert np.all(table[["estimate", "first_group"]].max(axis=1) < table["distance"])


def test_a_fine_partition_separates_the_classes():
    study = load_study("refinement")
    case = study.cases[1].model_copy(update={"rows": 60})
    coarse, fine = (case.simulate(bins, np.random.default_rng(0)).values for bins in (2, 512))
    assert min(coarse["misclassified"], coarse["oracle"]) > 0.2
    assert fine["misclassified"] == fine["oracle"] == 0
    assert max(fine["weights"], fine["base"], fine["concentration"]) < 0.06
