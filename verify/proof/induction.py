"""Tactics for integers, and for real variables along which a recurrence holds."""

from collections.abc import Iterator
from math import lcm

from ...theory.functions import FUNCTIONS
from ..kernel.balls import is_moderate, rational_near
from ..kernel.calculus import Level
from ..kernel.facts import NONNEGATIVE, NULL, POSITIVE, Fact
from ..kernel.polynomials import linear_parts
from ..kernel.region import Bound
from ..kernel.simplification import simplify
from ..kernel.terms import NUMBER, Term, in_order, number, substitute, subterms
from .forms import core, forms, transcendental_parts
from .goal import CHEAP, DEAR, FREE, USUAL, Approach, Goal, Reduction, regularity_goals
from .monotonicity import corridor, ends

_MAX_CASES = 3_000
_FEW_CASES = 12
_THRESHOLDS = (2, 8, 40, 300, 2_500)


def _integers(goal: Goal) -> list[Term]:
    return in_order(variable for variable in goal.term.free if variable.whole)


def _needs_integers(term: Term) -> bool:
    return any(p.binds or p.calls("pow") or p.calls("floor") for p in subterms(term))


def _relaxed(goal: Goal, variables: list[Term]) -> Goal:
    reals = {variable: goal.new_symbol(variable.name, variable) for variable in variables}
    return Goal(goal.fact.at(reals), goal.region.at(reals))


def _range(goal: Goal, variable: Term) -> tuple[int | None, int | None]:
    low, high = goal.region.enclosure(variable)
    return (
        int(rational_near(low).ceil()) if is_moderate(low) else None,
        int(rational_near(high).floor()) if is_moderate(high) else None,
    )


def _each_value(goal: Goal, variable: Term, values: range) -> list[Goal]:
    return [goal.given(Fact(variable - value, NULL)) for value in values]


def enumerate_values(goal: Goal) -> Iterator[Reduction]:
    for variable in _integers(goal):
        low, high = _range(goal, variable)
        if low is not None and high is not None and high - low < _MAX_CASES:
            cost = FREE if high - low < _FEW_CASES else USUAL if len(goal.term.free) == 1 else DEAR
            cases = _each_value(goal, variable, range(low, high + 1))
            yield Reduction(f"check each `{variable}` from {low} to {high}", cases, cost)


def relax_integers(goal: Goal) -> Iterator[Reduction]:
    integers = _integers(goal)
    if not integers or any(part.binds and part.free for part in subterms(goal.term)):
        return
    names = ", ".join(f"`{variable}`" for variable in integers)
    cost = USUAL if _needs_integers(goal.term) else FREE
    yield Reduction(f"it holds even for real {names}", [_relaxed(goal, integers)], cost)


def peel_first_values(goal: Goal) -> Iterator[Reduction]:
    """Check the first values of an integer one by one, and the rest as a real or by induction."""
    for variable in _integers(goal):
        for bound in goal.region.bounds(variable):
            if bound.value.whole and not bound.strict:
                gap = (variable - bound.value) * bound.side
                cases = [goal.given(Fact(gap, NULL)), goal.given(Fact(gap, POSITIVE))]
                yield Reduction(f"take `{variable} == {bound.value}` apart", cases, USUAL)
        low, _ = _range(goal, variable)
        if low is not None and len(goal.term.free) == 1:
            for rank, count in enumerate(_THRESHOLDS):
                rest = goal.given(Fact(variable - number(low + count), NONNEGATIVE))
                first = goal.given(Fact(number(low + count) - variable, POSITIVE))
                rest = rest if _needs_integers(goal.term) else _relaxed(rest, [variable])
                reason = f"take `{variable} < {low + count}` apart from the rest"
                yield Reduction(reason, [rest, first], CHEAP + rank)


def _stride(term: Term, variable: Term) -> int | None:
    """A step of the variable that moves each recurrent call's argument by integers."""
    denominators = []
    for part in transcendental_parts(term, variable):
        if part.binds or (part.name in FUNCTIONS and FUNCTIONS[part.name].steps):
            for arg in part.args[2:] if part.binds else part.args:
                slope = (linear_parts(arg, variable) or (variable,))[0]
                if slope.kind is NUMBER and slope.value:
                    denominators.append(int(slope.value.q))
    return lcm(*denominators) if denominators else None


def by_induction(goal: Goal) -> Iterator[Reduction]:
    """Each step towards an end lowers the term, and it is not negative at that end."""
    if not goal.fact.is_inequality:
        return
    for variable in in_order(goal.term.free):
        recurrent = _stride(goal.term, variable)
        if recurrent is None and not variable.whole:
            continue
        candidates = []
        for form in forms(goal.term, variable, goal.region):
            for side in (1, -1):
                for end in ends(goal.region, variable, side):
                    on_lattice = end and variable.whole and end.value.whole and not end.strict
                    if on_lattice or (end is None and side < 0):
                        stride = 1 if end else recurrent or 1
                        candidates.append(_induction(goal, form, variable, side, end, stride))
        candidates.sort(key=lambda option: core(option.goals[0].term, option.goals[0].region).size)
        for rank, option in enumerate(candidates[:6]):
            yield option._replace(cost=(USUAL if recurrent else DEAR) + rank // 2)


def by_telescoping(goal: Goal) -> Iterator[Reduction]:
    """An identity for a sum holds at the first value, and no step changes the difference."""
    if goal.fact.signs != NULL or not any(part.binds for part in subterms(goal.term)):
        return
    for variable in _integers(goal):
        for end in filter(None, ends(goal.region, variable, 1)):
            if end.value.whole and not end.strict:
                yield _induction(goal, goal.term, variable, 1, end, 1)._replace(cost=FREE)


def _induction(
    goal: Goal, form: Term, variable: Term, side: int, end: Bound | None, stride: int
) -> Reduction:
    path = corridor(goal.region, variable, side, end)
    inner = path.given(end._replace(strict=True).fact(variable)) if end else path
    previous = substitute(form, {variable: variable - side * stride})
    gain = simplify(simplify(form, inner) - simplify(previous, inner), inner)
    defined = regularity_goals(form, variable, Level.DEFINED, path)
    others = goal.region.without(variable)
    if end:
        start = Goal(Fact(form, goal.fact.signs).at({variable: end.value}), others)
        reason = f"induction on `{variable}` from `{end.value}`"
        kept = Fact(gain, NONNEGATIVE if goal.fact.is_inequality else NULL)
        return Reduction(reason, [Goal(kept, inner), start, *defined])
    limit = Goal(Fact(form, NONNEGATIVE), others, Approach(variable, side, None))
    reason = f"`{form}` falls with each step of {stride} in `{variable}`, towards its limit"
    return Reduction(reason, [Goal(Fact(gain, goal.fact.signs), inner), limit, *defined])
