"""A region is the set of points at which some facts are all defined and true."""

from collections.abc import Iterable, Mapping
from functools import cache, cached_property
from typing import TYPE_CHECKING, NamedTuple

from flint import ctx

from .balls import PRECISIONS, Point
from .facts import NEGATIVE, NONNEGATIVE, NONZERO, NULL, POSITIVE, Fact, Signs, mirrored
from .intervals import EVERYTHING, Interval, enclose
from .polynomials import factor, in_powers_of
from .terms import (
    NUMBER,
    ONE,
    SUM,
    SYMBOL,
    ZERO,
    Term,
    call,
    factors,
    in_order,
    product,
    summands,
    total,
)

if TYPE_CHECKING:
    from .signs import SignOracle

_MAX_PAIRS = 12


class Bound(NamedTuple):
    """side * (variable - value) is positive if `strict`, else nonnegative."""

    side: int
    value: Term
    strict: bool

    def fact(self, variable: Term) -> Fact:
        return Fact((variable - self.value) * self.side, POSITIVE if self.strict else NONNEGATIVE)


class Layer(NamedTuple):
    """A variable, with its bounds in terms of the variables of earlier layers."""

    variable: Term
    bounds: tuple[Bound, ...]


def region_of(facts: Iterable[Fact]) -> "Region":
    """The region of these facts; the same facts give the same object, which remembers."""
    kept: dict[Fact, None] = {}
    tightest: dict[Term, Fact] = {}
    for fact in map(Fact.normalised, facts):
        if not fact.term.free:
            if Point({}).sign(fact.term) not in fact.signs:
                kept[fact] = None
        elif fact.is_inequality:
            constant = fact.term.value if fact.term.kind is SUM else 0
            rival = tightest.setdefault(fact.term - constant, fact)
            gap = (rival.term - fact.term).value
            if gap > 0 or (gap == 0 and fact.strict):
                tightest[fact.term - constant] = fact
        else:
            kept[fact] = None
    ordered = sorted([*kept, *tightest.values()], key=lambda f: (f.term.serial, sorted(f.signs)))
    return _interned(tuple(ordered))


@cache
def _interned(facts: tuple[Fact, ...]) -> "Region":
    return Region(facts)


class Region:
    def __init__(self, facts: tuple[Fact, ...]) -> None:
        self.facts = facts
        self.free: frozenset[Term] = frozenset().union(*(fact.term.free for fact in facts))

    def __str__(self) -> str:
        return ", ".join(map(str, self.facts))

    def given(self, *facts: Fact) -> "Region":
        return region_of([*self.facts, *facts])

    def at(self, values: Mapping[Term, Term]) -> "Region":
        return region_of(fact.at(values) for fact in self.facts)

    def signs(self, term: Term) -> Signs:
        """A set that holds the sign of the term at each point where it is defined."""
        return self._oracle.signs(term)

    def holds(self, fact: Fact) -> bool:
        return self.signs(fact.term) <= fact.signs

    @cached_property
    def _oracle(self) -> "SignOracle":
        from .signs import SignOracle

        return SignOracle(self)

    @cached_property
    def linear(self) -> "Region":
        """A larger region whose facts can be solved without asking for any sign."""
        return region_of(
            fact
            for fact in self.facts
            if all(part.kind is SYMBOL or not part.free for part, _ in summands(fact.term))
        )

    def solve(self, fact: Fact, variable: Term) -> tuple[Bound, ...]:
        """Bounds on a variable that are equivalent to the fact here; none if it resists."""
        if variable not in fact.term.free or fact.signs == NONZERO:
            return ()
        return _solve(fact, variable, self.linear)

    def bounds(self, variable: Term) -> list[Bound]:
        return [bound for fact in self.facts for bound in self.solve(fact, variable)]

    def without(self, variable: Term) -> "Region":
        """A region that holds this one's projection along a variable (Fourier-Motzkin)."""
        return _projection(self, self.facts, variable)

    def around(self, variables: frozenset[Term]) -> "Region":
        """A region that holds this one, with other variables dropped where little is lost."""
        region = self
        for other in in_order(self.free - variables)[::-1]:
            mentions = [fact for fact in region.facts if other in fact.term.free]
            if all(region.solve(fact, other) or fact.signs == NONZERO for fact in mentions):
                region = region.without(other)
        return region

    @cached_property
    def layers(self) -> tuple[Layer, ...]:
        return self._elimination[0]

    @cached_property
    def is_empty(self) -> bool:
        """True only if the region is certainly empty."""
        constants = [fact for fact in self._elimination[1] if not fact.term.free]
        if any(Point({}).sign(f.term) not in (None, *f.signs) for f in constants):
            return True
        outlines = [fact for fact in self.facts if fact.is_inequality]
        return any(self.enclosure(fact.term).high < 0 for fact in outlines)

    @cached_property
    def _elimination(self) -> tuple[tuple[Layer, ...], tuple[Fact, ...]]:
        facts, layers, left = self.facts, [], set(self.free)

        def difficulty(variable: Term) -> tuple:
            solved = [self.solve(fact, variable) for fact in mentions.get(variable, ())]
            sides = [bound.side for bounds in solved for bound in bounds]
            pinned = any(len(bounds) == 2 for bounds in solved)
            pairs = sides.count(1) * sides.count(-1)
            return solved.count(()), not pinned, variable.whole, pairs, -variable.serial

        while left:
            mentions: dict[Term, list[Fact]] = {}
            for fact in facts:
                for variable in fact.term.free:
                    mentions.setdefault(variable, []).append(fact)
            variable = min(left, key=difficulty)
            left.remove(variable)
            bounds = tuple(bound for fact in facts for bound in self.solve(fact, variable))
            layers.append(Layer(variable, bounds))
            facts = _projection(self, facts, variable).facts
        return tuple(layers[::-1]), facts

    @cached_property
    def box(self) -> dict[Term, Interval]:
        box: dict[Term, Interval] = {}
        with ctx.workprec(PRECISIONS[0]):
            for variable, bounds in self.layers:
                box[variable] = _narrowed(EVERYTHING, bounds, box)
            for variable in in_order(self.free):
                box[variable] = _narrowed(box[variable], self.bounds(variable), box)
        return box

    @cached_property
    def _enclosures(self) -> dict[Term, Interval]:
        return dict(self.box)

    def enclosure(self, term: Term) -> Interval:
        with ctx.workprec(PRECISIONS[0]):
            return enclose(term, self._enclosures)

    def contains(self, point: Point) -> bool:
        return all(point.sign(fact.term) in fact.signs for fact in self.facts)


