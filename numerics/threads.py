"""Sharing work that releases the GIL between threads, as many as NUMBA_NUM_THREADS allows."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba

Item = TypeVar("Item")
Answer = TypeVar("Answer")


def in_threads(job: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
    """The answers in the items' order. An error or Ctrl-C drops the jobs that have not begun."""
    threads = min(len(items), numba.config.NUMBA_NUM_THREADS)  # pyright: ignore
    if threads < 2:
        return list(map(job, items))
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(job, items))
