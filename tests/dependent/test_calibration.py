"""Prediction intervals on rows that the model does not describe."""

import pickle

import numpy as np
import pytest
from scipy.special import softmax
from stickbreak.files import load, save
from stickbreak.numerics import CopulaMixture, DirichletMixture, KernelMixture


def misfit(size, seed):
    """One bin of the second block varies far more than the others, as no Dirichlet bin can."""
    logs = np.random.default_rng(seed).normal(size=(size, 8)) * [0.3, 0.3, 0.3, 1, *[0.05] * 4]
    return np.hstack([softmax(logs[:, :3], axis=1), softmax(logs[:, 3:], axis=1)])


@pytest.mark.parametrize("kind", [DirichletMixture, CopulaMixture, KernelMixture])
def test_intervals_cover_new_rows_at_their_level(kind):
    """Coverage has a standard error of 0.025, so each of 15 bins is a false alarm at 1e-4."""
    model, new = kind(1, blocks=[3, 5], random_state=0).fit(misfit(400, 0)), misfit(800, 1)

    def coverage(**settings):
        table = model.predict_blocks(new, 1, level=0.8, draws=300, **settings).to_numpy()
        return np.mean((table[:, 1::3] < new[:, 3:]) & (new[:, 3:] < table[:, 2::3]), axis=0)

    assert coverage() == pytest.approx(np.full(5, 0.8), abs=0.1)
    assert kind is KernelMixture or coverage(calibrated=False)[0] < 0.65


def test_the_margins_are_kept_and_the_rows_are_not(tmp_path):
    X = misfit(100, 0)
    table = X.copy()
    model = DirichletMixture(1, blocks=[3, 5]).fit(table)
    table[:] = np.nan
    assert X[0, 0].tobytes() not in pickle.dumps(model)
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json").predict_blocks(X, 1).equals(model.predict_blocks(X, 1))
    assert model.is_calibrated()
    assert not DirichletMixture(1, blocks=[3, 5]).fit(X[:10]).is_calibrated()