def _narrowed(interval: Interval, bounds: Iterable[Bound], box: dict[Term, Interval]) -> Interval:
    for bound in bounds:
        low, high = enclose(bound.value, dict(box))
        allowed = (
            Interval(low, EVERYTHING.high) if bound.side > 0 else Interval(EVERYTHING.low, high)
        )
        interval = interval.within(allowed)
    return interval


@cache
def _projection(region: Region, facts: tuple[Fact, ...], variable: Term) -> Region:
    bounds = [bound for fact in facts for bound in region.solve(fact, variable)]
    pairs = [
        Fact(high.value - low.value, POSITIVE if low.strict or high.strict else NONNEGATIVE)
        for low in bounds
        for high in bounds
        if low.side > 0 > high.side
    ]
    others = region_of(fact for fact in facts if variable not in fact.term.free)
    # A pair that the other facts' ranges already settle would only add clutter.
    new = [f for f in pairs if not (f.term.free and others.linear.enclosure(f.term).low > 0)]
    return others.given(*sorted(new, key=lambda fact: fact.term.size)[:_MAX_PAIRS])


@cache
def _solve(fact: Fact, variable: Term, known: Region) -> tuple[Bound, ...]:
    def signs_of(term: Term) -> Signs:
        if term.free:
            return known.signs(term)
        sign = Point({}).sign(term)
        return NONZERO | NULL if sign is None else frozenset([sign])

    def isolate(term: Term, signs: Signs) -> tuple[Bound, ...]:
        groups = dict(in_powers_of(term, variable))
        if ONE not in groups and len(groups) == 2:
            (first, slope), (second, rest) = groups.items()
            if signs_of(second) != POSITIVE:
                return ()
            groups = {first / second: slope, ONE: rest}
        rest = groups.pop(ONE, ZERO)
        if len(groups) != 1:
            return ()
        ((part, slope),) = groups.items()
        if signs_of(slope) not in (POSITIVE, NEGATIVE):
            return ()
        signs, value = signs if signs_of(slope) == POSITIVE else mirrored(signs), -rest / slope
        if part is variable:
            return tuple(Bound(s, value, 0 not in signs) for s in (1, -1) if -s not in signs)
        powers = factors(part)[1]
        if part.calls("log"):
            return isolate(part.args[0] - call("exp", value), signs)
        if signs_of(value) != POSITIVE:
            return ()
        if len(powers) == 1 and (power := powers[0][1]) != 1:
            if power.q != 1 or signs_of(powers[0][0]) <= NONNEGATIVE:
                root = product([(value, 1 / power)])
                return isolate(powers[0][0] - root, signs if power > 0 else mirrored(signs))
        elif any(b.calls("exp") for b, _ in powers) and all(
            signs_of(b) == POSITIVE for b, _ in powers
        ):
            logarithm = total((call("log", base), power) for base, power in powers)
            return isolate(logarithm - call("log", value), signs)
        return ()

    if bounds := isolate(fact.term, fact.signs):
        return bounds
    if fact.term.size > 60 or (factored := factor(fact.term)).kind is NUMBER:
        return ()
    coefficient, powers = factors(factored)
    unsigned = [pair for pair in powers if signs_of(pair[0]) not in (POSITIVE, NEGATIVE)]
    if len(unsigned) != 1 or unsigned[0][1] != 1:
        return ()
    flips = (coefficient < 0) + sum(p.p % 2 for b, p in powers if signs_of(b) == NEGATIVE)
    return isolate(unsigned[0][0], mirrored(fact.signs) if flips % 2 else fact.signs)


EVERYWHERE = region_of([])
