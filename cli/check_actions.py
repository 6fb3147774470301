"""What `stickbreak check` does with its claims: list, evaluate, find a constant, or check."""

import sys
import time
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import NamedTuple

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from ..files.atomic import refuse_overwriting, write_atomically
from ..report.claims import terminal
from ..report.claims.wording import side_text
from ..report.terminal import plain_console, printable
from ..theory.claim import Claim
from ..theory.claim_files import BadClaim
from ..theory.errors import ClaimError
from ..theory.language.syntax import parse_expression
from ..verify.checking import Inconsistent, best_constant, check_each, evaluate
from ..verify.result import Result, Undecided, plain_json
from .check_targets import Groups
from .conventions import ExitCode, print_json

_MOST_IN_DETAIL = 4


class Outputs(NamedTuple):
    as_json: bool
    all_steps: bool
    report: Path | None
    latex: Path | None

    def refuse_overwriting(self, inputs: Sequence[str]) -> None:
        for path in filter(None, (self.report, self.latex)):
            refuse_overwriting(path, inputs)
            if not path.parent.is_dir() or path.is_dir() or path.suffix.lower() == ".toml":
                raise ValueError(
                    f"cannot write {path}: give a new .html or .tex file in a folder that exists"
                )


def _valid(groups: Groups) -> dict[str, list[Claim]]:
    for entry in (entry for entries in groups.values() for entry in entries):
        if isinstance(entry, BadClaim):
            raise ClaimError(entry.message)
    return {
        title: [e for e in entries if isinstance(e, Claim)] for title, entries in groups.items()
    }


def _each(groups: Groups) -> list[Claim]:
    return [claim for claims in _valid(groups).values() for claim in claims]


def list_claims(groups: Groups, as_json: bool) -> ExitCode:
    if as_json:
        keys = ("id", "statement", "where", "limit", "expect", "finding", "source", "note")
        print_json([{key: getattr(claim, key) for key in keys} for claim in _each(groups)])
    else:
        terminal.print_list(_valid(groups), plain_console())
    return ExitCode.OK


def evaluate_claims(
    groups: Groups, texts: Mapping[str, str], budget: float, seed: int, as_json: bool
) -> ExitCode:
    point = {
        name: text[1:-1].split(",") if parse_expression(text).kind == "list" else text
        for name, text in texts.items()
    }
    found = [(claim, evaluate(claim, point, budget=budget, seed=seed)) for claim in _each(groups)]
    if as_json:
        print_json([plain_json({"id": claim.id} | asdict(value)) for claim, value in found])
    for claim, evaluation in () if as_json else found:
        terminal.print_evaluation(claim, evaluation, plain_console())
    return ExitCode.OK


def find_constants(groups: Groups, name: str, budget: float, seed: int, as_json: bool) -> ExitCode:
    found = [
        (claim, best_constant(claim, name, budget=budget, seed=seed)) for claim in _each(groups)
    ]
    if as_json:
        print_json([plain_json({"id": claim.id} | asdict(best)) for claim, best in found])
    for claim, best in () if as_json else found:
        terminal.print_best_constant(claim, best, plain_console())
    is_enclosed = all(None not in (best.holds_at, best.fails_at) for _, best in found)
    return ExitCode.OK if is_enclosed else ExitCode.INCONCLUSIVE


def _run(
    claims: list[Claim], budget: float, seed: int
) -> tuple[dict[Claim, Result | BadClaim], bool]:
    """The outcome of each claim, and whether Ctrl-C cut the run short."""
    outcomes: dict[Claim, Result | BadClaim] = {
        claim: Result(claim, Undecided("interrupted before it was decided"), 0) for claim in claims
    }
    console = plain_console(stderr=True)
    columns = ("checking", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    # A refreshing thread would be copied, with its locks, into each forked worker.
    progress = Progress(
        *columns,
        console=console,
        transient=True,
        auto_refresh=False,
        disable=not console.is_terminal,
    )
    try:
        with progress:
            task = progress.add_task("", total=len(claims))
            for position, outcome in check_each(claims, budget=budget, seed=seed):
                outcomes[claims[position]] = outcome
                progress.update(task, advance=1, refresh=True)
    except KeyboardInterrupt:
        return outcomes, True
    return outcomes, False


def check_claims(groups: Groups, budget: float, seed: int, outputs: Outputs) -> ExitCode:
    start = time.monotonic()
    claims = [entry for entries in groups.values() for entry in entries if isinstance(entry, Claim)]
    known, interrupted = _run(claims, budget, seed)
    grouped = {
        title: [known[e] if isinstance(e, Claim) else e for e in es] for title, es in groups.items()
    }
    outcomes = [outcome for group in grouped.values() for outcome in group]
    results = [outcome for outcome in outcomes if isinstance(outcome, Result)]
    bad = [outcome for outcome in outcomes if isinstance(outcome, BadClaim)]
    if outputs.as_json and (results or len(bad) > 1):
        print_json(
            [
                o.to_json()
                if isinstance(o, Result)
                else {"id": o.id, "verdict": None, "witness": None, "error": o.message}
                for o in outcomes
            ]
        )
    elif results:
        _print(
            {
                title: [o for o in group if isinstance(o, Result)]
                for title, group in grouped.items()
            },
            outputs.all_steps,
            time.monotonic() - start,
        )
    for entry in bad:
        named = len(outcomes) > 1 and entry.id not in entry.message
        print(printable(f"error: {f'claim {entry.id}: ' * named}{entry.message}"), file=sys.stderr)
    if results and not interrupted:
        _write(results, outputs)
    return ExitCode.INTERRUPTED if interrupted else _exit_code(results, bad)


def _print(groups: Mapping[str, list[Result]], all_steps: bool, seconds: float) -> None:
    console, results = plain_console(), [result for group in groups.values() for result in group]
    if all_steps or len(results) <= _MOST_IN_DETAIL:
        witnesses = {f"{result.id}-repaired": result.witness for result in results}
        for result in results:
            extra = _at_witness(result.claim, witnesses.get(result.id))
            terminal.print_details(result, console, all_steps=all_steps, extra=extra)
    else:
        terminal.print_table({title: group for title, group in groups.items() if group}, console)
    if len(results) > 1:
        terminal.print_summary(results, seconds, console)


def _at_witness(repair: Claim, witness: Mapping | None) -> list[tuple[str, str]]:
    """The repaired statement where the printed one fails, if it has the same symbols."""
    if witness and not repair.limit:
        with suppress(ClaimError, TimeoutError):
            left, right = evaluate(repair, witness).sides[0]
            return [("at witness", f"left {side_text(left)}, right {side_text(right)}")]
    return []


def _write(results: list[Result], outputs: Outputs) -> None:
    if outputs.latex:
        from ..report.claims.latex import claims_latex

        write_atomically(outputs.latex, claims_latex(results))
    if outputs.report:
        from ..report.claims.page import claims_page

        write_atomically(outputs.report, claims_page(results))


def _exit_code(results: Iterable[Result], bad: Sequence[BadClaim]) -> ExitCode:
    if bad:
        return (
            ExitCode.INCONSISTENT
            if any(isinstance(e, Inconsistent) for e in bad)
            else ExitCode.BAD_INPUT
        )
    states = {result.as_expected for result in results}
    return (
        ExitCode.UNEXPECTED
        if False in states
        else ExitCode.INCONCLUSIVE
        if None in states
        else ExitCode.OK
    )
