"""Results in the terminal."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from ...theory.claim import Claim
from ...verify.constants import BestConstant
from ...verify.evaluation import Evaluation
from ...verify.result import Result, point_text
from ..terminal import plain_console, printable
from .wording import (
    FINDINGS,
    MEANINGS,
    brief,
    estimate_text,
    evidence_rows,
    proof_lines,
    setting_rows,
    side_text,
)

_COLOURS = {"proved": "green", "derived": "green", "supported": "cyan", "cited": "blue"}
_COLOURS |= {"undecided": "yellow", "contradicted": "red", "refuted": "red"}
_SHORT_PROOF = 14
_BRIEF = 110


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text).replace("`", ""), style)


def labelled_rows(rows: Iterable[tuple[str, str]]) -> Padding:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True, min_width=10)
    table.add_column(overflow="fold")
    before = None
    for label, text in rows:
        table.add_row(Text("" if label == before else label), _text(text))
        before = label
    return Padding(table, (0, 0, 0, 2), expand=False)


def _verdict(result: Result) -> Text:
    verdict = Text(result.verdict, f"bold {_COLOURS[result.verdict]}")
    if result.as_expected is not True and result.claim.expect != "proved":
        verdict.append(f" (expected {result.claim.expect})", "yellow")
    return verdict


def print_details(
    result: Result,
    console: Console | None = None,
    *,
    all_steps: bool = False,
    extra: Sequence[tuple[str, str]] = (),
) -> None:
    """One claim with its evidence and its proof."""
    console, claim = console or plain_console(), result.claim
    title = Text.assemble(_verdict(result), "  ", _text(claim.id, "bold"))
    if claim.finding:
        title.append(f"  [{FINDINGS[claim.finding]}]", "magenta")
    console.print(title)
    rows = [("source", claim.source)] if claim.source else []
    rows += [("statement", claim.statement)] if claim.statement != claim.id else []
    console.print(labelled_rows([*rows, *setting_rows(claim), *evidence_rows(result), *extra]))
    lines = proof_lines(result)
    shown = lines if all_steps else lines[:_SHORT_PROOF]
    if shown:
        console.print(Text("  proof", "dim"))
    for line in shown:
        given = f"if {', '.join(line.given)}: " if line.given else ""
        step = Text.assemble(
            _text(given, "cyan"), _text(line.statement), "  ", _text(f"[{line.reason}]", "dim")
        )
        console.print(Padding(step, (0, 0, 0, 4 + 2 * min(line.depth, 12)), expand=False))
    if len(shown) < len(lines):
        console.print(
            Text(f"    ... {len(lines) - len(shown)} more lines; --steps shows them", "dim")
        )
    console.print()


def print_table(groups: Mapping[str, Sequence[Result]], console: Console | None = None) -> None:
    """One line or so for each claim, under the title of its group."""
    console = console or plain_console()
    results = [result for group in groups.values() for result in group]
    width = min(max(len(result.id) for result in results), 31)
    for title, group in groups.items():
        table = Table.grid(padding=(0, 1))
        table.add_column(width=width, overflow="fold")
        table.add_column(min_width=9)
        table.add_column(overflow="fold")
        for result in group:
            evidence = brief(result)
            evidence = _text(
                evidence if len(evidence) < _BRIEF else evidence[:_BRIEF] + "...", "dim"
            )
            finding = Text(f"{result.claim.finding}: " if result.claim.finding else "", "magenta")
            table.add_row(_text(result.id), _verdict(result), Text.assemble(finding, evidence))
        console.print(_text(title, "bold underline"))
        console.print(table)
        console.print()


def print_summary(results: Sequence[Result], seconds: float, console: Console) -> None:
    counts = Counter(result.verdict for result in results)
    for verdict in (verdict for verdict in MEANINGS if counts[verdict]):
        label = Text(f"{counts[verdict]:>3} {verdict:<13}", _COLOURS[verdict])
        console.print(Text.assemble(label, (MEANINGS[verdict], "dim")))
    against, unsettled = (sum(r.as_expected is kind for r in results) for kind in (False, None))
    status = (
        f"{against} against expectation, {unsettled} short of it"
        if against or unsettled
        else "all as expected"
    )
    console.print(f"{len(results)} claim{'s' * (len(results) != 1)} in {seconds:.1f} s: {status}.")


def print_list(groups: Mapping[str, Sequence[Claim]], console: Console) -> None:
    for title, claims in groups.items():
        table = Table.grid(padding=(0, 2))
        table.add_column(overflow="fold")
        table.add_column(overflow="fold")
        for claim in claims:
            table.add_row(_text(claim.id), _text(claim.source or claim.statement, "dim"))
        console.print(_text(title, "bold underline"))
        console.print(table)
        console.print()


def print_evaluation(claim: Claim, evaluation: Evaluation, console: Console) -> None:
    console.print(_text(claim.id, "bold"))
    place = point_text(evaluation.point) + ("" if evaluation.in_domain else " (outside the domain)")
    rows = [("at", place)] if evaluation.point else []
    for left, right in evaluation.sides:
        rows += [("left", side_text(left)), ("right", side_text(right))]
    rows += [("simulation", estimate_text(estimate)) for estimate in evaluation.estimates]
    if not claim.limit:
        rows.append(("holds", {True: "yes", False: "no", None: "not certain"}[evaluation.holds]))
    console.print(labelled_rows(rows))


def print_best_constant(claim: Claim, best: BestConstant, console: Console) -> None:
    console.print(_text(claim.id, "bold"))
    rows = [
        (
            label,
            f"{best.name} = {float(value):.10g}"
            + (f" = {value}" if 1 < value.denominator < 1000 else "")
            if value is not None
            else "no value found",
        )
        for label, value in (("proved at", best.holds_at), ("refuted at", best.fails_at))
    ]
    console.print(labelled_rows([*rows, ("estimate", f"{best.estimate:.12g}")]))
