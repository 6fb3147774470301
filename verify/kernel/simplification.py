"""Rewriting that depends on the region: logarithms of products, powers, functions' identities."""

from functools import cache

from flint import arb, fmpq

from ...theory.functions import FUNCTIONS
from .accumulations import closed_form
from .balls import Point, is_moderate, rational_near
from .facts import NEGATIVE, NONNEGATIVE, NULL, POSITIVE, Fact, index_range
from .polynomials import expand, factor, is_zero
from .region import Region, region_of
from .terms import (
    CALL,
    NUMBER,
    ONE,
    PI,
    PRODUCT,
    Q1,
    SUM,
    ZERO,
    Term,
    add,
    binder,
    call,
    factors,
    multiply,
    number,
    opened,
    product,
    rebuilt,
    substitute,
    subterms,
    summands,
    total,
)
from .translation import conditions, formula

_MAX_SHIFT = 12
_MAX_CONSTANT_SHIFT = 200
# sin(pi t)^2 at the t in [0, 1/2] where it is rational.
_SQUARED_SINES = {(0, 1): (0, 1), (1, 6): (1, 4), (1, 4): (1, 2), (1, 3): (3, 4), (1, 2): (1, 1)}


@cache
def simplify(term: Term, region: Region) -> Term:
    """A term that equals this one on the region, with like parts written alike."""
    term = _rewrite(term, region)
    shifts = _aligning_shifts(term)
    return _rewrite(substitute(term, shifts), region) if shifts else term


@cache
def simplified_region(region: Region) -> Region:
    """A region that holds this one, with its facts written as `simplify` writes terms."""
    return region_of(Fact(simplify(term, region.linear), signs) for term, signs in region.facts)


def with_closed_forms(term: Term, region: Region) -> Term:
    """The term in a form that can be evaluated even where its sums are long."""
    try:
        return simplify(term, region) if any(part.binds for part in subterms(term)) else term
    except ArithmeticError:
        return term


def cancels(term: Term, region: Region) -> bool:
    """Whether the term is zero on the region, by algebra alone."""
    return is_zero(simplify(term, region))


@cache
def _rewrite(term: Term, region: Region) -> Term:
    if not term.args:
        return term
    if term.binds:
        return _binder(term, region)
    if term.kind is PRODUCT:
        return multiply(_power(_rewrite(base, region), power, region) for base, power in term.pairs)
    if term.kind is SUM:
        return rebuilt(term, lambda arg: _rewrite(arg, region))
    args = [_rewrite(arg, region) for arg in term.args]
    if term.name == "log":
        return _logarithm(args[0], region)
    if term.name == "pow":
        return _symbolic_power(args[0], args[1], region)
    result = call(term.name, *map(expand, args))
    if result.kind is not CALL or result.name != term.name or term.name not in FUNCTIONS:
        return result
    function = FUNCTIONS[term.name]
    for rule in function.rewrites:
        if all(map(region.holds, conditions(rule.when, function.name, result.args))):
            return _rewrite(formula(rule.formula, function, result.args), region)
    if term.name == "floor":
        return _floor(result.args[0], region)
    if term.name in ("sin", "cos"):
        return _sine(result.args[0] + (PI / 2 if term.name == "cos" else ZERO))
    return _constant_shifted(result, region)


def _signed_factors(term: Term, region: Region) -> tuple[list[tuple[Term, fmpq]], Term]:
    """The factors whose sign is known, each made positive, and what is left of the term."""
    coefficient, powers = factors(factor(term))
    if not coefficient:
        return [], ZERO
    known, rest = [(number(abs(coefficient)), Q1)], [(ONE if coefficient > 0 else -ONE, Q1)]
    for base, power in powers:
        signs = region.signs(base)
        if signs in (POSITIVE, NEGATIVE):
            known.append((base if signs == POSITIVE else -base, power))
            rest.append((ONE if signs == POSITIVE else -ONE, power))
        else:
            rest.append((base, power))
    return known, product(rest)


def _logarithm(argument: Term, region: Region) -> Term:
    known, rest = _signed_factors(argument, region)
    coefficient, powers = factors(rest)
    if len(powers) == 1 and (powers[0][1].p % 2 or region.signs(powers[0][0]) <= NONNEGATIVE):
        known.append((powers[0][0] * coefficient, powers[0][1]))
        rest = ONE
    return total((call("log", base), power) for base, power in [*known, (rest, Q1)])


def _power(base: Term, power: fmpq, region: Region) -> Term:
    if power.q == 1 or base.kind not in (SUM, PRODUCT):
        return product([(base, power)])
    known, rest = _signed_factors(base, region)
    coefficient, powers = factors(rest)
    if coefficient > 0 and all(k.p % 2 == 0 or region.signs(b) <= NONNEGATIVE for b, k in powers):
        known += [(_rewrite(call("abs", inner), region), count) for inner, count in powers]
        rest = ONE
    return product([*((inner, count * power) for inner, count in known), (rest, power)])


