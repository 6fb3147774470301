"""Certifying a counterexample, by reading the claim afresh with the witness's numbers in it."""

import math

from flint import arb, ctx, fmpq

from ..theory.errors import ClaimError
from .kernel.balls import Point, Value
from .kernel.facts import Fact
from .kernel.polynomials import factor, is_zero
from .kernel.region import EVERYWHERE
from .kernel.simplification import cancels, simplify, with_closed_forms
from .kernel.terms import NUMBER, Term, number, subterms
from .kernel.translation import Requirement
from .problem import Comparison, Problem
from .result import Refuted, Side

_PRECISIONS = (96, 512, 4096)
_SHORT_FRACTION_BITS = 130


def truth(fact: Fact) -> bool | None:
    """Whether a fact about a defined constant holds; None if that is not certain."""
    sign = Point({}).sign(fact.term, _PRECISIONS[:2])
    if sign is None:
        term = simplify(fact.term, EVERYWHERE)
        sign = 0 if is_zero(term) else Point({}).sign(term, _PRECISIONS)
    return None if sign is None else sign in fact.signs


def is_met(requirement: Requirement) -> bool:
    if requirement.scope:
        return EVERYWHERE.given(*requirement.scope).holds(requirement.fact)
    return truth(requirement.fact) is True


def is_in_domain(concrete: Problem) -> bool:
    """Whether every condition of a problem without variables certainly holds."""
    return all(map(truth, concrete.conditions)) and all(map(is_met, concrete.domain_requirements))


def is_defined_in_domain(concrete: Problem) -> bool:
    known = (
        r for r in concrete.requirements if not _mentions_any(r.fact.term, concrete.opaque_calls)
    )
    return is_in_domain(concrete) and bool(concrete.comparisons) and all(map(is_met, known))


def _mentions_any(term: Term, parts: list[Term]) -> bool:
    return not set(subterms(term)).isdisjoint(parts)


def failing_comparison(problem: Problem, point: Point) -> Comparison | None:
    """A comparison that is certainly defined and false at a point certainly in the domain."""
    try:
        concrete = Problem(problem.claim, problem.named(point))
        if concrete.opaque_calls or not is_defined_in_domain(concrete):
            return None
        # Whether an exponent is an integer by its form shows only before numbers are put in.
        numbers = {variable: number(value) for variable, value in point.values.items()}
        if not all(truth(r.fact.at(numbers)) for r in problem.unmet_requirements(point)):
            return None
        return next((c for c in concrete.comparisons if truth(c.fact) is False), None)
    except (ArithmeticError, ClaimError):
        return None


def refutation(problem: Problem, point: Point, found_by: str) -> Refuted | None:
    comparison = failing_comparison(problem, point)
    if comparison is None:
        return None
    gap = _precise(comparison.fact.term, 20)
    miss = _decimal(abs(gap), 3) if gap < 0 or gap > 0 else "0"
    sides = describe_sides(comparison)
    exact = all(side.exact for side in sides)
    method = f"witness from {found_by}, certified in {'exact' if exact else 'ball'} arithmetic"
    return Refuted(method, problem.named(point), sides, miss)


def _precise(term: Term, bits: int) -> Value:
    value: Value = fmpq(0)
    term = with_closed_forms(term, EVERYWHERE)
    for precision in _PRECISIONS:
        value = Point({}).value(term, precision)
        if isinstance(value, fmpq) or value.rel_accuracy_bits() > bits:
            return value
    return fmpq(0) if cancels(term, EVERYWHERE) else value


def _decimal(value: Value, digits: int) -> str:
    with ctx.workprec(4 * digits + 64):
        ball = arb(value)
        mantissa, _, exponent = ball.str(digits, radius=False).partition("e")
    if not ball.is_finite():
        return "unknown"
    return (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + (
        exponent and f"e{exponent}"
    )


def describe_sides(comparison: Comparison) -> list[Side]:
    """Both sides, with enough digits to tell them apart."""
    gap, size = (
        _precise(term, 20) for term in (comparison.left - comparison.right, comparison.left)
    )
    closeness = float((abs(arb(size)) / abs(arb(gap))).log()) / math.log(10) if gap != 0 else 0
    digits = 7 if not math.isfinite(closeness) else min(max(7, int(closeness) + 4), 60)
    sides = []
    for term in (comparison.left, comparison.right):
        value = _precise(term, 4 * digits)
        if isinstance(value, arb) and term.size < 400:
            reduced = factor(simplify(term, EVERYWHERE))
            value = reduced.value if reduced.kind is NUMBER else value
        is_short = isinstance(value, fmpq) and value.height_bits() <= _SHORT_FRACTION_BITS
        sides.append(Side(str(value) if is_short else None, _decimal(value, digits)))
    return sides
