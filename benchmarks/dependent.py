"""Time the copula model beside a plain NumPy implementation, on one thread, in CPU seconds.

    python benchmarks/dependent.py [density] [fit] [rows] [blocks] [--baseline copula_baseline.py]

The baseline has `logpdf`, by plain simulation, and `mcem`. Without it only stickbreak is timed.
"""

import argparse
import runpy
import time

import numpy as np
from dependent_data import CLASSES, SIZES, correlation, draw
from mixtures import timed
from stickbreak.numerics import CopulaDirichlet, CopulaMixture, DirichletMixture
from threadpoolctl import threadpool_limits

BASELINE_SECONDS = 25


def density(baseline):
    law = CLASSES[0]
    X = law.sample(20_000, rng=0)
    ours = timed(lambda: law.logpdf(X), 5)[0] / len(X)
    print(f"density: {1e6 * ours:.2f} µs a row")
    if baseline:
        arguments = (
            np.hstack(law.alphas),
            law.correlation,
            SIZES,
            10_000,
            np.random.default_rng(0),
        )
        theirs = timed(lambda: baseline["logpdf"](X[:60], *arguments), 3)[0] / 60
        print(f"  baseline {1e6 * theirs:.0f} µs, {theirs / ours:.0f} times as long")


def run_baseline(baseline, X, classes):
    """The time at which it is at its likeliest, and that likelihood. It starts from model 1."""
    start = DirichletMixture(classes, blocks=SIZES, random_state=0).fit(X).predict_proba(X)
    states, began = [], time.process_time()

    def record(weights, parameters):
        states.append((time.process_time() - began, weights, parameters))
        return states[-1][0] > BASELINE_SECONDS

    baseline["mcem"](X, SIZES, start, np.random.default_rng(0), draws=20, callback=record)

    def log_likelihood(weights, parameters):
        laws = [CopulaDirichlet(np.split(alpha, SIZES[:1]), sigma) for alpha, sigma in parameters]
        return np.log(weights @ np.exp([law.logpdf(X) for law in laws])).sum()

    return max(((seconds, log_likelihood(*rest)) for seconds, *rest in states), key=lambda s: s[1])


def fit(baseline):
    for classes in (1, 2):
        X = draw(CLASSES[:classes], 2000, np.random.default_rng(1))
        theirs, target = run_baseline(baseline, X, classes) if baseline else (np.nan, np.nan)
        print(f"K={classes}" + f": baseline {theirs:.1f} s to {target:.1f}" * bool(baseline))
        variants = {
            "one start, to within 3 nats": {"n_init": 1, "tol": 3},
            "one start": {"n_init": 1},
            "default": {},
            "MCEM": {"algorithm": "mcem"},
        }
        for name, settings in variants.items():
            model = CopulaMixture(classes, blocks=SIZES, random_state=0, **settings)
            seconds = timed(lambda: model.fit(X), 1 if name == "MCEM" else 3)[0]  # noqa: B023
            reached, ratio = model.log_likelihood_, f" ({theirs / seconds:.0f}x)" * bool(baseline)
            print(f"  {name}: {seconds:.2f} s to {reached:.1f}{ratio}")


def rows(_):
    for size in (1000, 10_000, 100_000):
        X = draw(CLASSES, size, np.random.default_rng(0))
        model = CopulaMixture(2, blocks=SIZES, random_state=0)
        print(f"n={size}, K=2: {timed(lambda: model.fit(X))[0]:.2f} s")  # noqa: B023


def blocks(_):
    for count in (2, 4, 6, 8, 10):
        chain = [(3 * j + 1, 3 * j + 3, 0.5) for j in range(count - 1)]
        law = CopulaDirichlet([[2, 3, 5]] * count, correlation([3] * count, chain))
        X, model = law.sample(2000, rng=0), CopulaMixture(1, blocks=[3] * count)
        fitting, scoring = timed(lambda: model.fit(X))[0], timed(lambda: law.logpdf(X))[0]  # noqa: B023
        print(f"{count} blocks: fit {fitting:.2f} s, density {500 * scoring:.0f} µs a row")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (density, fit, rows, blocks)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--baseline")
    options = parser.parse_args()
    with threadpool_limits(1):
        CopulaMixture(1, blocks=SIZES).fit(CLASSES[0].sample(100, rng=0))  # Loads compiled code.
        for name in options.jobs:
            jobs[name](options.baseline and runpy.run_path(options.baseline))
