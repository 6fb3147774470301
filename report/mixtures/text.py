"""A fit in the terminal."""

from rich import box
from rich.table import Table
from rich.text import Text

from ..terminal import plain_console, printable
from .sections import Section, headline, sections
from .summary import FitSummary


def print_fit(summary: FitSummary) -> None:
    """Print what was read, what was assumed and what was found.

    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> from stickbreak.report import summarise_fit
    >>> X = Dirichlet([2, 3, 5]).sample(50, rng=0)
    >>> print_fit(summarise_fit(DirichletMixture(1).fit(X), X))
    Dirichlet mixture: 1 class, on 50 rows by EM...
    """
    print_sections(headline(summary), sections(summary), summary.notes)


def print_sections(lines: list[str], tables: list[Section], notes: list[str]) -> None:
    console = plain_console()
    for line in lines:
        console.print(line, soft_wrap=True)
    for section in tables:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
        for position, name in enumerate(section.header):
            justify = "right" if position in section.numeric else "left"
            table.add_column(name, justify=justify, overflow="fold")
        for row in section.rows:
            table.add_row(*(Text(printable(cell)) for cell in row))
        console.print(Text(f"\n{section.title}", style="bold"), table)
        if section.caption:
            console.print(Text(printable(section.caption), style="dim"), soft_wrap=True)
    if notes:
        console.print(Text("\nNotes", style="bold"))
    for note in notes:
        console.print(f"- {printable(note)}", soft_wrap=True)
