"""Simulated classes that are not Dirichlet-shaped, in blocks of 3 and 4 bins."""

import numpy as np
from scipy.linalg import helmert
from scipy.special import softmax

BLOCKS = [3, 4]


def log_ratios(X, blocks=BLOCKS):
    parts = np.split(np.log(X), np.cumsum(blocks)[:-1], axis=1)
    return np.hstack([part @ helmert(part.shape[1]).T for part in parts])


def simulate(rows, shape, seed):
    """Rows and labels of three classes: "curved" (nested arcs) or "bimodal" (two lumps each)."""
    rng = np.random.default_rng(seed)
    labels = rng.choice(3, size=rows, p=[0.45, 0.35, 0.2])
    blocks = []
    for bins in BLOCKS:
        if shape == "curved":
            along = rng.uniform(-1, 1, rows)
            points = 0.2 * rng.normal(size=(rows, bins - 1))
            points[:, 0] += 1.3 * along
            points[:, 1] += 1.2 * along**2 + 0.8 * labels - 1.2
        else:
            points = 0.25 * rng.normal(size=(rows, bins - 1))
            points[:, 0] += 0.9 * rng.choice([-1, 1], size=rows)
            points[:, 1] += 0.8 * labels - 0.8
        blocks.append(softmax(points @ helmert(bins), axis=1))
    return np.hstack(blocks), labels
