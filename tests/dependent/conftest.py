import numpy as np
import pytest
from stickbreak.numerics import CopulaDirichlet
from threadpoolctl import threadpool_limits


@pytest.fixture(autouse=True, scope="module")
def one_thread():
    with threadpool_limits(1):
        yield


@pytest.fixture(scope="session")
def copula():
    """A law from its alphas and its nonzero correlations, as (bin, bin, value)."""

    def law(alphas, entries, **settings):
        sigma = np.eye(sum(map(len, alphas)))
        for i, j, value in entries:
            sigma[i, j] = sigma[j, i] = value
        return CopulaDirichlet(alphas, sigma, **settings)

    return law


@pytest.fixture(scope="session")
def law(copula):
    return copula([[2, 3, 5], [1, 2, 4, 3]], [(0, 3, 0.6), (1, 4, -0.5), (2, 5, 0.3)])
