import numpy as np
import pytest


@pytest.fixture(scope="session")
def draw():
    """Rows from classes of equal weight, by NumPy's own sampler, and their labels."""

    def rows(size, alphas, seed=0):
        rng = np.random.default_rng(seed)
        labels = np.arange(size) % len(alphas)
        return np.array([rng.dirichlet(alphas[label]) for label in labels]), labels

    return rows
