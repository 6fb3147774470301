"""`table`, `fit` and `predict`, from file to report."""

import io
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest

EXAMPLE = Path(__file__).parents[2] / "examples" / "age_bands_1970_2020.csv"


@pytest.fixture
def soil(draw, run):
    X, _ = draw(40, [[20, 4, 4], [4, 4, 20]])
    table = pd.DataFrame(X, columns=["sand", "silt", "clay"], index=[f"s{i}" for i in range(40)])
    table.rename_axis("site").to_csv("soil.csv")
    return table.rename_axis("site")


def test_the_example_has_the_reference_likelihood(run):
    result = run("fit", EXAMPLE, "-k", "1", "--json")
    assert result["log_likelihood"] == pytest.approx(7000.1948 + 5903.9357, abs=1e-3)
    assert result["alphas"][0][1][0] == pytest.approx(9.538811)
    assert (result["ids"][0], len(result["labels"])) == ("Afghanistan", 144)


def test_fit_then_predict(run, soil):
    fitted = run("fit", "soil.csv", "--out", "out", "--compare-algorithms", "--json")
    assert (fitted["n_components"], len(fitted["algorithms"])) == (2, 4)
    assert Path("out/report.html").read_text(encoding="utf-8").count("<img") == 3
    (100 * soil.iloc[::-1, ::-1]).rename(columns=str.upper).to_csv("new.csv", sep=";", decimal=",")
    predicted = pd.read_csv(io.StringIO(run("predict", "out/model.json", "new.csv")), index_col=0)
    pd.testing.assert_frame_equal(predicted[::-1], pd.read_csv("out/memberships.csv", index_col=0))
    assert run("predict", "out/model.json", "soil.csv", "--json")["labels"] == fitted["labels"]


@pytest.mark.parametrize(("classes", "end"), [("1:2", "largest"), ("2:3", "smallest")])
def test_a_choice_at_the_end_of_its_range_is_noted(run, soil, classes, end):
    assert f"The best K is the {end} tried" in run("fit", "soil.csv", "-k", classes)


def test_a_short_row_needs_consent(run, soil):
    soil.loc["s7"] *= 0.6
    soil.to_csv("soil.csv")
    assert "row 's7': block 'block1' totals 0.6" in run("fit", "soil.csv", code=2)
    assert "rows total 0.6 to 1" in run("fit", "soil.csv", "-k", "2", "--renormalise")


def test_weights_are_relative_and_frequencies_repeat(run, soil):
    soil.assign(w=1000).to_csv("weighted.csv")
    plain = run("fit", "soil.csv", "-k", "2", "--json")["log_likelihood"]
    for option, factor in [("--weights", 1), ("--frequencies", 1000)]:
        result = run("fit", "weighted.csv", "-k", "2", option, "w", "--json")
        assert result["log_likelihood"] == pytest.approx(factor * plain)


def test_users_text_stays_text(run, soil):
    soil.index = [f"=1+{i}<script>[bold]\x1b[2J" for i in range(40)]
    soil.rename(columns={"sand": r"$\bad{$"}).to_csv("soil.csv")
    printed = run("fit", "soil.csv", "-k", "2", "--out", "out")
    assert "\x1b" not in printed
    assert "<script>" not in Path("out/report.html").read_text(encoding="utf-8")
    assert pd.read_csv("out/memberships.csv")["id"].str.startswith("'=").all()


def test_an_input_is_never_overwritten(run, soil):
    soil.to_csv("parameters.csv")
    assert "is an input file" in run("fit", "parameters.csv", "--out", ".", code=2)


def test_an_unconverged_fit_exits_3(run):
    assert "NOT CONVERGED" in run("fit", EXAMPLE, "-k", "3", "--max-iter", "1", code=3)


def test_observations_keep_their_sample_sizes(run):
    rng = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), rng.integers(5, 40, 60))
    values = rng.normal(3 * (groups % 2))
    pd.DataFrame({"shop": groups, "spend": values}).to_csv("raw.csv", index=False)
    run("table", "raw.csv", "--by", "shop", "--out", "table.csv")
    result = run("fit", "table.csv", "-k", "1:3", "--out", "out", "--json")
    assert result["blocks"][0]["read_as"] == "multinomial counts"
    assert result["ids"][:2] == ["0", "1"]
    assert set(result["labels"][::2]) | set(result["labels"][1::2]) == {0, 1}
    assert len(set(result["labels"][::2])) == len(set(result["labels"][1::2])) == 1
    assert run("predict", "out/model.json", "table.csv", "--json")["labels"] == result["labels"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--interval", "t=a,b"], [1 / 3, 2 / 3]),
        (["--histogram", "a,b@0,4,8"], [0.1, 0.9]),
        (["--distribution", "uniform:loc=a,scale=b"], [0.25, 0.75]),
    ],
)
def test_table_from_each_source(run, options, expected):
    Path("in.csv").write_text("name,a,b\nfirst,1,4\n")
    result = run("table", "in.csv", *options, "--bins", "0,2,8", "--json")
    assert result["blocks"][0]["shares"][0] == pytest.approx(expected)
    assert "row 'first'" in run("table", "in.csv", *options, "--bins", "0,2,3", code=2)


@pytest.mark.parametrize(
    ("name", "table", "blocks"),
    [
        ("ducklings", None, [3]),
        ("arctic_lake", None, [3]),
        ("olive_oil", None, [8]),
        ("us_counties", None, [3, 3, 3, 4, 3, 3]),
        ("age_pyramids_2020", None, [21, 21]),
        ("intervals", [], [5] * 4),
        ("flights_jan2013", ["--by", "dest"], [5] * 2),
    ],
)
def test_real_tables(run, shared, name, table, blocks):
    file = shared / "data" / f"{name}.csv"
    if table is not None:
        run("table", file, *table, "--out", "table.csv")
    result = run("fit", file if table is None else "table.csv", "-k", "1:2", "--json")
    assert [len(alpha) for alpha in result["alphas"][0]] == blocks


@pytest.mark.parametrize(
    ("failure", "code"), [(OSError(28, "No space left"), 2), (KeyboardInterrupt(), 130)]
)
def test_a_failed_write_leaves_the_whole_earlier_fit(run, soil, monkeypatch, failure, code):
    Path("out").mkdir()
    earlier = dict.fromkeys(["memberships.csv", "parameters.csv", "model.json", "report.html"], "0")
    for name, text in earlier.items():
        Path("out", name).write_text(text)
    monkeypatch.setattr("os.fsync", Mock(side_effect=[None, None, None, failure]))
    run("fit", "soil.csv", "-k", "1", "--out", "out", code=code)
    assert {path.name: path.read_text() for path in Path("out").iterdir()} == earlier


def test_a_lack_of_memory_or_a_bad_folder_is_one_message(run, soil, monkeypatch):
    assert "soil.csv is a file" in run("fit", "soil.csv", "--out", "soil.csv/out", code=2)
    monkeypatch.setattr("pandas.read_csv", Mock(side_effect=MemoryError))
    assert "not enough memory" in run("fit", "soil.csv", code=2)
