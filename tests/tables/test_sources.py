"""Tables of probability vectors, against NumPy's histogram and closed forms."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from stickbreak.numerics import (
    table_from_distributions,
    table_from_histograms,
    table_from_intervals,
    table_from_observations,
)

VALUES = st.lists(st.integers(0, 10), min_size=2, max_size=40)


@given(VALUES)
def test_observations_match_numpy(values):
    data = pd.DataFrame({"key": np.arange(len(values)) % 2, "x": values})
    table = table_from_observations(data, by="key", columns="x", bins=[0, 3, 5, 10], counts=True)
    expected = [np.histogram(values[key::2], [0, 3, 5, 10])[0] for key in (0, 1)]
    np.testing.assert_array_equal(table, expected)


@given(VALUES.filter(lambda values: len(set(values)) > 1), st.sampled_from([1e-7, 0.1, -3e5]))
def test_automatic_bins_hold_everything_and_none_is_empty(values, unit):
    data = pd.DataFrame({"key": "a", "x": unit * np.array(values)})
    counts = table_from_observations(data, by="key", columns="x", counts=True).to_numpy()
    assert counts.sum() == len(values)
    assert counts.min() > 0


def test_automatic_bins_have_about_equal_mass():
    table = table_from_distributions([stats.lognorm(2)], bins=8)
    np.testing.assert_allclose(table, np.full((1, 8), 1 / 8), atol=0.03)


def test_several_variables_categories_and_gaps():
    data = pd.DataFrame({"k": list("aabb"), "x": [1, 3, None, None], "c": list("uvvv")})
    table = table_from_observations(data, by="k", columns="x,c", bins=[0, 2, 4])
    np.testing.assert_array_equal(table, [[0.5, 0.5, 0.5, 0.5], [np.nan, np.nan, 0, 1]])
    assert table.attrs["notes"] == ["2 missing values of 'x' were left out."]


def test_intervals_points_and_mass_outside():
    data = pd.DataFrame({"t_min": [-1, 1, 2, None], "t_max": [3, 1, 2, None]})
    with pytest.raises(ValueError, match=r"outside \[0, 2\] in 1 rows, up to 50% in row 0"):
        table_from_intervals(data, bins=[0, 1, 2])
    kept = table_from_intervals(data, bins=[0, 1, 2], outside="bins")
    np.testing.assert_array_equal(kept, [[0.25] * 4, [0, 0, 1, 0], [0, 0, 1, 0], [np.nan] * 4])
    dropped = table_from_intervals(data, bins=[0, 1, 2], outside="drop")
    assert dropped.iloc[0].tolist() == [0.5, 0.5]
    assert "left out" in dropped.attrs["notes"][0]
    with pytest.raises(ValueError, match="row 0, column 't_max': the lower end, 3, is above"):
        table_from_intervals(data, {"t": ("t_max", "t_min")})


def test_an_open_ended_bin_moves_whole_or_not_at_all():
    data, old = pd.DataFrame({"a": [30], "b": [10]}), {"age": ("a,b", [0, 60, np.inf])}
    table = table_from_histograms(data, old, bins=[0, 20, 60, np.inf])
    np.testing.assert_allclose(table, [[0.25, 0.5, 0.25]])
    with pytest.raises(ValueError, match="open-ended"):
        table_from_histograms(data, old, bins=[0, 70, np.inf])


def test_distributions_keep_atoms_and_far_tails():
    coin = table_from_distributions([stats.binom(2, 0.5)], bins=[0, 1, 2])
    np.testing.assert_allclose(coin, [[0.25, 0.75]])
    tail = table_from_distributions({"x": stats.expon(scale=[1, 2])}, bins=[0, 100, np.inf])
    np.testing.assert_allclose(tail["x_100_up"], np.exp([-100, -50]))
