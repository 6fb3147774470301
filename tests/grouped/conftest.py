from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from stickbreak.numerics import BoostedHDPMixture


@pytest.fixture(scope="session")
def penguins_file():
    return Path(__file__).parents[2] / "examples/penguins.csv"


@pytest.fixture(scope="session")
def table():
    """Clusters at 0, 8 and 16. The groups a and b share the middle one, and c has one row."""
    rng = np.random.default_rng(0)
    truth = np.append(np.repeat([0, 1, 1, 2], [90, 60, 50, 40]), 1)
    x = rng.normal(8.0 * truth)
    y = 1000 * (0.6 * (x - 8 * truth) + rng.normal(0, 0.8, len(x)))
    y[::10] = np.nan
    return pd.DataFrame({"x": x, "y": y, "site": ["a"] * 150 + ["b"] * 90 + ["c"], "truth": truth})


@pytest.fixture(scope="session")
def fitted(table):
    return BoostedHDPMixture(random_state=0).fit(table[["x", "y"]], groups=table["site"])
