"""Time the boosted HDP sampler, in CPU seconds on one thread.

    pip install pyrichlet
    python benchmarks/hdp.py [peer] [rows] [memory] [shapes] [flights]

Each of those is a function that returns a table. To import them, set NUMBA_NUM_THREADS=1 first.
"""

import os

if __name__ == "__main__":
    os.environ["NUMBA_NUM_THREADS"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"

import sys
import time
import tracemalloc
import warnings

import numpy as np
import pandas as pd
from example_files import FLIGHTS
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


def fit(X, groups=None, **settings):
    """The time of a fit, and how it ended."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "NOT CONVERGED")
        seconds, model = timed(BoostedHDPMixture(random_state=0, **settings).fit, X, groups=groups)
    rhat, ess = model.diagnostics_["rhat"].max(), model.diagnostics_["ess"].min()
    ending = {"converged": model.converged_, "sweeps": model.n_iter_, "rhat": rhat, "ess": ess}
    return {"seconds": seconds} | ending


def warm_up():
    """Compile, or load what was compiled, before any clock starts."""
    fit(three_gaussians(50, 0), max_sweeps=20)


def own_draws(x):
    """The number of clusters and the random density, in four chains with the default priors."""
    schema, rows, _ = learn_schema(x, None, None)
    (rows, prior, _), points = run_pilot(rows, full=True, fixed=LEARNT), schema.read(GRID, None)
    states = []
    for rng, clusters in zip(np.random.default_rng(0).spawn(4), (15, 25, 40, 65), strict=True):
        state = advance(rng, rows, prior, start(rng, rows, prior, clusters), WARM_UP // 2)
        state.tune()
        state = advance(rng, rows, prior, state, WARM_UP // 2)
        for _ in range(4 * WARM_UP // THINNING):
            state = advance(rng, rows, prior, state, THINNING)
            states.append(Draw.of(state))
    return states, schema.scales, points


def own_chains(x):
    """As for the peer, evaluating the densities is not timed."""
    seconds, (states, scales, points) = timed(own_draws, x)
    rng = np.random.default_rng(1)
    draws = [[len(s.atoms), *s.realised(rng, scales).log_density(*points)] for s in states]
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


def peer(seeds=(1, 2, 3)):
    """Effective draws a second, of the density at its worst point and of the number of clusters."""
    warm_up()
    records = []
    for seed in seeds:
        x, record = three_gaussians(1000, seed), {"data": seed}
        seconds, draws = zip(*(peer_chain(x, chain) for chain in range(4)), strict=True)
        for prefix, (spent, traces) in {"": own_chains(x), "peer_": (sum(seconds), draws)}.items():
            rhat, ess = diagnose(np.array(traces)).to_numpy().T
            rates = {
                "density": ess[1:].min() / spent,
                "clusters": ess[0] / spent,
                "rhat": max(rhat),
            }
            record |= {prefix + name: value for name, value in rates.items()}
        for name in ("density", "clusters"):
            record[f"{name}_ratio"] = record[name] / record[f"peer_{name}"]
        records.append(record)
    return pd.DataFrame(records)


def rows(sizes=(10**3, 10**4, 10**5, 10**6)):
    """The time of a sweep, for each row."""
    warm_up()
    records = []
    for size in sizes:
        x, rng = three_gaussians(size, 3), np.random.default_rng(0)
        data, prior, _ = run_pilot(learn_schema(x, None, None)[1], full=True, fixed=LEARNT)
        sweeps = max(10**6 // size, 20)
        state = advance(rng, data, prior, start(rng, data, prior, 10), sweeps)
        seconds, _ = timed(advance, rng, data, prior, state, sweeps)
        records.append({"rows": size, "nanoseconds": 1e9 * seconds / sweeps / size})
    return pd.DataFrame(records)


def memory(cases=((10**5, 20), (10**5, 80), (10**6, 20))):
    """The peak of a fit with two chains, by rows and draws."""
    warm_up()
    records = []
    for size, draws in cases:
        tracemalloc.start()
        fit(three_gaussians(size, 3), n_chains=2, max_sweeps=2 * draws)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        records.append({"rows": size, "draws": draws, "megabytes": peak / 1e6})
    return pd.DataFrame(records)


def shapes(cases=((1000, 1, 1), (2000, 10, 5), (10_000, 1, 500))):
    """Default fits to three Gaussians, by rows, columns and groups."""
    warm_up()
    records = []
    for size, columns, groups in cases:
        rng = np.random.default_rng(4)
        members, weights = rng.integers(groups, size=size), rng.dirichlet([1] * 3, groups)
        labels = (rng.random((size, 1)) > weights.cumsum(axis=1)[members]).sum(axis=1)
        X = rng.normal(4 * labels[:, None] * rng.choice([-1, 1], columns))
        records.append({"rows": size, "columns": columns, "groups": groups} | fit(X, members))
    return pd.DataFrame(records)


def flights(columns=("dep_delay", "arr_delay")):
    """Default fits to January's delays by carrier."""
    warm_up()
    table = pd.read_csv(FLIGHTS)
    return pd.DataFrame([{"column": name} | fit(table[name], table["carrier"]) for name in columns])


if __name__ == "__main__":
    jobs = {job.__name__: job for job in (peer, rows, memory, shapes, flights)}
    for name in sys.argv[1:] or jobs:
        print(jobs[name].__doc__, jobs[name]().round(3).to_string(index=False), "", sep="\n")
