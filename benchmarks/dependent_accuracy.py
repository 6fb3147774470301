"""Accuracy of the shared-gamma and copula mixtures.

python benchmarks/dependent_accuracy.py recovery|classes|shrinkage|zeros|patterns|prediction
"""

import sys
from pathlib import Path

import numpy as np
from dependent_data import CLASSES, FIRST, SIZES, correlation, draw
from stickbreak.files import read_table
from stickbreak.numerics import (
    CopulaDirichlet,
    CopulaMixture,
    DirichletMixture,
    SharedGammaDirichlet,
    SharedGammaMixture,
)

REPLICATES = [np.random.default_rng(seed) for seed in range(10)]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def errors(fitted, law):
    """Relative errors of alpha, and errors of the identified correlations if there are any."""
    relative = np.concatenate(fitted.alphas) / np.concatenate(law.alphas) - 1
    if isinstance(law, SharedGammaDirichlet):
        return relative, 0
    return relative, (fitted.identified_correlation - law.identified_correlation)[:3, 3:]


def recovery():
    for classes in (1, 2):
        tables = [draw(CLASSES[:classes], 2000, rng) for rng in REPLICATES]
        best = np.zeros(len(tables))
        for algorithm in CopulaMixture.algorithms:
            settings = {"blocks": SIZES, "algorithm": algorithm, "n_init": 1, "random_state": 0}
            fits = [CopulaMixture(classes, **settings).fit(X) for X in tables]
            pairs = [pair for fit in fits for pair in zip(fit.components_, CLASSES, strict=False)]
            alphas, correlations = zip(*(errors(*pair) for pair in pairs), strict=True)
            spread = np.vstack([fit.correlation_standard_errors_[:, :3, 3:] for fit in fits])
            covered = np.mean(np.abs(correlations) < 2 * spread)
            reached = np.array([fit.log_likelihood_ for fit in fits]) / 2000
            best = np.maximum(best, reached)
            print(
                f"K={classes} {algorithm}: RMSE of alpha {rms(alphas):.1%}, of correlations "
                f"{rms(correlations):.3f}; within two standard errors {covered:.0%}; "
                f"at most {np.max(best - reached):.4f} nat a row short"
            )


def classes():
    for count in (1, 2):
        model = CopulaMixture(range(1, 4), blocks=SIZES, random_state=0)
        found = [model.fit(draw(CLASSES[:count], 2000, rng)).n_components_ for rng in REPLICATES]
        print(f"true K={count}: chose {found}")


def shrinkage():
    wide = [np.linspace(1, 6, 20), np.linspace(5, 2, 20)]
    cases = {
        "3 and 4 bins, independent": (CLASSES[0].alphas, 2000, []),
        "20 bins, independent": (wide, 200, []),
        "20 bins, 0.8 and 0.6": (wide, 200, [(3, 25, 0.8), (9, 31, 0.6)]),
        "20 bins, twenty of 0.35": (wide, 200, [(i, 20 + i, 0.35) for i in range(20)]),
    }
    for name, (alphas, size, entries) in cases.items():
        sizes = [len(alpha) for alpha in alphas]
        law, gains, found = CopulaDirichlet(alphas, correlation(sizes, entries)), [], []
        for rng in REPLICATES[:5]:
            X, new = law.sample(size, rng), law.sample(5000, rng)
            model = CopulaMixture([1, 2], blocks=sizes, random_state=0).fit(X)
            gains.append(model.score(new) - DirichletMixture(1, blocks=sizes).fit(X).score(new))
            found.append(model.n_components_)
        print(f"{name}: held-out gain {np.mean(gains):.4f}, least {min(gains):.4f}; K {found}")


def zeros():
    alphas = [[0.3, 1, 3], [0.2, 0.5, 2, 4]]
    pattern = [[0, 1, 2], [0, 3, 4, 5]]
    cases = [
        (CopulaDirichlet(alphas, FIRST), {}),
        (SharedGammaDirichlet([*alphas[0], *alphas[1][1:]], pattern), {"pattern": pattern}),
    ]
    for law, settings in cases:
        exact = law.sample(40_000, 0)
        X = exact.round(2)
        filled = np.where(X > 0, X, 0.65 * 0.005)
        for name, table in {"no rounding": exact, "censored": X, "replaced": filled}.items():
            relative, gaps = errors(law.fit(table, blocks=SIZES, **settings), law)
            print(
                f"{type(law).__name__}, {np.mean(X == 0):.0%} zeros, {name}: worst alpha "
                f"{np.abs(relative).max():.1%}, worst correlation {np.abs(gaps).max():.3f}"
            )


def patterns():
    linked = [[0, 1, 2], [2, 3, 4], [5, 4], [6, 7, 8]]
    apart = [[0, 1, 2], [3, 4, 5], [6, 7], [8, 9, 10]]
    for pattern in (linked, apart):
        for count, size in ((1, 100), (2, 500)):
            right = 0
            for rng in REPLICATES:
                shapes = rng.uniform(0.5, 8, (count, np.max(pattern[-1]) + 1))
                X = draw([SharedGammaDirichlet(alpha, pattern) for alpha in shapes], size, rng)
                model = SharedGammaMixture(range(1, 4), blocks=[3, 3, 2, 3], random_state=0).fit(X)
                found = np.concatenate(model.pattern_)
                true = np.concatenate(pattern)
                same = np.array_equal(found[:, None] == found, true[:, None] == true)
                right += same and model.n_components_ == count
            print(f"{pattern}, K={count}, n={size}: pattern and K right in {right} of 10")


def prediction():
    table = read_table(Path(__file__).parents[1] / "examples/age_bands_1970_2020.csv")
    counts = table.filter(like="y2020").to_numpy(float)
    shares, folds = counts / counts.sum(axis=1, keepdims=True), np.arange(len(table)) % 5
    for kind, count in ((DirichletMixture, 8), (CopulaMixture, 5)):
        found = np.empty((*shares.shape, 3))
        for fold in range(5):
            model = kind(count, blocks=["y1970_*", "y2020_*"], random_state=0)
            rows = model.fit(table[folds != fold]).predict_blocks(table[folds == fold], "y2020")
            found[folds == fold] = rows.to_numpy().reshape(len(rows), -1, 3)
        mean, low, high = np.moveaxis(found, 2, 0)
        print(
            f"{kind.__name__}, K={count}: RMSE {rms(mean - shares):.4f}; 90% intervals cover "
            f"{np.mean((low < shares) & (shares < high)):.0%}, mean width {np.mean(high - low):.4f}"
        )
    print(f"the mean of all countries: RMSE {rms(shares - shares.mean(axis=0)):.4f}")


if __name__ == "__main__":
    studies = [recovery, classes, shrinkage, zeros, patterns, prediction]
    for study in studies:
        if study.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            study()
