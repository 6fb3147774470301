"""Time the copula model beside a plain NumPy implementation, on one thread, in CPU seconds.

    python benchmarks/dependent.py [density] [fit] [rows] [blocks] [--baseline copula_baseline.py]

The baseline has `logpdf`, by plain simulation, and `mcem`. Without it only stickbreak is timed.
"""

import runpy
import time

import numpy as np
from dependent_data import CLASSES, SIZES, correlation, draw
from stickbreak.numerics import CopulaDirichlet, CopulaMixture, DirichletMixture
from timing import main, timed

BASELINE_SECONDS = 25


def warm_up():
    CopulaMixture(1, blocks=SIZES).fit(CLASSES[0].sample(100, rng=0))


def density(baseline=None):
    law = CLASSES[0]
    X = law.sample(20_000, rng=0)
    figures = {"seconds a row": timed(law.logpdf, X, repeats=5)[0] / len(X)}
    if baseline:
        logpdf, rng = runpy.run_path(baseline)["logpdf"], np.random.default_rng(0)
        arguments = (X[:60], np.hstack(law.alphas), law.correlation, SIZES, 10_000, rng)
        figures["peer seconds a row"] = timed(logpdf, *arguments, repeats=3)[0] / 60
    return figures


def run_baseline(baseline, X, classes):
    """The time at which it is at its likeliest, and that likelihood. It starts from model 1."""
    start = DirichletMixture(classes, blocks=SIZES, random_state=0).fit(X).predict_proba(X)
    states, began = [], time.process_time()

    def record(weights, parameters):
        states.append((time.process_time() - began, weights, parameters))
        return states[-1][0] > BASELINE_SECONDS

    runpy.run_path(baseline)["mcem"](
        X, SIZES, start, np.random.default_rng(0), draws=20, callback=record
    )

    def log_likelihood(weights, parameters):
        laws = [CopulaDirichlet(np.split(alpha, SIZES[:1]), sigma) for alpha, sigma in parameters]
        return np.log(weights @ np.exp([law.logpdf(X) for law in laws])).sum()

    return max(((seconds, log_likelihood(*rest)) for seconds, *rest in states), key=lambda s: s[1])


def fit(baseline=None):
    variants = {"one start": {"n_init": 1}, "default": {}, "MCEM": {"algorithm": "mcem"}}
    found = {}
    for classes in (1, 2):
        X = draw(CLASSES[:classes], 2000, np.random.default_rng(1))
        if baseline:
            found[f"K={classes} peer"] = run_baseline(baseline, X, classes)
        for name, settings in variants.items():
            model = CopulaMixture(classes, blocks=SIZES, random_state=0, **settings)
            seconds = timed(model.fit, X, repeats=1 if name == "MCEM" else 3)[0]
            found[f"K={classes} {name}"] = (seconds, model.log_likelihood_)
    return {
        f"{name} {figure}": value
        for name, pair in found.items()
        for figure, value in zip(("seconds", "log-likelihood"), pair, strict=True)
    }


def rows():
    model = CopulaMixture(2, blocks=SIZES, random_state=0)
    return {
        f"n={size} seconds": timed(model.fit, draw(CLASSES, size, np.random.default_rng(0)))[0]
        for size in (1000, 10_000, 100_000)
    }


def blocks():
    figures = {}
    for count in (2, 4, 6, 8, 10):
        chain = [(3 * j + 1, 3 * j + 3, 0.5) for j in range(count - 1)]
        law = CopulaDirichlet([[2, 3, 5]] * count, correlation([3] * count, chain))
        X, model = law.sample(2000, rng=0), CopulaMixture(1, blocks=[3] * count)
        figures[f"{count} blocks fit seconds"] = timed(model.fit, X)[0]
        figures[f"{count} blocks density seconds a row"] = timed(law.logpdf, X)[0] / len(X)
    return figures


if __name__ == "__main__":
    main(__doc__, (density, fit, rows, blocks), warm_up, baseline=None)
