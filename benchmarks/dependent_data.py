"""The simulated tables of the benchmarks of the dependent models."""

import numpy as np
from stickbreak.numerics import CopulaDirichlet

SIZES = (3, 4)


def correlation(sizes, entries):
    sigma = np.eye(sum(sizes))
    for i, j, value in entries:
        sigma[i, j] = sigma[j, i] = value
    return sigma


FIRST = correlation(SIZES, [(0, 3, 0.6), (0, 6, 0.2), (1, 4, -0.5), (2, 3, -0.1), (2, 5, 0.3)])
SECOND = correlation(SIZES, [(0, 4, -0.4), (1, 3, 0.5), (2, 6, 0.6), (2, 5, -0.2)])
CLASSES = [
    CopulaDirichlet([[2, 3, 5], [1, 2, 4, 3]], FIRST),
    CopulaDirichlet([[6, 2, 2], [4, 3, 1, 2]], SECOND),
]


def draw(laws, size, rng):
    """Rows from one class, or from two in the proportions 60% and 40%."""
    counts = rng.multinomial(size, [0.6, 0.4]) if len(laws) == 2 else [size]
    return np.vstack([law.sample(count, rng) for law, count in zip(laws, counts, strict=True)])
