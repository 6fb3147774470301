"""Replacing calls by the bounds that are known for their functions."""

from collections.abc import Iterator
from itertools import permutations

from ...theory.functions import FUNCTIONS
from ..kernel.facts import NONNEGATIVE, NONPOSITIVE, index_range
from ..kernel.polynomials import expand
from ..kernel.simplification import shifted
from ..kernel.terms import CALL, ZERO, Term, add, call, factors, opened, substitute, subterms
from ..kernel.translation import conditions, formula
from ..search.points import sampled_signs
from .forms import by_calls, core, logarithmic_forms
from .goal import CHEAP, USUAL, Goal, Reduction

_MAX_PER_FORM = 6
_SHIFTS = (-1, 0, 1, 3)


def _linear_calls(goal: Goal, form: Term) -> dict[Term, tuple[Term, int]]:
    """{call: (coefficient, its sign)} for the calls that the form has as summands."""
    found = {}
    for part, coefficient in by_calls(form, form.free).items():
        powers = factors(part)[1]
        chosen = [b for b, k in powers if k == 1 and b.kind is CALL and b.name in FUNCTIONS]
        if chosen:
            atom = min(chosen, key=lambda base: base.name in ("exp", "log"))
            weight = coefficient * part / atom
            seen = sampled_signs(weight, goal.region)
            if not seen >= {1, -1} and atom not in found:
                found[atom] = weight, -1 if -1 in seen else 1
    return found


def _estimates(goal: Goal, atom: Term, sign: int, shift: int) -> list[Term]:
    """Terms below the call (sign 1) or above it, from rules whose conditions hold here."""
    function = FUNCTIONS[atom.name]
    moved, offset = atom, ZERO
    if shift and len(atom.args) == 1 and function.steps:
        moved = call(atom.name, atom.args[0] + shift)
        if not all(map(goal.region.holds, conditions(function.domain, atom.name, moved.args))):
            return _estimates(goal, atom, sign, 0)
        offset = shifted(atom, 0, -shift) - moved
    rules = function.lower_bounds if sign > 0 else function.upper_bounds
    return [
        formula(rule.formula, function, moved.args) + offset
        for rule in rules
        if all(map(goal.region.holds, conditions(rule.when, function.name, moved.args)))
    ]


def _all_forms(goal: Goal) -> list[Term]:
    has_power = any(part.calls("exp") for part in subterms(goal.term))
    return [goal.term, *(logarithmic_forms(goal.term, goal.region)[:1] if has_power else [])]


def _sign_goal(goal: Goal, weight: Term, sign: int) -> Goal:
    return goal.about(weight, NONNEGATIVE if sign > 0 else NONPOSITIVE)


def by_known_bounds(goal: Goal) -> Iterator[Reduction]:
    if not goal.fact.is_inequality:
        return
    for form in _all_forms(goal):
        calls, offered = _linear_calls(goal, form), 0
        special = [atom for atom in calls if atom.name not in ("exp", "log")]
        logs = [atom for atom in calls if atom.name == "log"]
        groups = [special, *([atom] for atom in calls if [atom] != special), logs * (len(logs) > 1)]
        for group in filter(None, groups):
            recurrent = any(FUNCTIONS[a.name].steps and len(a.args) == 1 for a in group)
            found = 0
            for shift in _SHIFTS if recurrent else (0,):
                choices = [_estimates(goal, atom, calls[atom][1], shift) for atom in group]
                for order in range(max(map(len, choices)) if all(choices) else 0):
                    chosen = [options[min(order, len(options) - 1)] for options in choices]
                    change = add(calls[a][0] * (b - a) for a, b in zip(group, chosen, strict=True))
                    weaker = goal.about(expand(form) + expand(change))
                    if offered >= _MAX_PER_FORM or -1 in sampled_signs(weaker.term, goal.region):
                        continue
                    uses = " and ".join(
                        f"`{atom} {'>=' if calls[atom][1] > 0 else '<='} {bound}`"
                        for atom, bound in zip(group, chosen, strict=True)
                    )
                    sources = "; ".join(dict.fromkeys(FUNCTIONS[a.name].source for a in group))
                    signs = [_sign_goal(goal, *calls[atom]) for atom in group]
                    cost = (USUAL if group is special else USUAL + CHEAP) + found
                    yield Reduction(f"use {uses} ({sources})", [*signs, weaker], cost)
                    found, offered = found + 1, offered + 1
                    if recurrent:
                        break


def by_monotone_function(goal: Goal) -> Iterator[Reduction]:
    """Replace f(u) by f(v) where f is monotone and the term has both."""
    if not goal.fact.is_inequality:
        return
    for form in dict.fromkeys([goal.term, core(goal.term, goal.region)]):
        calls = _linear_calls(goal, form)
        for atom, other in permutations(calls, 2):
            (weight, sign), function = calls[atom], FUNCTIONS[atom.name]
            if atom.name == other.name and function.monotone and sign != calls[other][1]:
                ordered = [
                    goal.about((a - b) * (sign * function.monotone[parameter]), NONNEGATIVE)
                    for parameter, a, b in zip(
                        function.parameters, atom.args, other.args, strict=True
                    )
                ]
                weaker = goal.about(expand(form) + expand(weight * (other - atom)))
                reason = (
                    f"`{atom} {'>=' if sign > 0 else '<='} {other}`, as {atom.name} is monotone"
                )
                cost = USUAL if atom.name in ("exp", "log") else CHEAP
                yield Reduction(reason, [*ordered, _sign_goal(goal, weight, sign), weaker], cost)


def term_by_term(goal: Goal) -> Iterator[Reduction]:
    """Spread the rest of the term evenly over the range of its sums, and compare the summands."""
    groups = by_calls(goal.term, goal.term.free)
    sums = [part for part in groups if part.calls("sum")]
    if not sums or not goal.fact.is_inequality:
        return
    _, index, first, last = opened(sums[0])
    sums = [part for part in sums if part.args[2:] == (first, last)]
    rest = goal.term - add(part * groups[part] for part in sums)
    bodies = (substitute(part.args[0], {part.args[1]: index}) * groups[part] for part in sums)
    count = last - first + 1
    each = goal.about(add(bodies) + expand(rest) / count).given(*index_range(index, first, last))
    yield Reduction("compare term by term", [goal.about(count - 1, NONNEGATIVE), each], USUAL)
