"""Interval and Taylor enclosures on ever smaller boxes."""

from collections import deque
from collections.abc import Iterator
from math import factorial

from flint import arb, ctx, fmpq

from ..budget import Deadline
from ..kernel.balls import is_moderate, rational_near
from ..kernel.calculus import Level, NotSmooth, derivative, regularity
from ..kernel.facts import NONNEGATIVE, Fact
from ..kernel.intervals import EVERYTHING, Interval, enclose
from ..kernel.terms import Term, in_order, number, subterms
from .forms import logarithmic_forms
from .goal import USUAL, Goal, Reduction

Box = dict[Term, Interval]
_PRECISION = 160
_MAX_VARIABLES = 5
_MAX_DERIVATIVE_SIZE = 4_000
_MAX_LEFTOVERS = 4


class Subdivision:
    """Shows that a term is positive, or nonnegative, on as much of a box as it can."""

    def __init__(self, goal: Goal, term: Term) -> None:
        self.goal, self.term, self.variables = goal, term, in_order(goal.term.free)
        self.limits = [f for f in goal.region.facts if len(f.term.free) > 1 or f.term.size > 2]
        self.slopes: dict[Term, list[Term]] = {}
        self.smoothness: dict[Term, list[Fact]] = {}
        for variable in self.variables:
            try:
                self.smoothness[variable] = [f for f, _ in regularity(term, variable, Level.SMOOTH)]
                self.slopes[variable] = [derivative(term, variable)]
            except NotSmooth:
                self.smoothness.pop(variable, None)
        self.start: Box = {v: goal.region.box.get(v, EVERYTHING) for v in self.variables}

    def raise_order(self, order: int) -> None:
        """In one variable, use Taylor's formula with this many derivatives."""
        if len(self.variables) == 1 and self.slopes:
            ((variable, slopes),) = self.slopes.items()
            while len(slopes) < order and slopes[-1].size < _MAX_DERIVATIVE_SIZE:
                slopes.append(derivative(slopes[-1], variable))

    def _good(self, interval: Interval) -> bool:
        return interval.low > 0 if self.goal.fact.strict else interval.low >= 0

    def _is_smooth(self, known: Box) -> bool:
        if len(self.smoothness) < len(self.variables):
            return False
        values = ((enclose(f.term, known), f) for facts in self.smoothness.values() for f in facts)
        return all(value.low > 0 or (value.high < 0 and -1 in f.signs) for value, f in values)

    def settles(self, box: Box) -> bool:
        known = {**self.goal.region.box, **box}
        for fact in self.limits:
            low, high = enclose(fact.term, known)
            if (high < 0 and -1 not in fact.signs) or (low > 0 and 1 not in fact.signs):
                return True
        if self._good(enclose(self.term, known)):
            return True
        if not all(side.ball.is_finite() for side in box.values()) or not self._is_smooth(known):
            return False
        centre: Box = {}
        for variable, side in box.items():
            slope = enclose(self.slopes[variable][0], known)
            at = side.low if slope.low >= 0 else side.high if slope.high <= 0 else side.ball.mid()
            centre[variable] = Interval(at, at)
        there = dict(centre)
        for order in range(1, len(self.slopes[self.variables[0]]) + 1):
            estimate = enclose(self.term, there)
            for variable, side in box.items():
                offset = side.plus(centre[variable].negated())
                for k, slope in enumerate(self.slopes[variable][:order], start=1):
                    value = enclose(slope, known if k == order else there)
                    scale = offset.to(fmpq(k)).times(Interval.around(fmpq(1, factorial(k))))
                    estimate = estimate.plus(value.times(scale))
            if self._good(estimate):
                return True
        return False

    def leftovers(self, boxes: int, rounds: int, deadline: Deadline) -> tuple[list[Box], int]:
        """The boxes that remain, and how many were examined."""
        pending, left, count = deque([(self.start, 0)]), [], 0
        while pending and count < boxes:
            deadline.check()
            (box, level), count = pending.popleft(), count + 1
            if count == 30:
                self.raise_order(4)
            if self.settles(box):
                continue
            if level >= rounds:
                left.append(box)
                continue
            variable = self.variables[level % len(self.variables)]
            (low, high), cut = box[variable], _cut(box[variable])
            halves = Interval(low, cut), Interval(cut, high)
            pending += [({**box, variable: half}, level + 1) for half in halves]
        return left + [box for box, _ in pending], count


