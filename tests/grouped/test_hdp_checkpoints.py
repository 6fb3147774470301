import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from stickbreak.files import Checkpoint
from stickbreak.numerics import BoostedHDPMixture
from stickbreak.numerics.grouped import chains, priors

pytestmark = pytest.mark.filterwarnings("ignore:NOT CONVERGED")

VALUES = np.random.default_rng(5).normal(np.tile([0, 6], 200))
COLUMNS = ["flipper_length_mm", "bill_depth_mm"]


def short(**settings):
    return BoostedHDPMixture(**{"n_chains": 2, "n_draws": 10, "random_state": 0} | settings)


def test_an_interrupted_run_resumes_to_the_same_draws(tmp_path, monkeypatch):
    monkeypatch.setattr(chains, "_SECONDS_BETWEEN_REPORTS", 0)
    model, checkpoint = short(max_sweeps=80), Checkpoint(tmp_path / "run.npz", 0)
    seen = []

    def interrupt(progress):
        if progress.sweeps > 50:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        clone(model).fit(VALUES, checkpoint=checkpoint, progress=interrupt)
    resumed = clone(model).fit(VALUES, checkpoint=checkpoint, progress=seen.append)
    assert seen[0].sweeps > 50
    monkeypatch.undo()
    np.testing.assert_equal(resumed.to_state(), model.fit(VALUES).to_state())
    with pytest.raises(ValueError, match="other data or settings"):
        model.fit(VALUES[1:], checkpoint=checkpoint)
    checkpoint.path.write_bytes(checkpoint.path.read_bytes()[:-99])
    with pytest.raises(ValueError, match="damaged"):
        model.fit(VALUES, checkpoint=checkpoint)


def test_a_run_carries_on_when_its_pilot_comes_out_otherwise(tmp_path, monkeypatch):
    checkpoint, seen = Checkpoint(tmp_path / "run.npz"), []
    short(max_sweeps=80).fit(VALUES, checkpoint=checkpoint)
    monkeypatch.setattr(priors, "_STEPS", 20)
    model = short(max_sweeps=80).fit(VALUES, checkpoint=checkpoint, progress=seen.append)
    assert (seen[0][:2], model.n_clusters_) == ((40, 80), 2)


@pytest.fixture
def first_format(tmp_path, penguins_file):
    """Release 0.1.0 wrote it for `short(max_sweeps=40)`, on every sixth penguin by island."""
    path = shutil.copy(Path(__file__).with_name("saved") / "checkpoint_1.npz", tmp_path)
    return Checkpoint(path), pd.read_csv(penguins_file)[::6]


def test_the_first_format_carries_on_from_its_own_state(first_format, monkeypatch):
    (checkpoint, penguins), seen, states, advance = first_format, [], [], chains.advance
    saved = checkpoint.load("")

    def watched(rng, rows, prior, state, sweeps):
        states.append([part.copy() for part in (state.atoms, state.counts, state.roots)])
        return advance(rng, rows, prior, state, sweeps)

    monkeypatch.setattr(chains, "advance", watched)
    model = short(max_sweeps=160).fit(
        penguins[COLUMNS], groups=penguins["island"], checkpoint=checkpoint, progress=seen.append
    )
    assert (seen[0][:2], model.n_iter_) == ((20, 40), 160)
    used = saved["0.tallies"][0]
    expected = saved["0.atoms"][:used], saved["0.counts"][:, :used], saved["0.roots"]
    assert any(all(map(np.array_equal, state, expected)) for state in states)


@pytest.mark.parametrize(
    ("settings", "columns"),
    [
        ({"random_state": 1}, COLUMNS),
        ({"n_chains": 3}, COLUMNS),
        ({"discount": 0}, COLUMNS),
        ({}, COLUMNS[:1]),
        ({}, COLUMNS[::-1]),
    ],
)
def test_the_first_format_is_refused_by_another_run(first_format, settings, columns):
    checkpoint, penguins = first_format
    with pytest.raises(ValueError, match="other data or settings"):
        short(**settings).fit(penguins[columns], groups=penguins["island"], checkpoint=checkpoint)
