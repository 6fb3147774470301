import json
from functools import reduce
from operator import getitem
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from stickbreak.files import load, save
from stickbreak.numerics import DirichletMixture

SAVED = Path(__file__).with_name("saved")


@settings(max_examples=5)
@given(st.integers(0, 10**6), st.booleans())
def test_a_saved_model_predicts_identically(draw, tmp_path_factory, seed, counts):
    X = draw(80, [[0.4, 3, 5], [4, 0.5, 3]], seed)[0].round(2)
    X = np.rint(X * 30) if counts else X
    model = DirichletMixture(range(1, 3), n_init=2, random_state=np.random.default_rng(0)).fit(X)
    path = tmp_path_factory.mktemp("model") / "model.json"
    save(model, path)
    pd.testing.assert_frame_equal(
        load(path).predict_table(X), model.predict_table(X), rtol=0, atol=0
    )
    assert load(path).bic(X) == model.bic(X)


def test_format_version_1_still_opens():
    """Never regenerate these two files: users hold models like this one."""
    rows = pd.read_csv(SAVED / "version_1_predictions.csv")
    results = load(SAVED / "version_1.json").predict_table(rows)
    pd.testing.assert_frame_equal(results, rows[results.columns], rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda d: d.update(version=99), "upgrade"),
        (lambda d: d.update(model="os.system"), "upgrade"),
        (lambda d: d["state"]["blocks"][1].update(name="soil"), "distinct names"),
        (lambda d: d["state"].update(named_columns=False), "must be positions"),
        (lambda d: d.pop("format"), "not a saved model"),
        (lambda d: d["state"].pop("alphas"), "'alphas' is missing"),
        (lambda d: d["state"]["alphas"].pop(), "do not match"),
        (lambda d: d["state"].update(weights=[0.9, 0.9]), "add up to 1"),
        (lambda d: d["state"]["alphas"][0][0].__setitem__(0, -1), "'alphas' must hold numbers"),
    ],
)
def test_damaged_files_are_refused(tmp_path, damage, message):
    document = json.loads((SAVED / "version_1.json").read_text())
    damage(document)
    (tmp_path / "model.json").write_text(json.dumps(document))
    with pytest.raises(ValueError, match=message):
        load(tmp_path / "model.json")


def places(value, path=()):
    """Every key, and the first item of every list."""
    if isinstance(value, dict | list) and value:
        for key in value if isinstance(value, dict) else [0]:
            yield (*path, key)
            yield from places(value[key], (*path, key))


FIXTURES = ["mixtures/saved/version_1", "dependent/saved/copula", "dependent/saved/shared_gamma"]


@pytest.mark.parametrize("name", [*FIXTURES, "kernels/saved/method_1", "kernels/saved/method_3"])
def test_a_value_of_the_wrong_kind_gets_one_short_error(tmp_path, name):
    text = (SAVED.parents[1] / f"{name}.json").read_text()
    deep = json.loads("[" * 200 + "]" * 200)
    for *parents, last in places(json.loads(text)["state"]):
        if last == "notice":
            continue
        for value in ({"a": 1}, deep, float("nan"), 10**400, -7, "1", True):
            document = json.loads(text)
            owner = reduce(getitem, parents, document["state"])
            if type(value) is type(owner[last]) in (str, bool):
                continue
            if (last, value) in [("log_likelihood", -7)] or last == "stability":
                continue  # A possible value, and one that is worked out again.
            owner[last] = value
            (tmp_path / "model.json").write_text(json.dumps(document))
            with pytest.raises(ValueError, match="damaged|not a saved model") as error:
                load(tmp_path / "model.json")
            assert len(str(error.value)) < len(str(tmp_path)) + 250


def test_a_truncated_or_bottomless_file_is_refused(tmp_path):
    text = (SAVED / "version_1.json").read_text().strip()
    for damaged in [*(text[:end] for end in range(0, len(text), 97)), "[" * 10**6]:
        (tmp_path / "model.json").write_text(damaged)
        with pytest.raises(ValueError, match="not valid JSON"):
            load(tmp_path / "model.json")
