"""Balancing two terms as t -> oo, by Newton's method on the exponents of t and its logarithms."""

from collections.abc import Iterable
from functools import reduce

from ..growth.expansion import Expander, NoExpansion
from ..growth.limits import limit_of
from ..growth.series import Monomial, monomial, scale_monomial
from ..kernel.calculus import derivative
from ..kernel.terms import ONE, Term, substitute, summands

_MAX_STEPS = 8
VARIABLE = scale_monomial(0)
"""The order of t itself."""


def order_of(expander: Expander, term: Term) -> Monomial:
    """The order of growth of a term that is eventually positive."""
    leading = expander.leading(expander.series(expander.simplify(term)))
    if leading is None or expander.sign(leading[0]) < 0:
        raise NoExpansion
    return leading[1]


def largest(expander: Expander, orders: Iterable[Monomial]) -> Monomial:
    return reduce(lambda a, b: a if expander.compare(a, b) >= 0 else b, orders)


def balance(expander: Expander, term: Term, target: Monomial, unknown: Term) -> Monomial:
    """The order of `unknown` at which the term has the order of `target`."""
    ratio = term / target.as_term(expander.t)
    try:
        return _newton(expander, ratio, unknown, target)
    except NoExpansion:
        # A logarithm such as log(1/sigma) is positive on one side of 1 only.
        return _newton(expander, ratio, unknown, target**-ONE)


def least_bound(expander: Expander, total: Term, unknown: Term, floor: Monomial) -> Monomial:
    """The least order of `unknown`, from `floor` up, that is at least that of `total`."""
    parts = summands(total)
    # Term by term, only the answers are compared, so the parameters need fewer cases.
    terms = [part for part, _ in parts] if all(weight > 0 for _, weight in parts) else [total]
    return largest(expander, [floor, *(_least(expander, term, unknown, floor) for term in terms)])


def _least(expander: Expander, term: Term, unknown: Term, floor: Monomial) -> Monomial:
    try:
        return _newton(expander, term / unknown, unknown, VARIABLE ** (ONE / 2))
    except _Flat:
        at_floor = substitute(term / unknown, {unknown: floor.as_term(expander.t)})
        if expander.growth(order_of(expander, at_floor)) > 0:
            raise
        return floor


class _Flat(ArithmeticError):
    """No power of the unknown changes the ratio."""


def _newton(expander: Expander, ratio: Term, unknown: Term, guess: Monomial) -> Monomial:
    elasticity = unknown * derivative(ratio, unknown) / ratio
    for _ in range(_MAX_STEPS):
        values = {unknown: guess.as_term(expander.t)}
        gap = order_of(expander, substitute(ratio, values))
        slope = limit_of(expander, substitute(elasticity, values))
        if not isinstance(slope, Term):
            raise NoExpansion
        if expander.sign(slope) == 0:
            raise _Flat
        if not gap.exponents:
            return guess
        guess *= gap ** (-1 / slope)
    raise NoExpansion


def rounded_up(expander: Expander, order: Monomial) -> Monomial:
    """Without a factor that only divides by iterated logarithms, which theorems leave out."""
    kept = monomial({scale: order.exponents[scale] for scale in (1, 2) if scale in order.exponents})
    return kept if expander.compare(kept, order) > 0 else order
