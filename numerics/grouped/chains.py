"""Running chains: warm-up, thinning, storage, the stopping rule and checkpoints.

The run goes in rounds, each as long as all before it. Only the last round is kept, thinned to a
fixed number of draws, so the first half is warm-up and memory does not grow with the length.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..threads import in_threads
from .diagnostics import Probes, diagnose
from .draws import Draw
from .resuming import Chain, Keeper, Store
from .state import FAILURES, Prior, Rows
from .sweep import advance, start

_SECONDS_BETWEEN_REPORTS = 0.5
_VALUES_IN_A_CALL = 1_000_000
_MOST_DRAWS, _FEWEST_DRAWS, _STORED_NUMBERS = 500, 100, 3_000_000


class Progress(NamedTuple):
    """Sweeps done by the slowest chain, those at which the round ends, and the last check."""

    sweeps: int
    target: int
    rhat_max: float
    ess_min: float


@dataclass(frozen=True, kw_only=True)
class Plan:
    """`draws` are recorded by each chain in each round. A `seed` of `None` is a fresh one.

    Chains start from more than `clusters` clusters.
    """

    chains: int
    draws: int
    max_sweeps: int
    max_rhat: float
    min_ess: float
    seed: int | None
    clusters: int = 1


@dataclass(frozen=True)
class Run:
    """The last round: traces[chain, draw, quantity], and fewer whole draws, chain after chain."""

    traces: np.ndarray
    draws: list[Draw]
    diagnostics: pd.DataFrame
    converged: bool
    sweeps: int
    failures: int
    labels: np.ndarray  # Of the first chain's last sweep.


def run_chains(
    rows: Rows,
    prior: Prior,
    probes: Probes,
    plan: Plan,
    store: Store | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Run:
    """Run until the chains agree, or the next round would pass `plan.max_sweeps`.

    The result depends on neither the number of threads nor where the run was interrupted.
    """
    chains, target = _started(rows, prior, plan), 2 * min(plan.draws, plan.max_sweeps // 2)
    keeper = Keeper(store, rows, prior, (plan.chains, plan.draws, plan.seed)) if store else None
    if keeper:
        chains, target = keeper.resume(chains, target)
    checked, last_saved = (np.nan, np.nan), time.monotonic()

    def work(chain: Chain) -> None:
        _continue(chain, rows, prior, probes, plan, target)

    def checkpoint() -> float:
        if keeper:
            keeper.save(chains, target)
        return time.monotonic()

    while True:
        while (done := min(chain.sweeps for chain in chains)) < target:
            if progress:
                progress(Progress(done, target, *checked))
            in_threads(work, chains)
            if store and time.monotonic() - last_saved >= store.interval:
                last_saved = checkpoint()
        traces = np.array([chain.trace for chain in chains])
        table = diagnose(traces)
        checked = float(table.to_numpy()[:, 0].max()), float(table.to_numpy()[:, 1].min())
        converged = checked[0] <= plan.max_rhat and checked[1] >= plan.min_ess
        if converged or 2 * target > plan.max_sweeps:
            break
        target *= 2
    if not converged:
        checkpoint()
    draws = [draw for chain in chains for draw in chain.draws]
    failures = sum(int(chain.state.tallies[FAILURES]) for chain in chains)
    return Run(traces, draws, table, converged, target, failures, chains[0].state.labels)


def _started(rows: Rows, prior: Prior, plan: Plan) -> list[Chain]:
    """Chains with different numbers of clusters, and too many, as merging is the easier way."""
    sizes = np.geomspace(10, 60, plan.chains).astype(int) + 2 * plan.clusters
    sizes = np.minimum(
        sizes, np.linspace(0.1, 0.5, plan.chains) * len(rows.groups) + plan.clusters
    ).astype(int)
    streams = np.random.default_rng(plan.seed).spawn(plan.chains)
    return [
        Chain(rng, start(rng, rows, prior, size)) for rng, size in zip(streams, sizes, strict=True)
    ]


def _continue(
    chain: Chain, rows: Rows, prior: Prior, probes: Probes, plan: Plan, target: int
) -> None:
    """Advance one chain towards the end of the round, for a moment."""
    deadline, half = time.monotonic() + _SECONDS_BETWEEN_REPORTS, target // 2
    thinning, longest = max(half // plan.draws, 1), max(1, _VALUES_IN_A_CALL // rows.recorded.size)
    numbers = chain.state.roots.size + 20 * len(chain.state.roots)
    stored = np.clip(_STORED_NUMBERS // numbers, _FEWEST_DRAWS, _MOST_DRAWS)
    recorded = half // thinning
    stride = min(-(-recorded * plan.chains // stored), recorded)
    while chain.sweeps < target:
        if chain.sweeps == half:
            chain.state.tune()
            chain.trace, chain.draws = [], []
        next_stop = half if chain.sweeps < half else half + (len(chain.trace) + 1) * thinning
        sweeps = min(min(next_stop, target) - chain.sweeps, longest)
        chain.state = advance(chain.rng, rows, prior, chain.state, sweeps)
        chain.sweeps += sweeps
        if chain.sweeps == next_stop > half:
            draw = Draw.of(chain.state)
            chain.trace.append(probes.watch(draw))
            if len(chain.trace) % stride == 0:
                chain.draws.append(draw)
        if time.monotonic() > deadline:
            return
