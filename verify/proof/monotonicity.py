"""A term that is monotone, or rises and then falls, is least at an end of a variable's range."""

from collections.abc import Iterator
from functools import cache

from ..kernel.calculus import Level, NotSmooth, derivative, regularity
from ..kernel.facts import NEGATIVE, NONNEGATIVE, NONPOSITIVE, NONZERO, NULL, POSITIVE, Fact, Signs
from ..kernel.region import Bound, Region
from ..kernel.simplification import cancels, simplify
from ..kernel.terms import CALL, Term, Undefined, in_order, subterms
from ..search.points import sampled_signs
from .forms import core, forms, transcendental_parts
from .goal import CHEAP, DEAR, USUAL, Approach, Goal, Reduction, regularity_goals

_MAX_FORMS = 3
_MAX_SLOPE_SIZE = 1_500
# Simplifying the derivative of a larger term can take longer than a whole budget.
_MAX_TERM_SIZE = 300


def ranked_slopes(goal: Goal, variable: Term) -> list[tuple[Term, Term]]:
    """Forms of the term with their derivatives, the simplest derivative first."""
    return _ranked_slopes(goal.term, variable, goal.region)


@cache
def _ranked_slopes(term: Term, variable: Term, region: Region) -> list[tuple[Term, Term]]:
    found: dict[Term, tuple[Term, Term]] = {}
    for form in forms(term, variable, region) if term.size < _MAX_TERM_SIZE else ():
        try:
            slope = simplify(derivative(form, variable), region)
        except NotSmooth:
            continue
        if slope.size < _MAX_SLOPE_SIZE:
            found.setdefault(core(slope, region), (form, slope))

    def difficulty(essence: Term) -> tuple[int, int]:
        parts = transcendental_parts(essence, variable)
        calls = [part for part in subterms(essence) if part.kind is CALL and part.free]
        return len(parts) + sum(len(part.args) > 1 for part in parts), essence.size + 9 * len(calls)

    return [found[essence] for essence in sorted(found, key=difficulty)[:_MAX_FORMS]]


def ends(region: Region, variable: Term, side: int) -> list[Bound | None]:
    """The bounds on one side of a variable, or None if it has none."""
    return [bound for bound in region.bounds(variable) if bound.side == side] or [None]


def corridor(region: Region, variable: Term, side: int, end: Bound | None) -> Region:
    """A region that holds the whole way from each point of `region` to one end of the variable."""
    bounds = [bound for bound in region.bounds(variable) if bound.side != side]
    walls = [bound.fact(variable) for bound in (*bounds, *([end] if end else []))]
    return region.without(variable).given(*walls)


def end_goal(
    form: Term, signs: Signs, variable: Term, side: int, end: Bound | None, region: Region
) -> Goal:
    """The form has these signs at an end: its value if it is continuous there, else its limit."""
    others = region.without(variable)
    if end is not None:
        values = {variable: end.value}
        try:
            needs = regularity(form, variable, Level.CONTINUOUS)
            if all(others.given(*scope).holds(fact.at(values)) for fact, scope in needs):
                return Goal(Fact(form, signs).at(values), others)
        except Undefined:
            pass
    return Goal(Fact(form, signs), others, Approach(variable, side, end and end.value))


def _open_variables(goal: Goal) -> list[Term]:
    return [
        variable
        for variable in in_order(goal.term.free)
        if goal.fact.is_inequality
        and not variable.whole
        and all(bound.strict for bound in goal.region.bounds(variable))
    ]


def by_monotonicity(goal: Goal) -> Iterator[Reduction]:
    options = [
        (core(slope, goal.region).size, rank, variable, form, slope)
        for variable in _open_variables(goal)
        for rank, (form, slope) in enumerate(ranked_slopes(goal, variable))
    ]
    for _, rank, variable, form, slope in sorted(options, key=lambda option: option[:2]):
        yield from _along(goal, variable, form, slope, rank)


def by_evident_monotonicity(goal: Goal) -> Iterator[Reduction]:
    """The same where the derivative's sign is plain, without first taking the faces apart."""
    for variable in in_order(v for v in goal.term.free if not v.whole):
        bounds = goal.region.bounds(variable)
        if goal.fact.is_inequality and not all(bound.strict for bound in bounds):
            for form, slope in ranked_slopes(goal, variable)[:2]:
                for reduction in _along(goal, variable, form, slope, 0):
                    *conditions, end = reduction.goals
                    if not end.approach and all(g.region.holds(g.fact) for g in conditions):
                        yield reduction._replace(cost=CHEAP)


def _along(goal: Goal, variable: Term, form: Term, slope: Term, rank: int) -> Iterator[Reduction]:
    seen = sampled_signs(slope, goal.region)
    for side in (s for s in (1, -1) if -s not in seen and (seen - NULL or s > 0)):
        rising = POSITIVE if side > 0 else NEGATIVE
        reason = (
            f"{_subject(goal, form)} {'increases' if side > 0 else 'decreases'} with `{variable}`"
        )
        for end in ends(goal.region, variable, side):
            path = corridor(goal.region, variable, side, end)
            smooth = regularity_goals(form, variable, Level.SMOOTH, path)
            weak_end = end_goal(form, NONNEGATIVE, variable, side, end, goal.region)
            touches = not weak_end.approach and cancels(weak_end.term, weak_end.region)
            cost = (CHEAP if touches else USUAL) + rank
            weakly, strictly = (Goal(Fact.of(slope, s), path) for s in (rising | NULL, rising))
            if not goal.fact.strict:
                yield Reduction(reason, [*smooth, weakly, weak_end], cost)
                continue
            if end is None or end.strict:
                yield Reduction(reason, [*smooth, strictly, weak_end], cost)
            if not touches:
                strict_end = weak_end._replace(fact=Fact(weak_end.term, POSITIVE))
                yield Reduction(reason, [*smooth, weakly, strict_end], cost)


def by_single_peak(goal: Goal) -> Iterator[Reduction]:
    """If the derivative has the sign of something that decreases, the ends are lowest."""
    for variable in _open_variables(goal):
        low, high = (ends(goal.region, variable, side)[-1] for side in (1, -1))
        walls = [bound.fact(variable) for bound in (low, high) if bound]
        path = goal.region.without(variable).given(*walls)
        for form, slope in ranked_slopes(goal, variable):
            if not sampled_signs(slope, goal.region) >= NONZERO:
                continue
            for trend, bend in _ranked_slopes(slope, variable, path):
                if 1 in sampled_signs(bend, path):
                    continue
                smooth = [
                    need
                    for term in (form, trend)
                    for need in regularity_goals(term, variable, Level.SMOOTH, path)
                ]
                falling = Goal(Fact.of(bend, NEGATIVE if goal.fact.strict else NONPOSITIVE), path)
                both_ends = [
                    end_goal(form, NONNEGATIVE, variable, side, end, goal.region)
                    for side, end in ((1, low), (-1, high))
                ]
                reason = f"{_subject(goal, form)} rises and then falls in `{variable}`"
                simple = not transcendental_parts(bend, variable)
                yield Reduction(reason, [*smooth, falling, *both_ends], USUAL if simple else DEAR)


def _subject(goal: Goal, form: Term) -> str:
    return "the gap" if form is goal.term else f"the gap has the sign of `{form}`, which"
