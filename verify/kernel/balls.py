"""Values at a point: exact where they are rational, else Arb balls. NaN means "not known"."""

import math
from collections.abc import Callable, Mapping
from functools import partial
from typing import overload

from flint import arb, ctx, fmpq

from ...theory.functions.gamma import MAX_POLYGAMMA_ORDER, polygamma_name
from .exact_values import exact_value
from .terms import NUMBER, PRODUCT, SUM, SYMBOL, Term

Value = fmpq | arb
NAN = arb.nan()
PRECISIONS = (96, 512)
_MAX_SUMMANDS = 3_000
_MAX_EXACT_BITS = 4_000
# Arb's hypergeometric series take about as many terms as these shapes are large.
_MAX_SHAPE = 20_000
_LARGE_SHAPE = 50


def _polygamma(order: int, x: arb) -> arb:
    if not x > 0:
        return NAN
    if order <= 0:
        return x.lgamma() if order else x.digamma()
    return (-1) ** (order + 1) * math.factorial(order) * arb(order + 1).zeta(x)


def _gammainc(a: arb, x: arb) -> arb:
    if not (0 < a < _MAX_SHAPE and x >= 0):
        return NAN
    if x > (2 * a + 30 if a > _LARGE_SHAPE else a + 1):
        return 1 - x.gamma_upper(a, regularized=1)
    if x.is_zero() or not a > _LARGE_SHAPE:
        return x if x.is_zero() else x.gamma_lower(a, regularized=1)
    # For a large shape Arb can take a minute, so sum DLMF 8.7.1 and bound its tail geometrically.
    term = series = arb(1)
    length = int(max(0, float(x - a)) + 2 * math.sqrt(float(x) * ctx.prec)) + ctx.prec // 2
    for k in range(1, length):
        term *= x / (a + k)
        series += term
    ratio = x / (a + length)
    tail = arb(0).union(term * ratio / (1 - ratio)) if ratio < 1 else NAN
    return (a * x.log() - x - (a + 1).lgamma()).exp() * (series + tail)


def _betainc(a: arb, b: arb, x: arb) -> arb:
    if not (0 < a < _MAX_SHAPE and 0 < b < _MAX_SHAPE and 0 <= x <= 1):
        return NAN
    if x.is_zero() or x == 1:
        return x
    if x * (a + b) > a:
        return 1 - (1 - x).beta_lower(b, a, regularized=1)
    return x.beta_lower(a, b, regularized=1)


ENCLOSURES: dict[str, Callable[..., arb]] = {
    "pi": arb.pi,
    "abs": lambda x: abs(x),
    "gammainc": _gammainc,
    "betainc": _betainc,
    **{
        name: getattr(arb, name)
        for name in "exp log max floor sin cos asin atan gamma rgamma erfc".split()  # noqa: SIM905
    },
    **{polygamma_name(m): partial(_polygamma, m) for m in range(-1, MAX_POLYGAMMA_ORDER + 1)},
}


def power(base: Value, exponent: Value) -> Value:
    if isinstance(exponent, fmpq) and exponent.q == 1:
        whole = exponent.p
        if isinstance(base, fmpq) and abs(whole) * base.height_bits() <= _MAX_EXACT_BITS:
            return base ** int(whole) if base or whole >= 0 else NAN
        base = arb(base)
        if whole > 0 and base.contains(0):
            return arb(0).union(base.abs_upper() ** whole).union(-(base.abs_upper() ** whole))
        return base**whole if base.is_finite() else NAN
    if base == 0 and exponent > 0:
        return fmpq(0)
    return arb(base) ** arb(exponent) if base > 0 else NAN


@overload
def sign_of(value: fmpq) -> int: ...
@overload
def sign_of(value: Value) -> int | None: ...
def sign_of(value: Value) -> int | None:
    """The sign, if it is certain. An Arb comparison that is False means only "not certain"."""
    return 1 if value > 0 else -1 if value < 0 else 0 if value == 0 else None


def rational_near(value: Value) -> fmpq:
    """A finite ball's midpoint. For an exact ball this is its value."""
    return value if isinstance(value, fmpq) else value.mid().fmpq()


def is_moderate(value: Value) -> bool:
    """Whether the value is finite, with a midpoint that can be written out as a fraction."""
    if isinstance(value, fmpq):
        return True
    return value.is_finite() and abs(value.mid().man_exp()[1]) < 20_000


class Point:
    """Rational values for symbols, with a memory of what was evaluated there."""

    def __init__(self, values: Mapping[Term, fmpq]) -> None:
        self.values = dict(values)
        self._known: dict[int, dict[Term, Value]] = {}

    def assign(self, variable: Term, value: fmpq) -> None:
        """Add a symbol that nothing evaluated so far has mentioned."""
        for table in (self.values, *self._known.values()):
            table[variable] = value

    def value(self, term: Term, precision: int = PRECISIONS[0]) -> Value:
        if term.kind is NUMBER:
            return term.value
        known = self._known.get(precision)
        if known is None:
            known = self._known[precision] = dict(self.values)
        if term not in known:
            before, ctx.prec = ctx.prec, precision
            try:
                _evaluate(term, known)
            finally:
                ctx.prec = before
        return known[term]

    def sign(self, term: Term, precisions: tuple[int, ...] = PRECISIONS) -> int | None:
        for precision in precisions:
            if (sign := sign_of(self.value(term, precision))) is not None:
                return sign
        return None


def _evaluate(term: Term, known: dict[Term, Value]) -> Value:
    value = known.get(term)
    if value is not None:
        return value
    if term.kind is NUMBER or term.kind is SUM:
        value = term.value
        for arg, weight in term.pairs:
            value = _evaluate(arg, known) * weight + value
    elif term.kind is PRODUCT:
        value = fmpq(1)
        for arg, weight in term.pairs:
            base = _evaluate(arg, known)
            value = (base if weight == 1 else power(base, weight)) * value
    elif term.kind is SYMBOL:
        value = NAN
    elif term.binds:
        value = _accumulate(term, known)
    else:
        value = _call(term.name, [_evaluate(arg, known) for arg in term.args])
    if isinstance(value, arb) and not value.is_finite():
        value = NAN
    known[term] = value
    return value


def _call(name: str, args: list[Value]) -> Value:
    if name == "pow":
        return power(*args)
    rationals = [arg for arg in args if isinstance(arg, fmpq)]
    if len(rationals) == len(args) and (value := exact_value(name, rationals)) is not None:
        return value
    balls = [arb(arg) for arg in args]
    if name not in ENCLOSURES or not all(ball.is_finite() for ball in balls):
        return NAN
    value = ENCLOSURES[name](*balls)
    return rational_near(value) if value.is_exact() and is_moderate(value) else value


def _accumulate(term: Term, known: dict[Term, Value]) -> Value:
    body, index, *ends = term.args
    first, last = (_evaluate(end, known) for end in ends)
    if not (isinstance(first, fmpq) and isinstance(last, fmpq) and first.q == last.q == 1):
        return NAN
    if last - first > _MAX_SUMMANDS:
        return NAN
    fixed = {key: known[key] for key in term.free if key in known}
    value: Value = fmpq(term.name == "prod")
    for position in range(int(first.p), int(last.p) + 1):
        item = _evaluate(body, {**fixed, index: fmpq(position)})
        value = value * item if term.name == "prod" else value + item
    return value
