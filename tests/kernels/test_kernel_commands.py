"""`fit --model kernel` and `predict`, from file to report."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stickbreak.cli.app import main
from stickbreak.files import load

SAVED = Path(__file__).parent / "saved"


@pytest.fixture
def run(monkeypatch, capsys, tmp_path, moons):
    monkeypatch.chdir(tmp_path)
    columns = [f"{block}_{part}" for block in "ab" for part in "xyz"]
    pd.DataFrame(moons(120, 2, 0.1)[0], columns=columns).to_csv("arcs.csv", index=False)

    def command(line, code=0):
        monkeypatch.setattr("sys.argv", ["stickbreak", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        out, err = capsys.readouterr()
        assert stop.value.code == code, err
        return json.loads(out) if "--json" in line else out, " ".join(err.split())

    return command


def test_fit_then_predict(run):
    fitted, said = run("fit arcs.csv --model kernel -k 1:2 --resamples 2 --out out --json")
    assert (fitted["n_components"], fitted["criterion"]) == (2, "heldout")
    assert fitted["stability"] > 0.8
    assert "rows" not in fitted
    for text in (said, Path("out/model.json").read_text()):
        assert "contains the training rows" in text
    assert "Stability under resampling" in Path("out/report.html").read_text(encoding="utf-8")
    assert run("predict out/model.json arcs.csv --json")[0]["labels"] == fitted["labels"]


def test_an_arbitrary_cut_is_flagged(run):
    pd.DataFrame(np.random.default_rng(0).dirichlet([5, 5, 5], 200), columns=list("xyz")).to_csv(
        "blob.csv", index=False
    )
    text, _ = run("fit blob.csv --model kernel -k 2")
    assert "THE CLASSES ARE UNSTABLE" in text
    assert "reflect their start" in text


def test_options_belong_to_their_model(run):
    assert "--method is an option of --model kernel" in run("fit arcs.csv --method 2", 2)[1]
    assert "method must be 1, 2 or 3" in run("fit arcs.csv --model kernel --method 4", 2)[1]


@pytest.mark.parametrize("method", [1, 3])
def test_a_version_1_file_predicts_as_it_did(method):
    expected = pd.read_csv(SAVED / f"method_{method}.csv")
    found = load(SAVED / f"method_{method}.json").predict_table(expected.iloc[:, :5].to_numpy())
    assert found.to_numpy() == pytest.approx(expected.iloc[:, 5:].to_numpy(), abs=1e-4)
