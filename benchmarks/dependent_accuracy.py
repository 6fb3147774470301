"""Accuracy of the shared-gamma and copula mixtures.

python benchmarks/dependent_accuracy.py recovery|classes|shrinkage|zeros|patterns|prediction
"""

import numpy as np
from dependent_data import CLASSES, FIRST, SIZES, correlation, draw
from example_files import AGES
from stickbreak.files import read_table
from stickbreak.numerics import (
    CopulaDirichlet,
    CopulaMixture,
    DirichletMixture,
    SharedGammaDirichlet,
    SharedGammaMixture,
)
from timing import main


def replicates(count=10):
    return [np.random.default_rng(seed) for seed in range(count)]


def rms(values):
    return np.sqrt(np.mean(np.square(values)))


def errors(fitted, law):
    """Relative errors of alpha, and errors of the identified correlations if there are any."""
    relative = np.concatenate(fitted.alphas) / np.concatenate(law.alphas) - 1
    if isinstance(law, SharedGammaDirichlet):
        return relative, 0
    return relative, (fitted.identified_correlation - law.identified_correlation)[:3, 3:]


def recovery():
    figures = {}
    for classes in (1, 2):
        tables = [draw(CLASSES[:classes], 2000, rng) for rng in replicates()]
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
            name = f"K={classes} {algorithm}"
            figures[f"{name} relative RMSE of alpha"] = rms(alphas)
            figures[f"{name} RMSE of correlations"] = rms(correlations)
            figures[f"{name} within two standard errors"] = covered
            figures[f"{name} most nats a row short"] = np.max(best - reached)
    return figures


def classes():
    figures = {}
    for count in (1, 2):
        model = CopulaMixture(range(1, 4), blocks=SIZES, random_state=0)
        found = [model.fit(draw(CLASSES[:count], 2000, rng)).n_components_ for rng in replicates()]
        figures[f"true K={count}, right of 10"] = found.count(count)
    return figures


def shrinkage():
    figures = {}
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
        for rng in replicates(5):
            X, new = law.sample(size, rng), law.sample(5000, rng)
            model = CopulaMixture([1, 2], blocks=sizes, random_state=0).fit(X)
            gains.append(model.score(new) - DirichletMixture(1, blocks=sizes).fit(X).score(new))
            found.append(model.n_components_)
        figures[f"{name}, held-out gain"] = np.mean(gains)
        figures[f"{name}, largest K"] = max(found)
    return figures


def zeros():
    figures = {}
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
            case = f"{type(law).__name__}, {np.mean(X == 0):.0%} zeros, {name}"
            figures[f"{case}, worst alpha"] = np.abs(relative).max()
            figures[f"{case}, worst correlation"] = np.abs(gaps).max()
    return figures


def patterns():
    figures = {}
    linked = [[0, 1, 2], [2, 3, 4], [5, 4], [6, 7, 8]]
    apart = [[0, 1, 2], [3, 4, 5], [6, 7], [8, 9, 10]]
    for pattern in (linked, apart):
        for count, size in ((1, 100), (2, 500)):
            right = 0
            for rng in replicates():
                shapes = rng.uniform(0.5, 8, (count, np.max(pattern[-1]) + 1))
                X = draw([SharedGammaDirichlet(alpha, pattern) for alpha in shapes], size, rng)
                model = SharedGammaMixture(range(1, 4), blocks=[3, 3, 2, 3], random_state=0).fit(X)
                found = np.concatenate(model.pattern_)
                true = np.concatenate(pattern)
                same = np.array_equal(found[:, None] == found, true[:, None] == true)
                right += same and model.n_components_ == count
            figures[f"{pattern}, K={count}, n={size}, right of 10"] = right
    return figures


def prediction():
    table = read_table(AGES)
    counts = table.filter(like="y2020").to_numpy(float)
    shares, folds = counts / counts.sum(axis=1, keepdims=True), np.arange(len(table)) % 5
    figures = {"mean of all countries, RMSE": rms(shares - shares.mean(axis=0))}
    for kind, count in ((DirichletMixture, 8), (CopulaMixture, 5)):
        found = np.empty((2, *shares.shape, 3))
        for fold in range(5):
            model = kind(count, blocks=["y1970_*", "y2020_*"], random_state=0)
            model.fit(table[folds != fold])
            for own, calibrated in zip(found, (True, False), strict=True):
                rows = model.predict_blocks(table[folds == fold], "y2020", calibrated=calibrated)
                own[folds == fold] = rows.to_numpy().reshape(len(rows), -1, 3)
        for own, intervals in zip(found, ("calibrated", "uncalibrated"), strict=True):
            mean, low, high = np.moveaxis(own, 2, 0)
            name = f"{kind.__name__}, K={count}"
            figures[f"{name}, RMSE"] = rms(mean - shares)
            figures[f"{name}, {intervals} coverage"] = np.mean((low < shares) & (shares < high))
            figures[f"{name}, {intervals} width"] = np.mean(high - low)
    return figures


if __name__ == "__main__":
    main(__doc__, (recovery, classes, shrinkage, zeros, patterns, prediction))
