"""Comparing mixtures of different families by held-out likelihood."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from .estimator import MixtureEstimator

_TIE = 1e-3  # Nats a row.


def compare_models(
    models: Mapping[str, MixtureEstimator],
    X: Any,
    sample_weight: Any = None,
    *,
    random_state: Any = 0,
) -> pd.DataFrame:
    """Five-fold log-likelihood per row of fitted models, each refitted at its own K; best first.

    All get the same folds. `behind` is the gap to the best, and `standard_error` that of the gap.

    >>> from stickbreak.numerics import DirichletMixture, SharedGammaDirichlet, SharedGammaMixture
    >>> X = SharedGammaDirichlet([2, 3, 4], [[0, 1], [1, 2]]).sample(300, rng=0)
    >>> kinds = {"independent": DirichletMixture, "shared": SharedGammaMixture}
    >>> models = {name: kind(1, blocks=[2, 2]).fit(X) for name, kind in kinds.items()}
    >>> list(compare_models(models, X).index)
    ['shared', 'independent']
    """
    rows = [model.rows(X, sample_weight).merged() for model in models.values()]
    if len({own.layout for own in rows}) != 1:
        raise ValueError(
            "likelihoods compare only between models with the same blocks, counts and zeros"
        )
    seed, weights = int(np.random.default_rng(random_state).integers(2**63)), rows[0].weights
    densities = np.array(
        [model.held_out(rows[0], model.n_components_, seed) for model in models.values()]
    )
    means = densities @ weights / weights.sum()
    # A model that has reduced to one listed before it must not win by rounding error.
    order = np.argsort(_TIE * np.arange(len(means)) - means, kind="stable")
    gaps = densities[order[0]] - densities
    behind = gaps @ weights / weights.sum()
    table = {
        "n_components": [model.n_components_ for model in models.values()],
        "log_likelihood": [model.log_likelihood_ for model in models.values()],
        "heldout": means,
        "behind": behind,
        "standard_error": np.sqrt((gaps - behind[:, None]) ** 2 @ weights) / weights.sum(),
    }
    ranking = pd.DataFrame(table, index=pd.Index(list(models), name="model"))
    return ranking.iloc[order]
