import json
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stickbreak.cli.app import main
from stickbreak.files import load, save

SAVED = Path(__file__).with_name("saved")


@pytest.fixture
def run(monkeypatch, capsys):
    def command(*words):
        monkeypatch.setattr(sys, "argv", ["stickbreak", *map(str, words)])
        with pytest.raises(SystemExit) as stop:
            main()
        return stop.value.code, *capsys.readouterr()

    return command


def test_penguins_from_file_to_report_and_prediction(run, penguins_file, tmp_path):
    words = "--columns", "bill_length_mm,flipper*", "--group", "Island", "--out", tmp_path
    code, out, _ = run("hdp", penguins_file, *words, "--json")
    result = json.loads(out)
    assert (code, result["converged"], len(result["labels"])) == (0, True, 344)
    assert 3 <= result["n_clusters_mean"] < 7
    assert result["rhat_max"] <= 1.01
    assert result["ess_min"] >= 400
    assert not (tmp_path / "checkpoint.npz").exists()
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 5
    members = pd.read_csv(tmp_path / "memberships.csv")
    assert pd.crosstab(members["class"], members["species"]).max(axis=1).sum() > 325

    # The reader takes a column of distinct words for row ids, but here they are groups.
    (tmp_path / "new.csv").write_text(
        "flipper_length_mm,island,bill_length_mm\n181,Torgersen,39.1\n181,Ross,\n"
    )
    code, out, _ = run("predict", tmp_path / "model.json", tmp_path / "new.csv", "--json")
    predicted = json.loads(out)
    assert predicted["log_density"][0] == pytest.approx(members["log_density"][0])
    assert "Ross" in predicted["notes"][0]
    (tmp_path / "new.csv").write_text("flipper_length_mm,island,bill_length_mm\n181,dream,39.1\n")
    assert "spell them alike" in run("predict", tmp_path / "model.json", tmp_path / "new.csv")[2]


def test_an_unconverged_run_says_so_first_and_keeps_names_as_text(run, table, tmp_path):
    names = {"a": "<b>$\\x$", "b": "=1+1", "c": "\x1b[2J"}
    table.assign(site=table["site"].map(names)).to_csv(tmp_path / "in.csv", index=False)
    words = "--columns", "x", "--group", "site", "--max-sweeps", 20, "--out", tmp_path / "fit"
    code, out, _ = run("hdp", tmp_path / "in.csv", *words)
    assert (code, out[:13]) == (3, "NOT CONVERGED")
    assert "\x1b" not in out
    page = (tmp_path / "fit/report.html").read_text(encoding="utf-8")
    assert 'class="warning">NOT CONVERGED' in page
    assert "<b>" not in page
    assert "'=1+1" in (tmp_path / "fit/clusters.csv").read_text()
    _, out, errors = run("hdp", tmp_path / "in.csv", *words, "--max-sweeps", 40, "--json")
    assert json.loads(out)["sweeps"] == 40
    assert "Resuming" in errors
    assert "did not converge" in run("predict", tmp_path / "fit/model.json", tmp_path / "in.csv")[2]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--columns", "beak"], "there is no column 'beak'"),
        (["--columns", "species"], "'Adelie' is not a number"),
        (["--columns", "year", "--group", "year"], "listed twice"),
        (["--columns", "year", "--resolution", "fine"], "needs a number"),
    ],
)
def test_bad_input(run, penguins_file, words, message):
    code, _, errors = run("hdp", penguins_file, *words)
    assert code == 2
    assert message in errors


def test_a_saved_model_predicts_exactly_as_the_fitted_one(fitted, table, tmp_path):
    save(fitted, tmp_path / "model.json")
    loaded = load(tmp_path / "model.json")
    assert loaded.predict_table(table).equals(fitted.predict_table(table))
    assert loaded.density_bands("c").equals(fitted.density_bands("c"))
    assert loaded.convergence_message() == fitted.convergence_message()


def test_the_first_format_still_opens():
    expected = pd.read_csv(SAVED / "version_1_predictions.csv")
    assert np.allclose(
        load(SAVED / "version_1.json").score_samples(expected), expected["log_density"]
    )


@pytest.mark.parametrize("key", ["owners", "groups", "centre"])
def test_a_damaged_model_is_refused(tmp_path, key):
    document = json.loads((SAVED / "version_1.json").read_text())
    document["state"][key].pop()
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match="damaged"):
        load(tmp_path / "model.json")


def test_the_density_of_ratings_is_written_at_the_ratings(run, tmp_path):
    ratings = np.random.default_rng(0).normal(4, 1, 300).round().clip(1, 5)
    pd.DataFrame({"stars": ratings, "year": 2020}).to_csv(tmp_path / "in.csv", index=False)
    run("hdp", tmp_path / "in.csv", "--columns", "stars", "--max-sweeps", 100, "--out", tmp_path)
    density = pd.read_csv(tmp_path / "densities.csv").round({"x": 9}).set_index("x")["mean"]
    assert density.sum() == pytest.approx(1, abs=0.01)
    assert density[5] == pytest.approx(np.mean(ratings == 5), abs=0.04)
