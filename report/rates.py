"""A contraction rate in the terminal."""

from collections.abc import Iterator

import sympy
from rich.console import Console

from ..verify.rates.rate import Rate, formula_text
from .claims.terminal import labelled_rows
from .terminal import plain_console


def print_rate(rate: Rate, console: Console | None = None, *, value: float | None = None) -> None:
    """The rate, the imbalance that it admits, and the balances that it is proved to meet."""
    console = console or plain_console()
    rows = list(_rows(rate, value))
    # One name for the larger of two symbols keeps the exponents readable.
    for largest in list(rate.prior_mass_rate.atoms(sympy.Max))[:1]:
        text = f"{formula_text(largest)}"
        rows = [(label, row.replace(text, "d_star")) for label, row in rows]
        rows.insert(1, ("with", f"d_star = {text}"))
    console.print(labelled_rows(rows))


def _rows(rate: Rate, value: float | None) -> Iterator[tuple[str, str]]:
    yield "rate", f"{formula_text(rate.expression)}"
    yield "when", f"the smallest group has n rows and the largest {rate.terms.largest_group}"
    if rate.terms.parameters:
        yield "fixed", ", ".join(rate.terms.parameters)
    if not rate.vanishes:
        yield (
            "caution",
            (
                "whether it tends to 0 depends on the parameters"
                if rate.vanishes is None
                else "it does not tend to 0, so these terms show no contraction"
            ),
        )
    if value is not None:
        yield "value", f"{value:.6g}, times an unknown constant"
    if rate.sharper is not None:
        yield "sharper", f"{formula_text(rate.sharper)}, without the paper's simplifications"
    if rate.general is not None:
        yield "any sizes", f"{formula_text(rate.general)}"
    if rate.imbalance:
        growth, symbol, bound = map(formula_text, rate.imbalance)
        yield "imbalance", f"it tends to 0 if nmax <= {growth} with {symbol} < {bound}"
    yield "epsbar", f"{formula_text(rate.prior_mass_rate)}, from the prior mass alone"
    for result in rate.conditions:
        yield result.verdict, f"{result.id}: {result.claim.statement}"
    yield "on trust", "that the terms describe the prior, and Theorem 7 of Catalano et al. (2022)"
