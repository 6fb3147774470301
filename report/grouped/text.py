"""A fit to grouped data, and its progress, in the terminal."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich import progress

from ...numerics.grouped.chains import Progress
from ..mixtures.text import print_sections
from ..terminal import plain_console, printable
from .sections import headline, sections
from .summary import GroupedSummary

_MOST_ROWS = 16


def print_groups(summary: GroupedSummary) -> None:
    """Print whether the run converged, then what it found; see `summarise_groups`."""
    lines = [printable(line) for line in headline(summary)]
    print_sections(lines, sections(summary, _MOST_ROWS), summary.notes)


@contextmanager
def progress_display() -> Iterator[Callable[[Progress], None]]:
    """A `progress` for `fit`: a bar on standard error or, if that is a file, a line a round."""
    console = plain_console(stderr=True)
    columns = progress.TextColumn("{task.description}"), progress.BarColumn(20)
    with progress.Progress(
        *columns,
        progress.MofNCompleteColumn(),
        progress.TimeElapsedColumn(),
        console=console,
        transient=True,
        disable=not console.is_terminal,
    ) as bar:
        task = bar.add_task("Preparing (the first run compiles)", total=None)

        def show(state: Progress) -> None:
            check = f"R-hat {state.rhat_max:.3f}, ESS {state.ess_min:.0f}; "
            text = "Sampling" if math.isnan(state.rhat_max) else f"{check}sampling"
            if not console.is_terminal and bar.tasks[0].total != state.target:
                console.print(f"{text} up to sweep {state.target:,}", soft_wrap=True)
            bar.update(task, description=text, completed=state.sweeps, total=state.target)

        yield show
