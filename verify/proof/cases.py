"""Tactics that cut the region into pieces."""

from collections.abc import Iterator

from flint import fmpq

from ...theory.functions import FUNCTIONS
from ..kernel.facts import NONNEGATIVE, NONZERO, NULL, POSITIVE, Fact
from ..kernel.polynomials import factor
from ..kernel.terms import CALL, Term, factors, in_order, number, substitute, subterms, summands
from ..kernel.translation import conditions
from ..search.points import sampled_signs
from .algebra import by_sign_of
from .forms import core, divisors
from .goal import CHEAP, FREE, USUAL, Goal, Reduction, defined_goals
from .monotonicity import ranked_slopes


def split_pieces(goal: Goal) -> Iterator[Reduction]:
    """Cases in which an abs, a max or a like function can be rewritten."""
    for part in subterms(goal.term):
        function = FUNCTIONS.get(part.name) if part.kind is CALL and part.free else None
        for rule in function.rewrites if function else ():
            for condition in conditions(rule.when, part.name, part.args):
                signs = goal.region.signs(condition.term)
                if condition.is_inequality and signs & condition.signs and signs - condition.signs:
                    assert function is not None
                    cases = [goal.given(condition), goal.given(condition.negation())]
                    piecewise = not function.derivatives
                    yield Reduction(
                        f"either `{condition}` or not", cases, FREE if piecewise else USUAL
                    )
                    if piecewise:
                        return


def split_boundary(goal: Goal) -> Iterator[Reduction]:
    """Take the faces of the region apart, so that calculus can work on its interior."""
    for fact in goal.region.facts:
        variables = [v for v in fact.term.free & goal.term.free if not v.whole]
        if fact.signs == NONZERO and not fact.term.free.isdisjoint(goal.term.free):
            if goal.region.signs(fact.term) == NONZERO:
                yield by_sign_of(goal, fact.term, FREE)._replace(final=True)
        elif fact.signs == NONNEGATIVE and any(goal.region.solve(fact, v) for v in variables):
            if any(other == Fact(fact.term, NULL) for other in goal.region.facts):
                continue
            cases = [goal.given(Fact(fact.term, signs)) for signs in (NULL, POSITIVE)]
            yield Reduction(f"take `{Fact(fact.term, NULL)}` apart", cases, final=True)


def _changes_sign(term: Term, goal: Goal) -> bool:
    return sampled_signs(term, goal.region) >= NONZERO


def split_at_turning_points(goal: Goal) -> Iterator[Reduction]:
    """Cut where the sides touch, or where a factor of a derivative or of a divisor vanishes."""
    if not goal.fact.is_inequality:
        return
    cuts: dict[Term, int] = {}
    for variable in in_order(v for v in goal.term.free if not v.whole):
        for cut in _touching_cuts(goal, variable):
            cuts.setdefault(cut, CHEAP)
        for cut, cost in _factor_cuts(goal, variable):
            solvable = any(goal.region.solve(Fact(cut, NULL), v) for v in cut.free)
            if solvable and cut not in cuts and -cut not in cuts and _changes_sign(cut, goal):
                special = any(
                    p.kind is CALL and p.name not in ("exp", "log", "pi") for p in subterms(cut)
                )
                cuts[cut] = cost + USUAL * special
    for variable in in_order(goal.term.free):
        bounds = goal.region.bounds(variable)
        for a, b in ((a, b) for i, a in enumerate(bounds) for b in bounds[:i] if a.side == b.side):
            if _changes_sign(a.value - b.value, goal):
                cuts.setdefault(a.value - b.value, USUAL)
        if _changes_sign(variable - 1, goal) and len(goal.term.free) > 1:
            cuts.setdefault(variable - 1, USUAL + CHEAP)
    for cut, cost in cuts.items():
        cases = by_sign_of(goal, cut, cost)
        yield cases._replace(goals=[*defined_goals(cut, goal.region), *cases.goals])


def _touching_cuts(goal: Goal, variable: Term) -> Iterator[Term]:
    places = [number(fmpq(k, 2)) for k in (0, 2, 1, 4, -2)] + in_order(goal.term.free - {variable})
    for part in subterms(goal.term):
        if part.kind is CALL and variable in part.free and len(part.args) == 1:
            inner = part.args[0] - 1 if part.name == "log" else part.args[0]
            roots = goal.region.solve(Fact(inner, NULL), variable)
            places += [root.value for root in roots[:1]]
    for place in dict.fromkeys(places):
        try:
            there = substitute(goal.term, {variable: place})
            touches = not sampled_signs(there, goal.region) - NULL
        except ArithmeticError:
            continue
        if touches and _changes_sign(variable - place, goal):
            yield variable - place


def _factor_cuts(goal: Goal, variable: Term) -> Iterator[tuple[Term, int]]:
    for rank, (_, slope) in enumerate(ranked_slopes(goal, variable)):
        for base, _ in factors(core(slope, goal.region))[1]:
            yield base, CHEAP if rank == 0 else USUAL
            calls = [
                part for part, _ in summands(base) if part.kind is CALL and len(part.args) == 1
            ]
            if len(calls) == len(summands(base)) == 2 and calls[0].name == calls[1].name:
                yield calls[0].args[0] - calls[1].args[0], CHEAP
    for divisor in divisors(core(goal.term, goal.region), variable):
        for base, _ in factors(factor(divisor))[1]:
            yield base, USUAL
