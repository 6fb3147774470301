"""Tactics that need only algebra: equations, factors, and variables that occur linearly."""

from collections.abc import Iterator

from ..kernel.facts import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, NULL, POSITIVE, Fact
from ..kernel.polynomials import linear_parts
from ..kernel.region import region_of
from ..kernel.signs import signs_by_coefficients
from ..kernel.terms import NUMBER, Term, factors, in_order
from ..search.points import sampled_signs
from .forms import core
from .goal import CHEAP, USUAL, Goal, Reduction


def eliminated(goal: Goal, equation: Fact, variable: Term) -> tuple[Goal, Term] | None:
    """The goal with the variable replaced by its value from an equation of the region."""
    bounds = goal.region.solve(equation, variable)
    if not bounds:
        return None
    value = bounds[0].value
    if variable.whole and value.kind is NUMBER and not value.whole:
        return Goal(goal.fact, region_of([Fact(-value * value, POSITIVE)])), value
    others = region_of(fact for fact in goal.region.facts if fact != equation.normalised())
    return Goal(goal.fact.at({variable: value}), others.at({variable: value})), value


def use_equation(goal: Goal) -> Iterator[Reduction]:
    for equation in (fact for fact in goal.region.facts if fact.signs == NULL):
        options = [
            (
                variable.whole,
                variable.whole and not result[1].whole,
                result[1].size,
                variable,
                result,
            )
            for variable in in_order(equation.term.free)
            if (result := eliminated(goal, equation, variable))
        ]
        if options:
            *_, variable, (reduced, value) = min(options, key=lambda option: option[:3])
            yield Reduction(f"put `{variable} == {value}`", [reduced], final=True)


def split_relation(goal: Goal) -> Iterator[Reduction]:
    if goal.fact.signs == NONZERO:
        for signs in (POSITIVE, NEGATIVE):
            yield Reduction("it has a fixed sign", [goal.about(goal.term, signs)])
    elif goal.fact.signs == NULL:
        both = [goal.about(goal.term, signs) for signs in (NONNEGATIVE, NONPOSITIVE)]
        yield Reduction("prove both inequalities", both)


def by_coefficients(goal: Goal) -> Iterator[Reduction]:
    if signs_by_coefficients(goal.term, goal.region) <= goal.fact.signs:
        yield Reduction("a polynomial whose Bernstein coefficients have one sign")


def use_factors(goal: Goal) -> Iterator[Reduction]:
    reduced = core(goal.term, goal.region)
    coefficient, powers = factors(reduced)
    if goal.fact.signs == NULL or (len(powers) == 1 and powers[0][1] == 1):
        if reduced.size < goal.term.size:
            yield Reduction("clear factors of known sign", [goal.about(reduced)])
        return
    if not powers or goal.fact.signs == NONZERO:
        parts = [goal.about(base) for base, _ in powers] or [goal.about(reduced)]
        yield Reduction("factorise", parts)
        return
    sign, parts, changing = 1 if coefficient > 0 else -1, [], []
    zero = goal.fact.signs & NULL
    for base, power in powers:
        seen = sampled_signs(base, goal.region)
        if power.q != 1 or power.p % 2 == 0:
            parts += [goal.about(base, NONZERO)] if goal.fact.strict else []
        elif seen >= NONZERO:
            changing.append(base)
        else:
            sign *= -1 if -1 in seen else 1
            parts.append(goal.about(base, (NEGATIVE if -1 in seen else POSITIVE) | zero))
    if changing:
        yield by_sign_of(goal, min(changing, key=lambda base: base.size), CHEAP)
    elif sign > 0:
        yield Reduction("factorise; each factor has a fixed sign", parts)


def by_sign_of(goal: Goal, term: Term, cost: int) -> Reduction:
    """Cases on a term that is defined wherever the goal's term is."""
    possible = goal.region.signs(term)
    cases = [
        goal.given(Fact.of(term, signs))
        for signs in (NULL, POSITIVE, NEGATIVE)
        if signs <= possible
    ]
    return Reduction(f"take cases on the sign of `{term}`", cases, cost)


def use_linear_bound(goal: Goal) -> Iterator[Reduction]:
    """A term that is linear in a variable is least at one of that variable's bounds."""
    if not goal.fact.is_inequality:
        return
    for variable in in_order(goal.term.free):
        if (parts := linear_parts(goal.term, variable)) is None:
            continue
        slope, intercept = parts
        bounds = goal.region.bounds(variable)
        for bound in bounds:
            signs = POSITIVE if bound.side > 0 else NEGATIVE
            at_bound = slope * bound.value + intercept
            reason = f"it is linear in `{variable}`, and `{bound.fact(variable)}`"
            yield Reduction(reason, [goal.about(slope, signs | NULL), goal.about(at_bound)], CHEAP)
            if goal.fact.strict and bound.strict:
                parts = [goal.about(slope, signs), goal.about(at_bound, NONNEGATIVE)]
                yield Reduction(reason, parts, CHEAP)
        for low, high in ((a, b) for a in bounds for b in bounds if a.side > 0 > b.side):
            ends = [goal.about(slope * b.value + intercept) for b in (low, high)]
            yield Reduction(f"it is linear in `{variable}`; check both ends", ends, USUAL)