def _cut(side: Interval) -> arb:
    low, high = side
    if low < 0 < high:
        return arb(0)
    if low < 0:
        return _cut(side.negated()).neg(exact=True)
    if not high.is_finite():
        cut = 2 * low + 1 if low < 256 else low * low.sqrt().floor()
    else:
        cut = (
            (max(low, arb(1)) * high).sqrt().floor() if high > 16 * (low + 1) else (low + high) / 2
        )
    return min(max(cut.mid(), low), high)


def _clusters(boxes: list[Box], variables: list[Term]) -> list[Box]:
    """Fewer boxes that cover these: runs of neighbours on a line, else one hull."""
    runs: list[Box] = []
    for box in sorted(boxes, key=lambda box: box[variables[0]].low):
        if runs and (len(variables) > 1 or box[variables[0]].low <= runs[-1][variables[0]].high):
            last = runs.pop()
            box = {
                v: Interval(min(s.low, last[v].low), max(s.high, last[v].high))
                for v, s in box.items()
            }
        runs.append(box)
    return runs


def _inside(goal: Goal, box: Box, start: Box) -> Goal:
    walls = [
        Fact((variable - number(rational_near(end))) * sign, NONNEGATIVE)
        for variable, side in box.items()
        for end, original, sign in zip(side, start[variable], (1, -1), strict=True)
        if is_moderate(end) and not end == original  # noqa: SIM201 - Arb's != means "certainly"
    ]
    return goal.given(*walls)


def _is_a_leftover(goal: Goal) -> bool:
    """Whether a bound looks like a cut of an earlier subdivision; cutting again seldom helps."""
    ends = (
        b.value.value.q for v in goal.term.free for b in goal.region.bounds(v) if not b.value.args
    )
    return any(q >= 64 and q & (q - 1) == 0 for q in ends)


def by_subdivision(goal: Goal, effort: int, deadline: Deadline) -> Iterator[Reduction]:
    """Subdivide; what is left, around the points where the sides touch, becomes new goals."""
    dimension = len(goal.term.free)
    if not goal.fact.is_inequality or not 0 < dimension <= _MAX_VARIABLES:
        return
    if any(part.binds for part in subterms(goal.term)):
        return
    bounded = all(goal.region.enclosure(v).ball.is_finite() for v in goal.term.free)
    if not bounded and effort < min(dimension, 2):
        return
    boxes = (28, 120, 1_000, 12_000)[effort]
    rounds = (7, 12, 70, 200)[effort] if dimension == 1 else (4, 6, 12, 30)[effort] * dimension
    logarithmic = logarithmic_forms(goal.term, goal.region) if effort and not bounded else []
    for term in (goal.term, *logarithmic[:1]):
        with ctx.workprec(_PRECISION * (1 + effort // 2)):
            subdivision = Subdivision(goal, term)
            left, count = subdivision.leftovers(boxes, rounds, deadline)
            runs = _clusters(left, subdivision.variables)
            pieces = [_inside(goal, run, subdivision.start) for run in runs]
        reason = f"interval and Taylor enclosures (Arb) on {count} box{'es' * (count > 1)}"
        if not left:
            yield Reduction(reason)
        elif (
            effort == 1
            and not _is_a_leftover(goal)
            and len(pieces) <= _MAX_LEFTOVERS
            and goal not in pieces
        ):
            yield Reduction(f"{reason} leave these parts", pieces, USUAL)
