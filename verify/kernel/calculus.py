"""Derivatives, and the conditions under which they exist."""

from enum import Enum
from functools import cache

from ...theory.functions import FUNCTIONS
from .facts import NONNEGATIVE, NONZERO, NULL, POSITIVE, Fact, index_range
from .terms import (
    CALL,
    ONE,
    PRODUCT,
    Q1,
    SUM,
    ZERO,
    Term,
    add,
    binder,
    call,
    opened,
    product,
    subterms,
    total,
)
from .translation import conditions, formula


class NotSmooth(ArithmeticError):
    """No derivative is known for some part of the term."""


@cache
def derivative(term: Term, variable: Term) -> Term:
    """The derivative, valid where `regularity` holds."""
    if term is variable:
        return ONE
    if variable not in term.free:
        return ZERO
    if term.kind is SUM:
        return total((derivative(arg, variable), weight) for arg, weight in term.pairs)
    if term.kind is PRODUCT:
        return total(
            (product([(term, Q1), (base, -Q1), (derivative(base, variable), Q1)]), power)
            for base, power in term.pairs
            if variable in base.free
        )
    if term.name == "pow":
        base, exponent = term.args
        through_base = exponent * derivative(base, variable) / base
        if variable not in exponent.free:
            return term * through_base
        return term * (through_base + derivative(exponent, variable) * call("log", base))
    if term.name == "sum" and variable not in term.args[2].free | term.args[3].free:
        body, index, first, last = opened(term)
        return binder("sum", derivative(body, variable), index, first, last)
    function = FUNCTIONS.get(term.name)
    if function is None:
        raise NotSmooth
    parts = []
    for parameter, arg in zip(function.parameters, term.args, strict=True):
        if variable in arg.free:
            if parameter not in function.derivatives:
                raise NotSmooth
            outer = formula(function.derivatives[parameter], function, term.args)
            parts.append(outer * derivative(arg, variable))
    return add(parts)


class Level(Enum):
    DEFINED, CONTINUOUS, SMOOTH = range(3)


@cache
def regularity(
    term: Term, variable: Term, level: Level
) -> tuple[tuple[Fact, tuple[Fact, ...]], ...]:
    """Facts, each with the index ranges it is needed on, that give the term this level.

    They cover the parts that involve the variable; the others are defined already.
    """
    if level is not Level.DEFINED:
        derivative(term, variable)
    needed: list[tuple[Fact, tuple[Fact, ...]]] = []
    for part in subterms(term):
        if variable in part.free and part.binds:
            body, index, first, last = opened(part)
            needed.append((Fact(last - first + 1, NONNEGATIVE), ()))
            if variable in first.free | last.free:
                body_needs = [n for v in body.free for n in regularity(body, v, level)]
            else:
                body_needs = regularity(body, variable, level)
            needed += [(f, (*index_range(index, first, last), *scope)) for f, scope in body_needs]
        elif variable in part.free:
            needed += [(fact, ()) for fact in _own_conditions(part, variable, level)]
    return tuple(dict.fromkeys(needed))


def _own_conditions(part: Term, variable: Term, level: Level) -> list[Fact]:
    smooth = level is Level.SMOOTH
    if part.kind is PRODUCT:
        return [
            Fact(
                base, NONZERO if power.q == 1 else POSITIVE if smooth or power < 0 else NONNEGATIVE
            )
            for base, power in part.pairs
            if variable in base.free and (power < 0 or power.q != 1)
        ]
    if part.calls("pow"):
        base, exponent = part.args
        any_sign = exponent.whole and (level is Level.DEFINED or variable not in exponent.free)
        return [Fact(base, NONZERO if any_sign else POSITIVE)]
    if part.kind is not CALL:
        return []
    if part.name not in FUNCTIONS:
        raise NotSmooth
    domain = conditions(FUNCTIONS[part.name].domain, part.name, part.args)
    return [Fact(t, signs - NULL if smooth else signs) for t, signs in domain if variable in t.free]