def _symbolic_power(base: Term, exponent: Term, region: Region) -> Term:
    signs = region.signs(base)
    if exponent.kind is NUMBER:
        return _power(base, exponent.value, region)
    if signs == POSITIVE:
        return call("exp", expand(exponent * _logarithm(base, region)))
    if signs == NULL and region.signs(exponent) == POSITIVE:
        return ZERO
    if base is -ONE and exponent.whole:
        return multiply(base**part for part, weight in summands(exponent) if weight.p % 2)
    if signs == NEGATIVE and exponent.whole:
        return _symbolic_power(-ONE, exponent, region) * _symbolic_power(-base, exponent, region)
    return base ** expand(exponent)


def _floor(argument: Term, region: Region) -> Term:
    whole = total((part, w) for part, w in summands(argument) if part.whole and w.q == 1)
    rest = argument - whole
    low = region.enclosure(rest).low if rest.free else arb(Point({}).value(rest, 4096))
    if is_moderate(low):
        nearest = int(rational_near(low).floor())
        for guess in (nearest, nearest + 1):
            if (
                region.signs(rest - guess) <= NONNEGATIVE
                and region.signs(rest - guess - 1) == NEGATIVE
            ):
                return whole + guess
    return whole + call("floor", rest)


def _sine(angle: Term) -> Term:
    turns = dict(summands(angle)).get(PI, fmpq(0))
    rest = angle - PI * turns
    sign = -1 if turns.floor() % 2 else 1
    turns -= turns.floor()
    nearest = min(turns, 1 - turns)
    if rest is ZERO and (square := _SQUARED_SINES.get((int(nearest.p), int(nearest.q)))):
        return number(fmpq(*square)) ** fmpq(1, 2) * sign
    flip = -1 if rest is not ZERO and summands(rest)[0][1] < 0 else 1
    if turns == 0:
        return call("sin", rest * flip) * (sign * flip)
    if turns == fmpq(1, 2):
        return call("cos", rest * flip) * sign
    return call("sin", rest + PI * turns) * sign


def _binder(term: Term, region: Region) -> Term:
    body, index, first, last = opened(term)
    first, last = _rewrite(first, region), _rewrite(last, region)
    inside = region.given(*index_range(index, first, last))
    body = simplify(body, inside)
    if term.name == "vector":
        return binder("vector", body, index, first, last)
    if term.name == "prod" and inside.signs(body) == POSITIVE:
        logarithm = binder("sum", _logarithm(body, inside), index, first, last)
        return call("exp", expand(_rewrite(logarithm, region)))
    value, is_new = closed_form(term.name, body, index, first, last, region)
    return _rewrite(value, region) if is_new else value


def shifted(term: Term, position: int, count: int) -> Term:
    """A call in terms of the call whose argument at `position` is `count` smaller.

    The caller sees to it that the other call is in the function's domain.
    """
    function = FUNCTIONS[term.name]

    def moved(offset: int) -> list[Term]:
        return [arg - offset if i == position else arg for i, arg in enumerate(term.args)]

    offsets = range(1, count + 1) if count > 0 else range(count + 1, 1)
    step = function.steps[function.parameters[position]]
    change = add(formula(step, function, moved(offset)) for offset in offsets)
    return call(term.name, *moved(count)) + (change if count > 0 else -change)


def _step_positions(term: Term) -> list[int]:
    function = FUNCTIONS.get(term.name) if term.kind is CALL else None
    return [function.parameters.index(name) for name in function.steps] if function else []


def _constant_shifted(term: Term, region: Region) -> Term:
    """Bring a small rational argument into (0, 1], where the special values are."""
    limit = _MAX_CONSTANT_SHIFT if len(term.args) == 1 else _MAX_SHIFT
    for position in _step_positions(term):
        arg = term.args[position]
        if arg.kind is NUMBER and 1 < arg.value <= limit and arg.value.q <= 2:
            return _rewrite(shifted(term, position, int(arg.value.ceil()) - 1), region)
    return term


def _aligning_shifts(term: Term) -> dict[Term, Term]:
    """Write calls whose arguments differ by small integers in terms of the lowest of them."""
    calls = [part for part in subterms(term) if _step_positions(part) or part.calls("sum")]
    shifts = {}
    for high in calls:
        options = [
            (int(gap.value.p), position)
            for low in calls
            if low.name == high.name and low is not high
            for position in _step_positions(high) or [3]
            if (gap := high.args[position] - low.args[position]).kind is NUMBER
            and gap.whole
            and 0 < gap.value <= _MAX_SHIFT
            and all(
                a is b
                for i, (a, b) in enumerate(zip(high.args, low.args, strict=True))
                if i != position
            )
        ]
        if options:
            count, position = max(options)
            shifts[high] = _peeled(high, count) if high.binds else shifted(high, position, count)
    return shifts


def _peeled(term: Term, count: int) -> Term:
    body, index, first, last = opened(term)
    ends = add(substitute(body, {index: last - offset}) for offset in range(count))
    return binder("sum", body, index, first, last - count) + ends
