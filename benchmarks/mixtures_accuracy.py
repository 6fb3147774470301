"""Measure bias under rounding and, given the olive oil table, agreement with its regions.

python benchmarks/mixtures_accuracy.py [olive_oil.csv]
"""

import sys

import numpy as np
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score
from sklearn.mixture import GaussianMixture
from stickbreak.files import read_table
from stickbreak.numerics import Dirichlet, DirichletMixture

ALPHAS = [
    [0.2, 0.3, 0.5, 1, 2, 3, 4, 4],
    [0.5, 1, 1.5, 20, 60, 80, 70, 70],
    [0.3, 5, 5],
    [0.5] * 20,
    [2.0] * 100,
]


def rounding_bias():
    for alpha in map(np.array, ALPHAS):
        X = Dirichlet(alpha).sample(100_000, rng=0).round(2)
        errors = Dirichlet.fit(X).alpha / alpha - 1
        print(
            f"{len(alpha)} bins, sum {alpha.sum():g}, {np.mean(X == 0):.0%} zeros: "
            f"worst error {errors[np.abs(errors).argmax()]:+.1%}"
        )


def olive_oil(path):
    table = read_table(path)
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
            print(f"{label} (K={k}), {name}: adjusted Rand index {np.mean(scores):.2f}")


if __name__ == "__main__":
    rounding_bias()
    if len(sys.argv) > 1:
        olive_oil(sys.argv[1])
