"""`stickbreak check`."""

from pathlib import Path
from typing import Annotated

import typer

from ..verify.budget import DEFAULT_BUDGET
from .conventions import JsonOption, SeedOption, repeatable


def check(
    targets: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[TARGET]...",
            help="A TOML file, a statement, or a catalogue id or prefix. Default: the catalogue.",
            show_default=False,
        ),
    ] = None,
    where: Annotated[
        list[str] | None, repeatable("--where", "COND", "A condition, as 'x > 0'.")
    ] = None,
    integers: Annotated[
        list[str] | None, repeatable("--integer", "NAME", "An integer symbol.")
    ] = None,
    limit: Annotated[
        str | None, typer.Option(metavar="SPEC", help="As 'n -> oo' or 'eps -> 0+'.")
    ] = None,
    let: Annotated[list[str] | None, repeatable("--let", "NAME=EXPR", "A definition.")] = None,
    vectors: Annotated[list[str] | None, repeatable("--vector", "NAME=LENGTH", "A vector.")] = None,
    exists: Annotated[
        list[str] | None, repeatable("--exists", "NAME", "A constant to find.")
    ] = None,
    budget: Annotated[
        float, typer.Option(metavar="SECONDS", help="Time for each claim.")
    ] = DEFAULT_BUDGET,
    list_only: Annotated[
        bool, typer.Option("--list", help="List the claims; check nothing.")
    ] = False,
    at: Annotated[
        list[str] | None, repeatable("--at", "x=1/3", "Evaluate both sides here.")
    ] = None,
    best: Annotated[
        str | None, typer.Option(metavar="NAME", help="Enclose the best value of this constant.")
    ] = None,
    steps: Annotated[bool, typer.Option("--steps", help="Show every claim's whole proof.")] = False,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with plots.")
    ] = None,
    latex: Annotated[
        Path | None, typer.Option(metavar="FILE.tex", help="Write the proofs as LaTeX.")
    ] = None,
    as_json: JsonOption = False,
    seed: SeedOption = 0,
) -> None:
    """Prove or refute claims.

    Exit code: 0 if every claim reaches its expected verdict, 1 if any goes against it, 2 for bad
    input, 3 if any falls short, 4 if a formula and its sampler disagree.
    """
    from . import check_actions as actions
    from .check_targets import assignments, resolve_targets

    parts = {"where": where, "integers": integers, "limit": limit, "exists": exists}
    parts |= {"let": assignments("--let", let), "vectors": assignments("--vector", vectors)}
    groups = resolve_targets(targets or [], {key: value for key, value in parts.items() if value})
    if sum(map(bool, (list_only, at, best, report or latex))) > 1:
        raise ValueError("choose one of --list, --at, --best, and --report or --latex")
    if list_only:
        code = actions.list_claims(groups, as_json)
    elif at:
        code = actions.evaluate_claims(groups, assignments("--at", at), budget, seed, as_json)
    elif best:
        code = actions.find_constants(groups, best, budget, seed, as_json)
    else:
        outputs = actions.Outputs(as_json, steps, report, latex)
        outputs.refuse_overwriting(targets or [])
        code = actions.check_claims(groups, budget, seed, outputs)
    raise typer.Exit(code)
