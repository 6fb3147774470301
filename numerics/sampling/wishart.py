"""Eigenvalues of Wishart matrices."""

import numpy as np

from .dirichlet import Floats


def sample_eigenvalues(
    freedom: float, dimension: int, size: int, rng: np.random.Generator
) -> Floats:
    """Increasing eigenvalues of Wishart(freedom, I), by Bartlett's decomposition.

    SciPy's sampler multiplies its draws one by one, which is many times slower.
    """
    factor = np.tril(rng.normal(size=(size, dimension, dimension)), -1)
    diagonal = np.arange(dimension)
    factor[:, diagonal, diagonal] = np.sqrt(rng.chisquare(freedom - diagonal, (size, dimension)))
    # Singular values keep the least eigenvalue accurate when the matrix is nearly singular.
    return np.square(np.linalg.svd(factor, compute_uv=False)[:, ::-1], dtype=np.float64)
