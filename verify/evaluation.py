"""Both sides of a claim at one point."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from flint import arb

from ..theory.claim import Claim
from ..theory.errors import ClaimError
from ..theory.language.syntax import parse_expression
from .budget import Deadline
from .domain import needs
from .kernel.balls import Point
from .kernel.facts import OPERATORS
from .kernel.intervals import enclose
from .kernel.polynomials import TooLarge
from .kernel.terms import Undefined
from .problem import Problem
from .result import Estimate, Side, Values
from .witness import describe_sides, is_in_domain, is_met, truth

_DRAWS = 2**19


@dataclass(frozen=True)
class Evaluation:
    """`holds` is None where that is not certain, or the relation is about a limit."""

    point: Values
    in_domain: bool
    sides: Sequence[tuple[Side, Side]]
    """One pair for each relation of the statement."""
    holds: bool | None
    estimates: Sequence[Estimate] = ()


def _rational(name: str, value: Any) -> Fraction:
    exact = parse_expression(str(value)).value
    if exact is None:
        raise ClaimError(f"the value of {name} must be a rational number, not {str(value)!r}")
    return exact


def _flattened(claim: Claim, given: Mapping[str, Any]) -> dict[str, Fraction]:
    values = {}
    for name, value in given.items():
        if name in claim.vectors and isinstance(value, list | tuple):
            values |= {f"{name}[{i + 1}]": _rational(name, entry) for i, entry in enumerate(value)}
        else:
            values[name] = _rational(name, value)
    for name, length in claim.lengths.items():
        if length.kind == "name" and (count := sum(key.startswith(f"{name}[") for key in values)):
            values.setdefault(length.name, Fraction(count))
    return values


def evaluate_at(
    claim: Claim, given: Mapping[str, Any], deadline: Deadline, seed: int
) -> Evaluation:
    if claim.is_about_unknowns:
        raise ClaimError(f"{claim.id} is about an unknown function or constant, with no values")
    values = _flattened(claim, given)
    if missing := [name for name in claim.symbols if name not in values]:
        raise ClaimError(f"{claim.id} needs a value for {', '.join(missing)}")
    try:
        problem = Problem(claim, values)
        if problem.variables:
            raise ClaimError(
                f"{claim.id} needs a value for {', '.join(map(str, problem.variables))}"
            )
        for name in values.keys() - {*claim.symbols, *problem.entry_names}:
            raise ClaimError(f"{claim.id} has no symbol {name}")
        for requirement in problem.requirements:
            if requirement.fact.is_absurd or not (problem.opaque_calls or is_met(requirement)):
                raise ClaimError(f"undefined or not real at this point: {needs(requirement)}")
    except Undefined:
        raise ClaimError("a vector's length must be a positive integer") from None
    except TooLarge as error:
        raise ClaimError(str(error)) from None
    if problem.opaque_calls:
        return _by_simulation(problem, deadline, seed)
    truths = [truth(c.fact) if c.operator in OPERATORS else None for c in problem.comparisons]
    holds = False if False in truths else None if None in truths else True
    sides = [describe_sides(comparison) for comparison in problem.comparisons]
    return Evaluation(
        values, is_in_domain(problem), [(left, right) for left, right in sides], holds
    )


def _by_simulation(problem: Problem, deadline: Deadline, seed: int) -> Evaluation:
    from .simulation.trials import Simulation

    simulation = Simulation(problem.claim, seed)
    trial = simulation.trial(problem.fixed, _DRAWS, deadline, least_draws=_DRAWS)
    if trial is None:
        raise ClaimError("this claim can be simulated only at a point of its domain")
    kept = Problem(problem.claim, problem.fixed, keep_quantities=True)

    def side(term: Any) -> Side:
        if (value := arb(Point({}).value(term))).is_finite():
            return Side(None, value.str(7, radius=False))
        low, high = enclose(term, dict(simulation.intervals_found))
        return Side(None, f"between {low.str(4, radius=False)} and {high.str(4, radius=False)}")

    sides = [(side(c.left), side(c.right)) for c in kept.comparisons]
    return Evaluation(problem.fixed, True, sides, trial.holds, trial.estimates)
