"""Time kernel mixtures beside `mixtools::mvnpEM`, on one thread, in CPU seconds.

    python benchmarks/kernels.py [JOB ...] [--rscript PATH]     # R with mixtools, for `peer`

The jobs are peer, density, joint, large and command.
"""

import argparse
import resource
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from kernels_data import BLOCKS, log_ratios, simulate
from scipy.stats import gaussian_kde
from sklearn.metrics import adjusted_rand_score
from stickbreak.numerics import DirichletKernelDensity, DirichletMixture, KernelMixture
from threadpoolctl import threadpool_limits

R_PROGRAM = """
x <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e6), ncol = 5, byrow = TRUE)
set.seed(1)
time <- system.time(fit <- mixtools::mvnpEM(x, 3, c(1, 1, 2, 2, 2), verb = FALSE))
cat(sum(time[1:2]), max.col(fit$posteriors))
"""


def timed(job):
    start = time.process_time()
    result = job()
    return time.process_time() - start, result


def fit(X, labels, **settings):
    """Seconds to fit and label the rows, the adjusted Rand index, and the model."""
    model = KernelMixture(3, blocks=BLOCKS, random_state=0, **settings)
    seconds, found = timed(lambda: model.fit_predict(X))
    return seconds, adjusted_rand_score(labels, found), model


def peer(options):
    for rows in (1000, 4000):
        X, labels = simulate(rows, options.shape, options.seed)
        ours, index, model = fit(X, labels)
        extra, stability = timed(lambda model=model: model.stability_)
        parametric = DirichletMixture(3, blocks=BLOCKS, random_state=0).fit_predict(X)
        print(
            f"n={rows}: ours {ours:.2f} s, ARI {index:.3f}; stability {stability:.2f} in "
            f"{extra:.1f} s more; Dirichlet ARI {adjusted_rand_score(labels, parametric):.3f}"
        )
        if options.rscript:
            with tempfile.NamedTemporaryFile() as data:
                log_ratios(X).tofile(data.name)
                output = subprocess.check_output([options.rscript, "-e", R_PROGRAM, data.name])
            theirs, *found = map(float, output.split())
            index = adjusted_rand_score(labels, np.array(found, int))
            print(f"  mvnpEM {theirs:.1f} s, ARI {index:.3f}: {theirs / ours:.0f}x")


def density(options):
    """SciPy takes its bandwidth from a rule; ours is cross-validated."""
    for rows in (1000, 10_000, 50_000):
        X, new = (simulate(n, options.shape, options.seed + n)[0][:, 3:] for n in (rows, 10_001))
        fitting, model = timed(lambda X=X: DirichletKernelDensity().fit(X))
        scoring, _ = timed(lambda model=model, new=new: model.score_samples(new))
        rival = gaussian_kde(log_ratios(X, [4]).T)
        theirs, _ = timed(lambda rival=rival, new=new: rival.pdf(log_ratios(new, [4]).T))
        print(f"n={rows}: fit {fitting:.2f} s, score {scoring:.3f} s, gaussian_kde {theirs:.2f} s")


def joint(options):
    X, labels = simulate(1000, options.shape, options.seed)
    for method in (2, 3):
        fit(X[:60], labels[:60], method=method)  # Loads the compiled code.
        seconds, index, _ = fit(X, labels, method=method)
        print(f"method {method}, n=1000: {seconds:.1f} s, ARI {index:.3f}")


def large(options):
    seconds, index, model = fit(*simulate(50_000, options.shape, options.seed))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(
        f"n=50,000: {seconds:.0f} s, {model.n_iter_} sweeps, ARI {index:.3f}, peak {peak:.2f} GiB"
    )


def command(options):
    with tempfile.TemporaryDirectory() as folder:
        table = Path(folder, "table.csv")
        X, _ = simulate(1000, options.shape, options.seed)
        np.savetxt(table, X, "%.6g", ",", header="a_1,a_2,a_3,b_1,b_2,b_3,b_4", comments="")
        for arguments in (["-k", "3", "--resamples", "0"], ["-k", "3"], []):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            line = [sys.executable, "-m", "stickbreak.cli", "fit", table, "--model", "kernel"]
            subprocess.run([*line, *arguments], check=True, capture_output=True)
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"fit --model kernel {' '.join(arguments)}: {seconds:.1f} s")


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (peer, density, joint, large, command)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", default=list(jobs))
    parser.add_argument("--rscript", default=shutil.which("Rscript"))
    parser.add_argument("--shape", default="curved", choices=["curved", "bimodal"])
    parser.add_argument("--seed", default=1, type=int)
    options = parser.parse_args()
    fit(*simulate(100, "curved", 0))  # Loads the compiled code.
    for name in options.jobs:
        print(f"== {name}", flush=True)
        with threadpool_limits(1):
            jobs[name](options)
