"""Enclosures over boxes, which may be wide or unbounded. Ends are exact; Arb does the rounding."""

from collections.abc import Mapping
from typing import NamedTuple

from flint import arb, fmpq

from ...theory.functions import FUNCTIONS
from .balls import ENCLOSURES, NAN, Value, power
from .terms import NUMBER, PRODUCT, SUM, SYMBOL, Term

INFINITY, _ZERO = arb.pos_inf(), arb(0)
# loggamma falls and then rises, and turns between these two points (DLMF 5.4(iii)).
_TURN = (fmpq(146, 100), fmpq(147, 100))
_LOGGAMMA_FLOOR = arb(-0.125)


def _down(ball: arb) -> arb:
    return ball.lower() if ball.is_finite() else -INFINITY


def _up(ball: arb) -> arb:
    return ball.upper() if ball.is_finite() else INFINITY


class Interval(NamedTuple):
    low: arb
    high: arb

    @staticmethod
    def around(value: Value) -> "Interval":
        return Interval(_down(arb(value)), _up(arb(value)))

    @property
    def ball(self) -> arb:
        return self.low.union(self.high) if self.low.is_finite() and self.high.is_finite() else NAN

    @property
    def signs(self) -> frozenset[int]:
        possible = {-1: self.low < 0, 0: self.low <= 0 <= self.high, 1: self.high > 0}
        return frozenset(sign for sign, is_possible in possible.items() if is_possible)

    def plus(self, other: "Interval") -> "Interval":
        return Interval(_down(self.low + other.low), _up(self.high + other.high))

    def negated(self) -> "Interval":
        return Interval(self.high.neg(exact=True), self.low.neg(exact=True))

    def times(self, other: "Interval") -> "Interval":
        corners = [_corner(a, b) for a in self for b in other]
        return Interval(min(low for low, _ in corners), max(high for _, high in corners))

    def within(self, other: "Interval") -> "Interval":
        return Interval(max(self.low, other.low), min(self.high, other.high))

    def magnitude(self) -> "Interval":
        mirror = self.negated()
        return Interval(max(self.low, mirror.low, _ZERO), max(self.high, mirror.high))

    def inverse(self) -> "Interval":
        if self.low < 0 < self.high:
            return EVERYTHING
        if self.low < 0:
            return self.negated().inverse().negated()
        low = _down(1 / self.high) if self.high.is_finite() else _ZERO
        return Interval(max(low, _ZERO), _up(1 / self.low))

    def to(self, exponent: fmpq) -> "Interval":
        if exponent < 0:
            return self.to(-exponent).inverse()
        if exponent.q != 1:
            base = Interval(max(self.low, _ZERO), max(self.high, _ZERO))
        else:
            base = self if exponent.p % 2 else self.magnitude()
        low, high = (arb(power(end, exponent)) for end in base)
        return Interval(max(_down(low), _ZERO) if base.low >= 0 else _down(low), _up(high))


EVERYTHING = Interval(-INFINITY, INFINITY)
Box = Mapping[Term, Interval]


def _corner(a: arb, b: arb) -> tuple[arb, arb]:
    if a.is_zero() or b.is_zero():
        return _ZERO, _ZERO
    value = a * b
    if value.is_finite():
        return value.lower(), value.upper()
    end = INFINITY if (a > 0) == (b > 0) else -INFINITY
    return end, end


def enclose(term: Term, known: dict[Term, Interval]) -> Interval:
    """An interval that holds every value of the term; `known` starts as the box, and grows."""
    result = known.get(term)
    if result is not None:
        return result
    if term.kind is NUMBER or term.kind is SUM:
        result = Interval.around(term.value)
        for arg, weight in term.pairs:
            part = enclose(arg, known)
            part = part if weight > 0 else part.negated()
            if (size := abs(weight)) != 1:
                part = Interval(_down(part.low * size), _up(part.high * size))
            result = result.plus(part)
    elif term.kind is PRODUCT:
        parts = [enclose(a, known) if w == 1 else enclose(a, known).to(w) for a, w in term.pairs]
        result = parts[0]
        for part in parts[1:]:
            result = result.times(part)
    elif term.kind is SYMBOL or term.binds:
        result = EVERYTHING
    else:
        result = _call(term.name, [enclose(arg, known) for arg in term.args])
    known[term] = result
    return result


def _call(name: str, args: list[Interval]) -> Interval:
    if name == "pow":
        size = _call("exp", [args[1].times(_call("log", [args[0].magnitude()]))])
        if args[0].low > 0:
            return size
        return Interval(_ZERO if args[0].low >= 0 else size.negated().low, size.high)
    if name == "abs":
        return args[0].magnitude()
    if name == "max":
        return Interval(max(args[0].low, args[1].low), max(args[0].high, args[1].high))
    if name not in ENCLOSURES:
        return EVERYTHING

    def at(balls: list[arb]) -> arb:
        return ENCLOSURES[name](*balls) if all(ball.is_finite() for ball in balls) else NAN

    function = FUNCTIONS.get(name)
    if name == "loggamma":
        (x,), (left, right) = args, (at([end]) for end in args[0])
        floor = _down(left) if x.low > _TURN[1] else _down(right) if x.high < _TURN[0] else None
        result = Interval(_LOGGAMMA_FLOOR if floor is None else floor, max(_up(left), _up(right)))
        if floor is None:
            result = result.within(Interval.around(at([x.ball])))
    elif function and function.monotone:
        rising = [function.monotone[parameter] > 0 for parameter in function.parameters]
        result = Interval(
            _down(at([arg.low if up else arg.high for arg, up in zip(args, rising, strict=True)])),
            _up(at([arg.high if up else arg.low for arg, up in zip(args, rising, strict=True)])),
        )
    else:
        result = Interval.around(at([arg.ball for arg in args]))
    low, high = function.extent if function else (None, None)
    return result.within(
        Interval(-INFINITY if low is None else arb(low), INFINITY if high is None else arb(high))
    )
