"""Time kernel mixtures beside `mixtools::mvnpEM`, on one thread, in CPU seconds.

    python benchmarks/kernels.py [JOB ...] [--rscript PATH]     # R with mixtools, for `peer`

The jobs are peer, density, joint and large.
"""

import resource
import shutil

import numpy as np
from kernels_data import BLOCKS, log_ratios, simulate
from scipy.stats import gaussian_kde
from sklearn.metrics import adjusted_rand_score
from stickbreak.numerics import DirichletKernelDensity, DirichletMixture, KernelMixture
from timing import main, run_r, timed

R_PROGRAM = """
x <- matrix(readBin(commandArgs(TRUE)[1], "double", 1e6), ncol = 5, byrow = TRUE)
set.seed(1)
time <- system.time(fit <- mixtools::mvnpEM(x, 3, c(1, 1, 2, 2, 2), verb = FALSE))
cat(sum(time[1:2]), max.col(fit$posteriors))
"""


def fit(X, labels, **settings):
    """Seconds to fit and label the rows, the adjusted Rand index, and the model."""
    model = KernelMixture(3, blocks=BLOCKS, random_state=0, **settings)
    seconds, found = timed(model.fit_predict, X)
    return seconds, adjusted_rand_score(labels, found), model


def warm_up():
    fit(*simulate(100, "curved", 0))


def peer(rscript=None, shape="curved", seed=1, rows=1000):
    X, labels = simulate(rows, shape, seed)
    seconds, index, model = fit(X, labels)
    parametric = DirichletMixture(3, blocks=BLOCKS, random_state=0).fit_predict(X)
    figures = {"seconds": seconds, "ARI": index}
    figures["stability seconds"], figures["stability"] = timed(getattr, model, "stability_")
    figures["Dirichlet ARI"] = adjusted_rand_score(labels, parametric)
    if rscript:
        figures["peer seconds"], *found = run_r(rscript, R_PROGRAM, log_ratios(X))
        figures["peer ARI"] = adjusted_rand_score(labels, np.array(found, int))
    return figures


def density(shape="curved", seed=1):
    """SciPy takes its bandwidth from a rule; ours is cross-validated."""
    figures = {}
    for rows in (1000, 10_000, 50_000):
        X, new = (simulate(n, shape, seed + n)[0][:, 3:] for n in (rows, 10_001))
        figures[f"n={rows} fit seconds"], model = timed(DirichletKernelDensity().fit, X)
        figures[f"n={rows} score seconds"] = timed(model.score_samples, new)[0]
        rival = gaussian_kde(log_ratios(X, [4]).T)
        figures[f"n={rows} peer score seconds"] = timed(rival.pdf, log_ratios(new, [4]).T)[0]
    return figures


def joint(shape="curved", seed=1):
    (X, labels), figures = simulate(1000, shape, seed), {}
    for method in (2, 3):
        fit(X[:60], labels[:60], method=method)  # Loads the compiled code.
        seconds, index, _ = fit(X, labels, method=method)
        figures |= {f"method {method} seconds": seconds, f"method {method} ARI": index}
    return figures


def large(shape="curved", seed=1):
    seconds, index, _ = fit(*simulate(50_000, shape, seed))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    return {"seconds": seconds, "ARI": index, "peak GiB": peak}


if __name__ == "__main__":
    options = {"rscript": shutil.which("Rscript"), "shape": "curved", "seed": 1, "rows": 1000}
    main(__doc__, (peer, density, joint, large), warm_up, **options)
