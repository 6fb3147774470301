"""Closed forms of finite sums. The range may be empty, but last >= first - 1."""

from math import factorial

from flint import fmpq, fmpq_poly

from ...theory.functions.gamma import MAX_POLYGAMMA_ORDER, polygamma_name
from .calculus import derivative
from .facts import NEGATIVE, POSITIVE
from .polynomials import in_powers_of, linear_parts
from .region import Region
from .terms import (
    NUMBER,
    ONE,
    SUM,
    ZERO,
    Term,
    add,
    binder,
    call,
    factors,
    fresh_symbol,
    multiply,
    substitute,
)

_MAX_WRITTEN_OUT = 200
_MAX_POWER = 20


def closed_form(
    name: str, body: Term, index: Term, first: Term, last: Term, region: Region
) -> tuple[Term, bool]:
    """The sum or product, and whether a formula has replaced some of it."""
    count = last - first + 1
    if count.kind is NUMBER and count.whole and 0 <= count.value <= _MAX_WRITTEN_OUT:
        items = [substitute(body, {index: first + i}) for i in range(int(count.value.p))]
        return add(items) if name == "sum" else multiply(items), True
    if name == "prod":
        if index not in body.free and region.signs(count) == POSITIVE:
            return body**count, True
        return binder(name, body, index, first, last), False
    groups = in_powers_of(body, index)
    # A coefficient of an empty sum need not be defined, so it can leave only a nonempty one.
    if region.signs(count) != POSITIVE and not all(map(_is_polynomial, groups.values())):
        return binder(name, body, index, first, last), False
    values = {part: _sum_of(part, index, first, last, region) for part in groups}
    sums = (groups[p] * (v or binder(name, p, index, first, last)) for p, v in values.items())
    return add(sums), any(values.values())


def _is_polynomial(term: Term) -> bool:
    return not term.args or (
        not term.name
        and all(map(_is_polynomial, term.args))
        and (term.kind is SUM or all(w > 0 and w.q == 1 for w in term.weights))
    )


def _weighted_geometric(
    part: Term, degree: int, index: Term, first: Term, last: Term, region: Region
) -> Term | None:
    """The sum of i^degree exp(s i), as a derivative in s of the geometric sum."""
    slope, intercept = (part.calls("exp") and linear_parts(part.args[0], index)) or (ZERO, ZERO)
    if (
        region.signs(slope) not in (POSITIVE, NEGATIVE)
        or region.signs(last - first + 1) != POSITIVE
    ):
        return None
    s = fresh_symbol("s")
    value = (call("exp", s * first) - call("exp", s * (last + 1))) / (1 - call("exp", s))
    for _ in range(degree):
        value = derivative(value, s)
    return substitute(value, {s: slope}) * call("exp", intercept)


def _sum_of(part: Term, index: Term, first: Term, last: Term, region: Region) -> Term | None:
    count = last - first + 1
    if part is ONE:
        return count
    powers = dict(factors(part)[1])
    if len(powers) == 2 and 0 < powers.get(index, 0) <= _MAX_POWER and powers[index].q == 1:
        return _weighted_geometric(
            part / index ** powers[index], int(powers[index].p), index, first, last, region
        )
    (base, power), *others = powers.items()
    if others or power.q != 1:
        return None
    if base is index and 0 < power <= _MAX_POWER:
        degree = int(power.p) + 1
        bernoulli = enumerate(fmpq_poly.bernoulli_poly(degree).coeffs())
        return add(((last + 1) ** k - first**k) * (c / degree) for k, c in bernoulli)
    inner = base.args[0] if base.calls("exp") or base.calls("log") else base
    if (parts := linear_parts(inner, index)) is None:
        return None
    slope, intercept = parts
    if not _is_polynomial(inner) and region.signs(count) != POSITIVE:
        return None
    if base.calls("exp") and region.signs(slope) in (POSITIVE, NEGATIVE):
        start, end = (substitute(base, {index: at}) for at in (first, last + 1))
        return (start - end) / (1 - call("exp", slope))
    if (
        region.signs(slope) != POSITIVE
        or region.signs(start := first + intercept / slope) != POSITIVE
    ):
        return None
    if base.calls("log") and power == 1:
        return (
            count * call("log", slope) + call("loggamma", start + count) - call("loggamma", start)
        )
    if base is inner and -MAX_POLYGAMMA_ORDER <= power < 0:
        order = -int(power.p) - 1
        ends = call(polygamma_name(order), start + count) - call(polygamma_name(order), start)
        return ends * slope**power * fmpq((-1) ** order, factorial(order))
    return None
