"""Running jobs in processes of their own, so that one that hangs or crashes can be cut off."""

import gc
import multiprocessing
import os
import signal
import sys
import time
import traceback
import warnings
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import islice
from multiprocessing.connection import Connection, wait
from typing import Any, NamedTuple

from .result import InconsistencyError

Job = Callable[[], Iterator[Any]]
"""Yields ever better answers; the last one that arrives in time counts."""
_RECURSION_LIMIT = 5_000


class Finished(NamedTuple):
    position: int
    answer: Any
    """None if the job gave no answer."""
    seconds: float
    problem: Exception | None


def _work(job: Job, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Terms are kept for the life of the worker, so collecting garbage often is wasted work.
    gc.freeze()
    gc.set_threshold(200_000)
    sys.setrecursionlimit(_RECURSION_LIMIT)
    try:
        for answer in job():
            pipe.send(answer)
    except (ValueError, TimeoutError, InconsistencyError) as error:
        pipe.send(error)
    except Exception:
        pipe.send(RuntimeError(traceback.format_exc()))
    pipe.close()


class _Running:
    def __init__(self, position: int, job: Job) -> None:
        # Forking starts in milliseconds, with the libraries loaded and users' samplers intact.
        context: Any = multiprocessing.get_context("spawn" if os.name == "nt" else "fork")
        self.position, self.start, self.answer = position, time.monotonic(), None
        self.pipe, far_end = context.Pipe(duplex=False)
        self.process = context.Process(target=_work, args=(job, far_end), daemon=True)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
            self.process.start()
        far_end.close()

    def stop(self, problem: Exception | None = None) -> Finished:
        seconds = time.monotonic() - self.start
        self.process.kill()
        self.process.join()
        self.pipe.close()
        return Finished(self.position, self.answer, seconds, problem)

    def receive(self) -> Finished | None:
        try:
            message = self.pipe.recv()
        except EOFError:
            return self.stop(RuntimeError("its process died") if self.answer is None else None)
        if isinstance(message, Exception):
            return self.stop(message)
        self.answer = message
        return None


def run_jobs(
    jobs: Sequence[Job],
    seconds: float,
    workers: int | None = None,
    after: Sequence[Collection[int]] = (),
) -> Iterator[Finished]:
    """Each job as it ends, or is killed after `seconds`. Job i waits for the jobs in `after[i]`."""
    if workers is None:
        workers = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
    waiting, running, ended = dict(enumerate(jobs)), [], set()
    try:
        while waiting or running:
            free = (i for i in waiting if not after or ended.issuperset(after[i]))
            for position in list(islice(free, max(1, workers or 1) - len(running))):
                running.append(_Running(position, waiting.pop(position)))
            timeout = min(job.start for job in running) + seconds - time.monotonic()
            ready = wait([job.pipe for job in running], min(max(0, timeout), 3_600))
            for job in list(running):
                if job.pipe in ready:
                    finished = job.receive()
                else:
                    finished = job.stop() if time.monotonic() > job.start + seconds else None
                if finished:
                    running.remove(job)
                    ended.add(job.position)
                    yield finished
    finally:
        for job in running:
            job.stop()
