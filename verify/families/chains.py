"""Chains of inequalities: a goal with the steps that it continues taken away."""

from collections.abc import Iterator, Sequence

from ..kernel.facts import NONNEGATIVE, NULL, Fact
from ..kernel.region import Region
from ..kernel.terms import ONE, summands
from ..proof.forms import logarithmic_forms

_MAX_CONTINUED = 25


def remainders(goal: Fact, steps: Sequence[Fact]) -> list[Fact]:
    """Facts that each imply the goal: it less positive multiples of steps that cancel a term."""
    found, waiting = {goal: None}, [goal] if goal.is_inequality else []
    for _ in range(_MAX_CONTINUED):
        if not waiting:
            break
        waiting.remove(smallest := min(waiting, key=lambda fact: fact.term.size))
        for rest in (rest for step in steps for rest in _less(smallest, step)):
            if rest not in found:
                found[rest] = None
                waiting.append(rest)
    return list(found)


def _less(goal: Fact, step: Fact) -> Iterator[Fact]:
    if not (step.is_inequality or step.signs == NULL):
        return
    weights = dict(summands(step.term))
    for part, weight in summands(goal.term):
        if part is not ONE and part in weights:
            multiple = weight / weights[part]
            if multiple > 0 or step.signs == NULL:
                signs = NONNEGATIVE if step.strict else goal.signs
                yield Fact(goal.term - step.term * multiple, signs)


def in_logarithms(fact: Fact, region: Region) -> Fact:
    """A comparison of two positive terms, as one of their logarithms."""
    forms = logarithmic_forms(fact.term, region) if len(summands(fact.term)) == 2 else []
    return Fact(forms[0], fact.signs) if forms else fact
