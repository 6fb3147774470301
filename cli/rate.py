"""`stickbreak rate`."""

from typing import Annotated, Any

import typer

from ..verify.budget import DEFAULT_BUDGET
from .conventions import ExitCode, JsonOption, print_json, repeatable


def _formula(help: str) -> Any:
    return typer.Option(metavar="EXPR", help=help, show_default=False)


def rate(
    smoothness: Annotated[
        str | None, _formula("A number, a symbol or 'supersmooth'. Default: beta.")
    ] = None,
    dimension: Annotated[str | None, _formula("Of the data. Default: d.")] = None,
    tails: Annotated[
        str | None, _formula("The truth's tail exponent, or 'inf'. Default: tau, or r0.")
    ] = None,
    kappa: Annotated[
        str | None, _formula("Of the covariance prior. Default: 2, as for an inverse Wishart.")
    ] = None,
    largest_group: Annotated[
        str, typer.Option(metavar="EXPR", help="Its size, given the smallest size n.")
    ] = "n",
    prior_mass: Annotated[
        str | None, _formula("Your own prior: minus the log mass of a ball of radius eps.")
    ] = None,
    entropy: Annotated[
        str | None, _formula("Your own prior: the log covering number at radius eps.")
    ] = None,
    remainder: Annotated[
        list[str] | None,
        repeatable("--remainder", "SIZE=EXPR", "Minus the log mass beyond a size of the sieve."),
    ] = None,
    approximation: Annotated[
        list[str] | None,
        repeatable("--approximation", "NAME=EXPR", "The error that a tuning variable leaves."),
    ] = None,
    where: Annotated[
        list[str] | None, repeatable("--where", "COND", "A condition, as 'd >= kappa'.")
    ] = None,
    at: Annotated[list[str] | None, repeatable("--at", "n=1e6", "Evaluate the rate here.")] = None,
    budget: Annotated[float, typer.Option(metavar="SECONDS", help="Time in all.")] = DEFAULT_BUDGET,
    as_json: JsonOption = False,
) -> None:
    """Solve for a posterior contraction rate.

    By default it is that of the boosted HDP mixture of Gaussians. Exit code: 0 if the rate is
    proved to balance the terms, 2 for bad input, 3 if it is not proved or does not tend to 0.
    """
    from ..verify.rates.gaussian_mixtures import mixture_rate
    from ..verify.rates.solver import solve_rate
    from .check_targets import assignments

    model = {"smoothness": smoothness, "dimension": dimension, "tails": tails, "kappa": kappa}
    model = {name: value for name, value in model.items() if value is not None}
    own = {
        "prior_mass": prior_mass,
        "entropy": entropy,
        "remainder": assignments("--remainder", remainder),
        "approximation": assignments("--approximation", approximation),
    }
    is_own = any(value not in (None, {}) for value in own.values())
    if is_own and model:
        raise ValueError(f"--{min(model)} is for the built-in model; put it in your own terms")
    point = assignments("--at", at)
    shared = {"largest_group": largest_group, "where": where or (), "budget": budget}
    found = solve_rate(**own, **shared) if is_own else mixture_rate(**model, **shared)
    value = found.at(**point) if point else None
    if as_json:
        print_json(found.to_json() | {"value": value})
    else:
        from ..report.rates import print_rate

        print_rate(found, value=value)
    is_settled = found.is_proved and found.vanishes is not False
    raise typer.Exit(ExitCode.OK if is_settled else ExitCode.INCONCLUSIVE)
