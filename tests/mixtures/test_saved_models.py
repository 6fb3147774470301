import json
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
