"""Bias under rounding, agreement between seeds, and agreement with the regions of olive oils.

python benchmarks/mixtures_accuracy.py [rounding_bias] [seeds] [olive_oil --olives olive_oil.csv]
"""

import numpy as np
from example_files import AGES
from mixtures import simulate
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from stickbreak.files import read_table
from stickbreak.numerics import Dirichlet, DirichletMixture
from timing import main

ALPHAS = [
    [0.2, 0.3, 0.5, 1, 2, 3, 4, 4],
    [0.5, 1, 1.5, 20, 60, 80, 70, 70],
    [0.3, 5, 5],
    [0.5] * 20,
    [2.0] * 100,
]


def rounding_bias():
    figures = {}
    for alpha in map(np.array, ALPHAS):
        X = Dirichlet(alpha).sample(100_000, rng=0).round(2)
        errors = Dirichlet.fit(X).alpha / alpha - 1
        name = f"{len(alpha)} bins, sum {alpha.sum():g}, {np.mean(X == 0):.0%} zeros, worst error"
        figures[name] = errors[np.abs(errors).argmax()]
    return figures


def seeds():
    """How far the fits from 16 seeds fall short of the best of them."""
    ages, figures = read_table(AGES), {}
    cases = {
        "ages, K=7": (ages, ["y1970_*", "y2020_*"], 7),
        "ages, K=12": (ages, ["y1970_*", "y2020_*"], 12),
        "n=200, 100 bins, K=20": (simulate(200, 100, 20, spread=0.3, seed=5), None, 20),
    }
    for name, (X, blocks, classes) in cases.items():
        models = (DirichletMixture(classes, blocks=blocks, random_state=s) for s in range(100, 116))
        reached = np.array([model.fit(X).log_likelihood_ for model in models])
        gaps = reached.max() - reached
        figures |= {f"{name}, best": reached.max(), f"{name}, seeds at it": np.sum(gaps < 0.1)}
        figures |= {f"{name}, mean gap": gaps.mean(), f"{name}, worst gap": gaps.max()}
    return figures


def olive_oil(olives):
    if not olives:
        return {}
    table, figures = read_table(olives), {}
    X = table.select_dtypes("number").to_numpy()
    shares = X / X.sum(axis=1, keepdims=True)
    logs = np.log(np.where(shares > 0, shares, 0.65 * 5e-5))
    centred = logs - logs.mean(axis=1, keepdims=True)
    ratios = centred @ np.linalg.svd(centred, full_matrices=False)[2][:-1].T
    for label in ("region", "area"):
        k = table[label].nunique()
        methods = {
            "Dirichlet mixture": (lambda s, k=k: DirichletMixture(k, random_state=s), X),
            "k-means, shares": (lambda s, k=k: KMeans(k, n_init=10, random_state=s), shares),
            "k-means, log-ratios": (lambda s, k=k: KMeans(k, n_init=10, random_state=s), ratios),
            "Gaussian mixture, log-ratios": (
                lambda s, k=k: GaussianMixture(k, n_init=10, random_state=s),
                ratios,
            ),
        }
        for name, (make, data) in methods.items():
            scores = [
                adjusted_rand_score(table[label], make(s).fit_predict(data)) for s in range(5)
            ]
            figures[f"{label} (K={k}), {name}, adjusted Rand index"] = np.mean(scores)
    return figures


if __name__ == "__main__":
    main(__doc__, (rounding_bias, seeds, olive_oil), olives=None)
