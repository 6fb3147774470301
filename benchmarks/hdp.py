"""Time the boosted HDP sampler, in CPU seconds on one thread.

pip install pyrichlet
python benchmarks/hdp.py [peer] [rows] [shapes] [command]
"""

import os

os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import resource
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from pathlib import Path

import numpy as np
from scipy.stats import norm
from stickbreak.numerics import BoostedHDPMixture
from stickbreak.numerics.grouped.diagnostics import diagnose
from stickbreak.numerics.grouped.draws import Draw
from stickbreak.numerics.grouped.priors import run_pilot
from stickbreak.numerics.grouped.schema import learn_schema
from stickbreak.numerics.grouped.sweep import advance, start

GRID = np.linspace(-6, 7, 27)
# Both samplers spend a fifth of their sweeps on warm-up.
WARM_UP, THINNING = 2000, 4
LEARNT = np.full(3, np.nan)


def timed(job, *arguments, **options):
    began = time.process_time()
    result = job(*arguments, **options)
    return time.process_time() - began, result


def three_gaussians(rows, seed):
    rng = np.random.default_rng(seed)
    return rng.normal(rng.choice([-4.0, 0.0, 5.0], rows, p=[0.3, 0.5, 0.2]))


def own_draws(x):
    """The number of clusters and the random density, in four chains with the default priors."""
    schema, rows, _ = learn_schema(x, None, None)
    (prior, _), points = run_pilot(rows, full=True, fixed=LEARNT), schema.read(GRID, None)
    states = []
    for rng, clusters in zip(np.random.default_rng(0).spawn(4), (15, 25, 40, 65), strict=True):
        state = advance(rng, rows, prior, start(rng, rows, prior, clusters), WARM_UP // 2)
        state.tune()
        state = advance(rng, rows, prior, state, WARM_UP // 2)
        for _ in range(4 * WARM_UP // THINNING):
            state = advance(rng, rows, prior, state, THINNING)
            states.append(Draw.of(state))
    return states, schema.steps, points


def own_chains(x):
    """As for the peer, evaluating the densities is not timed."""
    seconds, (states, steps, points) = timed(own_draws, x)
    rng = np.random.default_rng(1)
    draws = [[len(s.atoms), *s.realised(rng, steps).log_density(*points)] for s in states]
    return seconds, np.reshape(draws, (4, -1, 1 + len(GRID)))


def peer_chain(x, seed):
    """Its time, and the number of clusters and the density in each of 800 sweeps after 200."""
    from pyrichlet.mixture_models import DirichletProcessMixture

    model = DirichletProcessMixture(total_iter=1000, burn_in=200, rng=seed)
    seconds, _ = timed(model.fit_gibbs, x[:, None], init_groups=3, init_method="kmeans")
    draws = []
    for clusters, draw in zip(model.n_groups, model.sim_params, strict=True):
        laws = [draw["theta"][k] for k in range(len(draw["w"]))]
        densities = [norm.pdf(GRID, mean.item(), np.sqrt(cov.item())) for mean, cov in laws]
        draws.append([clusters, *draw["w"] @ densities])
    return seconds, draws


def peer():
    for seed in (1, 2, 3):
        x = three_gaussians(1000, seed)
        seconds, draws = zip(*(peer_chain(x, chain) for chain in range(4)), strict=True)
        rates = []
        for name, (spent, traces) in {
            "pyrichlet": (sum(seconds), np.array(draws)),
            "stickbreak": own_chains(x),
        }.items():
            rhat, ess = diagnose(traces).to_numpy().T
            rates.append(np.array([ess[1:].min(), ess[0]]) / spent)
            print(
                f"data {seed}, {name}: {spent:.1f} s, R-hat {rhat.max():.3f}; effective draws a "
                f"second: density {rates[-1][0]:.1f}, clusters {rates[-1][1]:.1f}"
            )
        print("  ratios: density {:.0f}x, clusters {:.0f}x".format(*rates[1] / rates[0]))


def rows():
    for size in (10**3, 10**4, 10**5, 10**6):
        x, rng = three_gaussians(size, 3), np.random.default_rng(0)
        data = learn_schema(x, None, None)[1]
        prior, sweeps = run_pilot(data, full=True, fixed=LEARNT)[0], max(10**6 // size, 20)
        state = advance(rng, data, prior, start(rng, data, prior, 10), sweeps)
        seconds, _ = timed(advance, rng, data, prior, state, sweeps)
        print(f"n={size:,}: {1e9 * seconds / sweeps / size:.0f} ns a row in a sweep")
    for size, draws in ((10**5, 20), (10**5, 80), (10**6, 20)):
        model = BoostedHDPMixture(n_chains=2, max_sweeps=2 * draws, random_state=0)
        tracemalloc.start()
        model.fit(three_gaussians(size, 3))
        print(f"n={size:,}, {draws} draws: peak {tracemalloc.get_traced_memory()[1] / 1e6:.0f} MB")
        tracemalloc.stop()


def shapes():
    for size, columns, groups in ((1000, 1, 1), (2000, 10, 5), (10_000, 1, 500)):
        rng = np.random.default_rng(4)
        members, weights = rng.integers(groups, size=size), rng.dirichlet([1] * 3, groups)
        labels = (rng.random((size, 1)) > weights.cumsum(axis=1)[members]).sum(axis=1)
        X = rng.normal(4 * labels[:, None] * rng.choice([-1, 1], columns))
        seconds, model = timed(
            BoostedHDPMixture(max_sweeps=8000, random_state=0).fit, X, groups=members
        )
        print(f"n={size:,}, d={columns}, {groups} groups: {seconds:.1f} s.", end=" ")
        print(model.convergence_message())


def command():
    table = Path(__file__).parents[1] / "examples/penguins.csv"
    with tempfile.TemporaryDirectory() as folder:
        words = ["hdp", table, "--columns", "*_mm,*_g", "--group", "island", "--out", folder]
        for cache in ("cold", "warm"):
            before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
            subprocess.run(
                [sys.executable, "-m", "stickbreak.cli", *words],
                env=os.environ | {"NUMBA_CACHE_DIR": folder},
                capture_output=True,
                check=True,
            )
            seconds = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
            print(f"penguins from file to report, {cache} cache: {seconds:.1f} s")


if __name__ == "__main__":
    warnings.filterwarnings("ignore", "NOT CONVERGED")
    BoostedHDPMixture(max_sweeps=20).fit(three_gaussians(50, 0))
    jobs = {job.__name__: job for job in (peer, rows, shapes, command)}
    for name in sys.argv[1:] or jobs:
        jobs[name]()
