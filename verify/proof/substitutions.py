"""Changes of variable that leave fewer variables, or remove a floor."""

from collections.abc import Iterator
from itertools import combinations

from ..kernel.facts import ANY, NONNEGATIVE, NULL, POSITIVE, Fact
from ..kernel.simplification import simplify
from ..kernel.terms import CALL, PRODUCT, SUM, Term, in_order, subterms, summands
from .algebra import eliminated
from .forms import core, logarithmic_forms
from .goal import CHEAP, FREE, Goal, Reduction

_MAX_CANDIDATES = 14


def name_floor(goal: Goal) -> Iterator[Reduction]:
    floors = [part for part in subterms(goal.term) if part.calls("floor")]
    floors += [
        p for f in goal.region.facts for p in subterms(f.term) if p.calls("floor") and floors
    ]
    if floors:
        floor = floors[0]
        whole = goal.new_symbol(_unused_name(goal, "mjklq"), floor, whole=True)
        fraction = floor.args[0] - whole
        region = goal.region.at({floor: whole})
        region = region.given(Fact(fraction, NONNEGATIVE), Fact(1 - fraction, POSITIVE))
        yield Reduction(
            f"write `{whole} == {floor}`", [Goal(goal.fact.at({floor: whole}), region)], FREE
        )


def _unused_name(goal: Goal, choices: str = "tuvwzrs") -> str:
    taken = {variable.name for variable in goal.term.free | goal.region.free}
    names = (letter + suffix for suffix in ("", "_1", "_2", "_3") for letter in choices)
    return next(name for name in names if name not in taken)


def _with_fewer_variables(changed: Goal, before: int) -> Goal | None:
    term = simplify(changed.term, changed.region)
    for form in (core(term, changed.region), *logarithmic_forms(term, changed.region)[:1]):
        essence = core(form, changed.region)
        if len(essence.free) < before:
            return changed.about(essence)
    return None


def change_variable(goal: Goal) -> Iterator[Reduction]:
    variables = in_order(goal.term.free)
    if len(variables) < 2 or any(variable.whole for variable in variables):
        return
    # Unlike a logarithm or a power, such a call cannot give up a variable to a neighbour.
    rigid = [
        a
        for p in subterms(goal.term)
        if p.kind is CALL and p.name not in ("exp", "log")
        for a in p.args
    ]
    alone = {variable for arg in rigid if len(arg.free) == 1 for variable in arg.free}
    for unit in [v for v in variables if not alone and goal.region.signs(v) == POSITIVE][:2]:
        scaled = {v: goal.new_symbol(v.name, v * unit) * unit for v in variables if v is not unit}
        changed = Goal(goal.fact.at(scaled), goal.region.at(scaled))
        if reduced := _with_fewer_variables(changed, len(variables)):
            yield Reduction(
                f"it is homogeneous, so measure all in units of `{unit}`", [reduced], CHEAP
            )
            return
    inner = [a for p in subterms(goal.term) if p.kind in (CALL, PRODUCT) for a in p.args]
    candidates = [part for part in inner if len(part.free) > 1 and part.kind in (SUM, PRODUCT)]
    for a, b in combinations(variables, 2):
        candidates += [a * b, a - b, *([a / b] if 0 not in goal.region.signs(b) else [])]
    for meaning in list(dict.fromkeys(candidates))[:_MAX_CANDIDATES]:
        if meaning.free.isdisjoint(alone) and (reduced := _named(goal, meaning)):
            yield reduced
            return


def _renamings(goal: Goal, meaning: Term) -> Iterator[tuple[str, Goal]]:
    """The goal with a new variable for a term that is defined on it, in place of an old one."""
    new = goal.new_symbol(_unused_name(goal), meaning)
    equation, signs = Fact(new - meaning, NULL), goal.region.signs(meaning)
    widened = goal.given(equation, *([Fact.of(new, signs)] if signs and signs != ANY else []))
    for variable in in_order(meaning.free):
        if not variable.whole and (result := eliminated(widened, equation, variable)):
            yield f"change variable to `{new} == {meaning}`", result[0]


def _named(goal: Goal, meaning: Term) -> Reduction | None:
    for reason, changed in _renamings(goal, meaning):
        if reduced := _with_fewer_variables(changed, len(goal.term.free)):
            return Reduction(reason, [reduced], CHEAP)
    return None


def name_constrained_part(goal: Goal) -> Iterator[Reduction]:
    """A product that the conditions bound makes a good variable, if the goal then shrinks."""
    parts = (part for fact in goal.region.facts for part, _ in summands(fact.term))
    for meaning in dict.fromkeys(p for p in parts if len(p.free) > 1 and p.free <= goal.term.free):
        options = [
            (reason, changed.about(simplify(changed.term, changed.region)))
            for reason, changed in _renamings(goal, meaning)
        ]
        for reason, changed in sorted(options, key=lambda option: option[1].term.size)[:1]:
            if changed.term.size < goal.term.size:
                yield Reduction(reason, [changed], CHEAP)
