"""Time Dirichlet fits beside their peers, on one thread, in CPU seconds.

    pip install nongaussian-mixtures        # and R with Rfast, for the `mle` job
    python benchmarks/mixtures.py [JOB ...] [--rscript PATH]

The jobs are mle, iteration, convergence, wide and large.
"""

import shutil
import tracemalloc

import numpy as np
from stickbreak.numerics import Dirichlet, DirichletMixture
from timing import main, run_r, timed

R_PROGRAM = """
x <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e6), ncol = 10, byrow = TRUE)
fit <- Rfast::diri.nr2(x)
times <- replicate(5, sum(system.time(for (i in 1:20) Rfast::diri.nr2(x))[1:2]) / 20)
cat(min(times), fit$loglik)
"""


def simulate(rows, bins, classes, *, spread, seed):
    """Classes whose log alphas differ by about `spread`: they overlap at 0.2, and hardly at 1."""
    rng = np.random.default_rng(seed)
    alphas = 4 * np.exp(spread * rng.normal(size=(classes, bins)))
    X = np.empty((rows, bins))
    for start in range(0, rows, 100_000):
        part = X[start : start + 100_000]
        part[:] = rng.standard_gamma(alphas[rng.integers(classes, size=len(part))])
        part /= part.sum(axis=1, keepdims=True)
    return X


def peer(classes, **settings):
    from nongaussian_mixtures import DirichletMixture as Peer

    return Peer(classes, random_state=0, **settings)


def warm_up():
    DirichletMixture(2).fit(simulate(100, 3, 2, spread=1, seed=0))


def mle(rscript=None):
    X = simulate(100_000, 10, 1, spread=0.5, seed=1)
    seconds, fit = timed(Dirichlet.fit, X, repeats=30)
    figures = {"seconds": seconds, "log-likelihood": fit.log_likelihood}
    figures["np.log(X).mean(0) seconds"] = timed(lambda: np.log(X).mean(axis=0), repeats=30)[0]
    if rscript:
        figures["peer seconds"], figures["peer log-likelihood"] = run_r(rscript, R_PROGRAM, X)
    return figures


def iteration():
    """The cost of one more sweep, from two runs of different length."""
    X = simulate(100_000, 10, 5, spread=0.15, seed=2)

    def per_sweep(make, *lengths):
        (a, first), (b, second) = (timed(make(n).fit, X, repeats=3) for n in lengths)
        return (b - a) / (second.n_iter_ - first.n_iter_)

    def ours(sweeps):
        return DirichletMixture(5, n_init=1, tol=0, max_iter=sweeps, random_state=0)

    return {
        "seconds": per_sweep(ours, 60, 160),
        "peer seconds": per_sweep(lambda sweeps: peer(5, tol=0, max_iter=sweeps), 2, 22),
    }


def race(X, models):
    """Each model's time, and how far its likelihood is from the best of them."""
    seconds = {name: timed(model.fit, X)[0] for name, model in models.items()}
    reached = {name: len(X) * model.score(X) for name, model in models.items()}
    gaps = {f"{name} nats short": max(reached.values()) - own for name, own in reached.items()}
    return {f"{name} seconds": own for name, own in seconds.items()} | gaps


def convergence(spread=0.3):
    """The peer's one start stops once an iteration gains less than 0.001 nat in all."""
    models = {
        "peer one start": peer(5, tol=1e-8, max_iter=5000),
        "peer default": peer(5),
        "one start": DirichletMixture(5, n_init=1, random_state=0),
        "default": DirichletMixture(5, random_state=0),
    }
    return race(simulate(100_000, 10, 5, spread=spread, seed=3), models)


def wide():
    X = simulate(200, 100, 20, spread=0.3, seed=5)
    models = {
        "peer one start": peer(20, tol=1e-8),
        "one start": DirichletMixture(20, n_init=1, random_state=0),
        "default": DirichletMixture(20, random_state=0),
    }
    return race(X, models) | {
        f"{name} smallest class": np.bincount(model.predict(X), minlength=20).min()
        for name, model in models.items()
    }


def large():
    figures = {}
    for rows in (10**6, 10**7):
        X = simulate(rows, 10, 5, spread=0.5, seed=6)
        tracemalloc.start()
        figures[f"n={rows} seconds"] = timed(DirichletMixture(5, random_state=0).fit, X)[0]
        figures[f"n={rows} peak over data"] = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
    return figures


if __name__ == "__main__":
    jobs = (mle, iteration, convergence, wide, large)
    main(__doc__, jobs, warm_up, rscript=shutil.which("Rscript"), spread=0.3)
