"""Time Dirichlet fits beside their peers, on one thread, in CPU seconds.

    pip install nongaussian-mixtures        # and R with Rfast, for the `mle` job
    python benchmarks/mixtures.py [JOB ...] [--rscript PATH]

The jobs are mle, iteration, convergence, wide, large and command.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from stickbreak.numerics import Dirichlet, DirichletMixture
from threadpoolctl import threadpool_limits

R_PROGRAM = """
x <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e6), ncol = 10, byrow = TRUE)
fit <- Rfast::diri.nr2(x)
times <- replicate(5, sum(system.time(for (i in 1:20) Rfast::diri.nr2(x))[1:2]) / 20)
cat(min(times), fit$loglik)
"""


def timed(job, repeats=1):
    best = np.inf
    for _ in range(repeats):
        start = time.process_time()
        result = job()
        best = min(best, time.process_time() - start)
    return best, result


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


def mle(options):
    X = simulate(100_000, 10, 1, spread=0.5, seed=1)
    ours, fit = timed(lambda: Dirichlet.fit(X), 30)
    logs, _ = timed(lambda: np.log(X).mean(axis=0), 30)
    print(f"np.log(X).mean(0) {1e3 * logs:.2f} ms")
    print(f"ours {1e3 * ours:.2f} ms ({fit.log_likelihood:.1f})")
    if options.rscript:
        with tempfile.NamedTemporaryFile() as data:
            X.tofile(data.name)
            output = subprocess.check_output([options.rscript, "-e", R_PROGRAM, data.name])
        seconds, likelihood = map(float, output.split())
        print(f"Rfast::diri.nr2 {1e3 * seconds:.2f} ms ({likelihood}): {seconds / ours:.1f}x")


def iteration(options):
    """The cost of one more sweep, from two runs of different length."""
    X = simulate(100_000, 10, 5, spread=0.15, seed=2)

    def per_sweep(make, short, long):
        (a, first), (b, second) = (timed(lambda n=n: make(n).fit(X), 3) for n in (short, long))
        return (b - a) / (second.n_iter_ - first.n_iter_)

    ours = per_sweep(
        lambda n: DirichletMixture(5, n_init=1, tol=0, max_iter=n, random_state=0), 60, 160
    )
    theirs = per_sweep(lambda n: peer(5, tol=0, max_iter=n), 2, 22)
    print(f"ours {1e3 * ours:.2f} ms, peer {1e3 * theirs:.1f} ms: {theirs / ours:.1f}x")


def convergence(options):
    """One start each; the peer stops once an iteration gains less than 0.001 nat in all."""
    for spread, seed in [(0.3, 3), (0.2, 4)]:
        X = simulate(100_000, 10, 5, spread=spread, seed=seed)
        theirs, rival = timed(lambda X=X: peer(5, tol=1e-8, max_iter=5000).fit(X))
        one, single = timed(lambda X=X: DirichletMixture(5, n_init=1, random_state=0).fit(X))
        usual, default = timed(lambda X=X: DirichletMixture(5, random_state=0).fit(X))
        thorough = DirichletMixture(5, n_init=30, tol=1e-7, random_state=1).fit(X)
        reached = [len(X) * m.score(X) for m in (rival, single, default, peer(5).fit(X), thorough)]
        gaps = max(reached) - np.array(reached)
        print(
            f"spread {spread}: peer {theirs:.1f} s ({gaps[0]:.3f} nat short), one start "
            f"{one:.2f} s ({gaps[1]:.3f}): {theirs / one:.0f}x; our default {usual:.2f} s "
            f"({gaps[2]:.3f}); the peer's default is {gaps[3]:.0f} short"
        )


def wide(options):
    X = simulate(200, 100, 20, spread=0.3, seed=5)
    for name, model in [
        ("peer, one start", peer(20, tol=1e-8)),
        ("ours, one start", DirichletMixture(20, n_init=1, random_state=0)),
        ("ours, default", DirichletMixture(20, random_state=0)),
    ]:
        seconds, _ = timed(lambda model=model: model.fit(X), 2)
        smallest = np.bincount(model.predict(X), minlength=20).min()
        print(f"{name}: {seconds:.3f} s, {len(X) * model.score(X):.1f}, smallest class {smallest}")


def large(options):
    for rows in (10**6, 10**7):
        X = simulate(rows, 10, 5, spread=0.5, seed=6)
        tracemalloc.start()
        seconds, model = timed(lambda X=X: DirichletMixture(5, random_state=0).fit(X))
        peak = 1 + tracemalloc.get_traced_memory()[1] / X.nbytes
        tracemalloc.stop()
        print(f"n={rows:.0e}: {seconds:.1f} s, {model.n_iter_} sweeps, peak {peak:.2f}x the data")
    resident = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    print(f"largest resident size of the process: {resident / X.nbytes:.2f}x the data")


def command(options):
    example = Path(__file__).parents[1] / "examples" / "age_bands_1970_2020.csv"
    with tempfile.TemporaryDirectory() as folder:
        big = Path(folder, "big.csv")
        X = simulate(100_000, 10, 5, spread=0.5, seed=7)
        np.savetxt(big, X, "%.6g", ",", header=",".join("abcdefghij"), comments="")
        for arguments in [
            ["--help"],
            [example, "-k", "4"],
            [example],
            [example, "-k", "4", "--out", folder],
            [big, "-k", "5"],
            [big],
        ]:
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            line = [sys.executable, "-m", "stickbreak.cli", "fit", *arguments]
            subprocess.run(line, check=True, capture_output=True)
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"fit {' '.join(Path(a).name for a in arguments[:4])}: {seconds:.1f} s")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (mle, iteration, convergence, wide, large, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    options = parser.parse_args()
    warnings.filterwarnings("ignore", "the fit had not converged")
    DirichletMixture(2).fit(simulate(100, 3, 2, spread=1, seed=0))  # Loads the compiled code.
    for name in options.jobs:
        print(f"== {name}", flush=True)
        with threadpool_limits(1):
            jobs[name](options)
