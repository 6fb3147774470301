"""Tactics for conditions that are not linear: forget, combine, subtract or contradict them."""

from collections.abc import Iterator

from ..kernel.facts import NONNEGATIVE, NULL, POSITIVE, Fact
from ..kernel.polynomials import expand, factor
from ..kernel.region import Region, region_of
from ..kernel.simplification import simplify
from ..kernel.terms import CALL, ONE, Term, subterms
from .forms import by_calls, core, logarithmic_forms
from .goal import CHEAP, FREE, USUAL, Goal, Reduction


def _nonlinear(region: Region) -> list[Fact]:
    return [fact for fact in region.facts if fact not in region.linear.facts]


def forget_conditions(goal: Goal) -> Iterator[Reduction]:
    """A smaller list of conditions has fewer faces and simpler bounds."""
    hard = _nonlinear(goal.region)
    foreign = [fact for fact in hard if not fact.term.free <= goal.term.free]
    unsolved = [f for f in hard if not all(goal.region.solve(f, v) for v in f.term.free)]
    for dropped in dict.fromkeys(map(tuple, (hard, unsolved, foreign))):
        if dropped:
            kept = region_of(fact for fact in goal.region.facts if fact not in dropped)
            yield Reduction("some conditions are not needed", [Goal(goal.fact, kept)], FREE)


def combine_conditions(goal: Goal) -> Iterator[Reduction]:
    if len(_nonlinear(goal.region)) > 1:
        from .smt import is_linear_consequence

        premises = [Fact(expand(simplify(t, goal.region)), signs) for t, signs in goal.region.facts]
        if is_linear_consequence(Fact(expand(goal.term), goal.fact.signs), premises, goal.region):
            yield Reduction("a linear combination of the conditions (Z3)")


def _calls(term: Term) -> int:
    return sum(part.kind is CALL and bool(part.free) for part in subterms(term))


def subtract_condition(goal: Goal) -> Iterator[Reduction]:
    """Take away a multiple of a condition, perhaps in logarithms, so that a call cancels."""
    region = goal.region
    if not goal.fact.is_inequality:
        return
    for fact in (fact for fact in _nonlinear(region) if fact.is_inequality and _calls(fact.term)):
        pairs = [(goal.term, fact.term)]
        for premise in logarithmic_forms(fact.term, region)[:1]:
            pairs += [
                (form, premise) for form in (goal.term, *logarithmic_forms(goal.term, region)[:1])
            ]
        for form, premise in pairs:
            ours, theirs = (by_calls(term, term.free) for term in (form, premise))
            for part in (part for part in theirs if part in ours and part is not ONE):
                if 0 in region.signs(theirs[part]):
                    continue
                weight = factor(ours[part] / theirs[part])
                rest = expand(form) - expand(weight * premise)
                if _calls(factor(rest)) < _calls(form):
                    signs = NONNEGATIVE if fact.strict else goal.fact.signs
                    needed = POSITIVE if fact.strict and goal.fact.strict else POSITIVE | NULL
                    parts = [goal.about(weight, needed), goal.about(rest, signs)]
                    yield Reduction(
                        f"subtract a multiple of `{Fact(premise, fact.signs)}`", parts, CHEAP
                    )
                    break


def by_contraposition(goal: Goal) -> Iterator[Reduction]:
    """Where the goal failed, one of the conditions would fail too."""
    against = Fact(core(goal.term, goal.region), goal.fact.signs).negation()
    if goal.fact.is_inequality and any(goal.region.solve(against, v) for v in against.term.free):
        for fact in (fact for fact in _nonlinear(goal.region) if fact.is_inequality):
            others = region_of(other for other in goal.region.facts if other != fact)
            opposite = Goal(fact.negation(), others.given(against))
            yield Reduction(f"otherwise `{fact}` would fail", [opposite], USUAL)
