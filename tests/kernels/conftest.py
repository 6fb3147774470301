import numpy as np
import pytest
from scipy.linalg import helmert
from scipy.special import softmax


@pytest.fixture(scope="session")
def moons():
    """Two interleaved arcs in each of some three-part blocks, and the labels."""

    def rows(size, blocks, noise, seed=0):
        rng = np.random.default_rng(seed)
        labels, parts = rng.integers(2, size=size), []
        for _ in range(blocks):
            angles = rng.uniform(0, np.pi, size)
            points = np.column_stack([np.cos(angles) - 0.5, np.sin(angles) - 0.25])
            points = points * (1 - 2 * labels[:, None]) + noise * rng.normal(size=(size, 2))
            parts.append(softmax(points @ helmert(3), axis=1))
        return np.hstack(parts), labels

    return rows


@pytest.fixture(scope="session")
def integral():
    """The integral of a density over two free shares, by the trapezoid rule in log-ratios."""

    def total(log_density, blocks, reach=12, steps=120):
        axis, step = np.linspace(-reach, reach, steps, retstep=True)
        first, second = (part.ravel() for part in np.meshgrid(axis, axis))
        groups = [[first, second]] if blocks == 1 else [[first], [second]]
        X = np.hstack([softmax(np.column_stack([*g, 0 * first]), axis=1) for g in groups])
        return np.exp(log_density(X)) @ X.prod(axis=1) * step**2

    return total
