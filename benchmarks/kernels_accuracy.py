"""Held-out log-likelihood of kernel and parametric models on real tables, in nats a row.

    python benchmarks/kernels_accuracy.py FOLDER [TABLE ...]

FOLDER holds the CSV files named in TABLES. Rows with a zero or a missing block are dropped, so
that every model is a density on one scale. Each is tuned on two thirds of up to 900 rows, and
scored on the rest, three times over. Mixtures choose K from 1 to 4.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from kernels_data import log_ratios
from scipy.stats import gaussian_kde
from sklearn.model_selection import KFold
from stickbreak import numerics
from threadpoolctl import threadpool_limits

TABLES = {
    "ducklings": ["albumin|globulin"],
    "arctic_lake": ["sand|silt|clay"],
    "olive_oil": ["ic$"],
    "us_counties": ["vote16_", "race_", "edu_"],
    "age_bands_1970_2020": ["y1970_", "y2020_"],
    "age_pyramids_2020": ["^male_", "^female_"],
}


class GaussianKernel:
    """On isometric log-ratios, with a cross-validated multiple of their covariance."""

    def __init__(self, blocks):
        self.blocks = blocks

    def fit(self, X):
        points = log_ratios(X, self.blocks).T

        def held_out(factor):
            folds = KFold(5, shuffle=True, random_state=0).split(X)
            return sum(
                gaussian_kde(points[:, a], factor).logpdf(points[:, b]).sum() for a, b in folds
            )

        self.estimate = gaussian_kde(points, max(np.geomspace(0.1, 3, 25), key=held_out))
        return self

    def score_samples(self, X):
        jacobian = -np.log(X).sum(axis=1) - np.log(self.blocks).sum() / 2
        return self.estimate.logpdf(log_ratios(X, self.blocks).T) + jacobian


def models(blocks):
    settings = {"n_components": range(1, 5), "blocks": blocks, "random_state": 0}
    yield "Dirichlet mixture", numerics.DirichletMixture(**settings)
    yield "Gaussian kernel", GaussianKernel(blocks)
    yield "kernel density", numerics.DirichletKernelDensity(blocks=blocks)
    yield "kernel mixture", numerics.KernelMixture(**settings)
    if len(blocks) > 1:
        yield "shared-gamma mixture", numerics.SharedGammaMixture(**settings)
        yield "copula mixture", numerics.CopulaMixture(**settings)
        for method in (2, 3):
            yield f"method {method}", numerics.DirichletKernelDensity(blocks=blocks, method=method)


def compare(path, patterns):
    parts = [pd.read_csv(path).filter(regex=pattern).to_numpy(float) for pattern in patterns]
    kept = np.all(np.hstack(parts) > 0, axis=1)
    X = np.hstack([part[kept] / part[kept].sum(axis=1, keepdims=True) for part in parts])
    X = np.random.default_rng(0).permutation(X)[:900]
    figures = {"rows": len(X)}
    for name, model in models([part.shape[1] for part in parts]):
        total = sum(model.fit(X[a]).score_samples(X[b]).sum() for a, b in KFold(3).split(X))
        figures[name] = total / len(X)
    return figures


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "the fit had not converged")
    with threadpool_limits(1):
        for table in sys.argv[2:] or TABLES:
            for name, value in compare(Path(sys.argv[1], f"{table}.csv"), TABLES[table]).items():
                print(f"{table}, {name}: {value:.5g}", flush=True)
