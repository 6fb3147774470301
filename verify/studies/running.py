"""Running a study's replicates, here or on a Dask cluster, and keeping each as it arrives."""

import math
import warnings
from collections.abc import Callable, Generator, Mapping, Sequence
from concurrent.futures import BrokenExecutor, CancelledError
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

import joblib

from ...numerics.sampling.streams import check_count
from .case import Case, Outcome
from .loading import load_study
from .study import Replicate, Study

if TYPE_CHECKING:
    from .results import StudyResult

Task = tuple[Case, Replicate, int]
Finished = Generator[tuple[Replicate, Outcome], None, None]
_CONNECT_SECONDS, _WORKER_SECONDS = 10, 300


class Store(Protocol):
    """Where a study keeps its replicates; `stickbreak.files.StudyStore` is one."""

    def load(self, fingerprint: str) -> Mapping[Replicate, Outcome]: ...
    def save(self, fingerprint: str, replicate: Replicate, outcome: Outcome) -> None: ...


def run_study(
    study: Study | str | Path,
    *,
    seed: int = 0,
    jobs: int | None = None,
    scheduler: str | None = None,
    store: Store | None = None,
    progress: Callable[[int, int], None] | None = None,
) -> "StudyResult":
    """Run the replicates that `store` lacks. The result does not depend on where they run.

    Args:
        study: What `load_study` returns or takes.
        jobs: The number of processes; by default one for each core.
        scheduler: The address of a Dask scheduler, whose workers then run the replicates.
        store: A `stickbreak.files.StudyStore`, which keeps each replicate as it finishes.
        progress: Called with the number of replicates that are done, and their total.

    >>> from dataclasses import replace
    >>> small = replace(load_study("cluster-growth"), sizes=(10,), replicates=(50,))
    >>> run_study(small, jobs=1).means["exact"].round(2).tolist()
    [5.86, 2.39, 3.76]
    """
    from .results import StudyResult  # Workers import this module, and need no data frames.

    study = study if isinstance(study, Study) else load_study(study)
    seed = check_count("seed", seed)
    if jobs is not None and scheduler is not None:
        raise ValueError("give the number of jobs or a scheduler, not both")
    jobs = joblib.cpu_count() if jobs is None else check_count("jobs", jobs, 1)
    fingerprint, plan = study.fingerprint(seed), study.plan()
    stored = {} if store is None else store.load(fingerprint)
    outcomes = {replicate: stored[replicate] for replicate in plan if replicate in stored}
    cases = {case.name: case for case in study.cases}
    tasks = [(cases[each.case], each, seed) for each in plan if each not in outcomes]
    report = progress or (lambda *_: None)
    report(len(outcomes), len(plan))
    if tasks:
        finished = _locally(tasks, jobs) if scheduler is None else _on_cluster(tasks, scheduler)
        with closing(finished):
            for replicate, outcome in finished:
                if store is not None:
                    store.save(fingerprint, replicate, outcome)
                outcomes[replicate] = outcome
                report(len(outcomes), len(plan))
    return StudyResult(study, seed, outcomes)


def run_replicate(task: Task) -> tuple[Replicate, Outcome]:
    """Data that a model refuses make a failed replicate, which would fail again if rerun."""
    case, replicate, seed = task
    try:
        outcome = case.simulate(replicate.size, replicate.generator(seed))
    except ValueError as error:
        return replicate, Outcome({}, False, str(error))
    for name in (name for name, value in outcome.values.items() if not math.isfinite(value)):
        return replicate, Outcome({}, False, f"the measure {name} is not finite")
    return replicate, outcome._replace(converged=bool(outcome.converged))


def _locally(tasks: Sequence[Task], jobs: int) -> Finished:
    # Batches would hold finished replicates back until the slowest of them ends.
    options: Any = {"return_as": "generator_unordered", "batch_size": 1}
    pool: Any = joblib.Parallel(min(jobs, len(tasks)), **options)
    finished = pool(map(joblib.delayed(run_replicate), tasks))
    try:
        for each in finished:  # noqa: UP028, since `yield from` would close it before the filter.
            yield each
    except BrokenExecutor:
        raise OSError("a worker process died, perhaps for lack of memory; try fewer jobs") from None
    finally:
        with warnings.catch_warnings(action="ignore"):  # Of the tasks that an interruption drops.
            finished.close()


def _on_cluster(tasks: Sequence[Task], scheduler: str) -> Finished:
    """Dask runs a dead worker's replicates again, and uses workers that join later."""
    try:
        import distributed
        from distributed.comm.addressing import get_address_host_port
    except ImportError:
        raise ValueError("a scheduler needs Dask: pip install 'stickbreak[dask]'") from None

    try:
        # A client would take an empty address as leave to start a cluster of its own.
        get_address_host_port(scheduler)
        client = distributed.Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, NotImplementedError) as error:
        raise OSError(f"cannot reach a Dask scheduler at {scheduler}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            futures = client.map(run_replicate, tasks, pure=False)
            for future in distributed.as_completed(futures, loop=client.loop):
                yield future.result()
                future.release()
        except (CancelledError, OSError, distributed.KilledWorker) as error:
            raise OSError(f"the Dask cluster at {scheduler} failed: {error}") from None
