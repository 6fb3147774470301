"""A study, and its progress, in the terminal."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress

from ...verify.studies.results import StudyResult
from ..mixtures.text import print_sections
from ..terminal import plain_console, printable
from .sections import headline, mean_section, notes, slope_section

_SECONDS_BETWEEN_LINES = 15


def print_study(result: StudyResult) -> None:
    """Print the main measure by case and size, and its slopes.

    >>> from dataclasses import replace
    >>> from stickbreak.verify import load_study, run_study
    >>> small = replace(load_study("cluster-growth"), sizes=(10,), replicates=(5,))
    >>> print_study(run_study(small, jobs=1))
    Cluster growth under the DP, the HDP and the boosted HDP
    15 replicates with seed 0...
    """
    main = result.measures[0]
    lines = [printable(result.study.title), *headline(result)]
    print_sections(lines, [mean_section(result, main), *slope_section(result, main)], notes(result))


@contextmanager
def progress_display() -> Iterator[Callable[[int, int], None]]:
    """A `progress` for `run_study`: a bar on standard error or, if that is a file, rare lines."""
    console, last_line = plain_console(stderr=True), None
    columns = progress.BarColumn(30), progress.MofNCompleteColumn(), progress.TimeElapsedColumn()
    bar = progress.Progress(
        "Replicates", *columns, console=console, transient=True, disable=not console.is_terminal
    )
    task = bar.add_task("", total=None)

    def show(done: int, total: int) -> None:
        nonlocal last_line
        if last_line is None:
            stored = f"; {done:,} are stored already" * bool(done)
            console.print(f"The study has {total:,} replicates{stored}.")
            last_line = time.monotonic()
        elif not console.is_terminal and time.monotonic() > last_line + _SECONDS_BETWEEN_LINES:
            console.print(f"{done:,} of {total:,} replicates")
            last_line = time.monotonic()
        bar.update(task, completed=done, total=total)

    with bar:
        yield show
