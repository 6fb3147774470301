"""Terms that have the same sign as a given one, and may be easier to differentiate or bound."""

from functools import cache

from ..kernel.facts import NEGATIVE, NONNEGATIVE, NONPOSITIVE, POSITIVE
from ..kernel.polynomials import collect, expand, factor
from ..kernel.region import Region
from ..kernel.simplification import simplify
from ..kernel.terms import (
    CALL,
    ONE,
    PRODUCT,
    ZERO,
    Term,
    add,
    call,
    factors,
    product,
    subterms,
    summands,
)

_MAX_DIVISORS = 4


@cache
def core(term: Term, region: Region) -> Term:
    """The term without its factors of known strict sign."""
    coefficient, powers = factors(factor(term))
    sign, kept = (coefficient > 0) - (coefficient < 0), []
    for base, power in powers:
        signs = region.signs(base)
        if signs == NEGATIVE and power.q == 1:
            sign *= -1 if power.p % 2 else 1
        elif signs != POSITIVE:
            kept.append((base, power))
    return product(kept) * sign


@cache
def transcendental_parts(term: Term, variable: Term) -> tuple[Term, ...]:
    """The calls and roots in the term that involve the variable."""
    parts = [part for part in subterms(term) if variable in part.free]
    roots = [b for p in parts if p.kind is PRODUCT for b, k in p.pairs if k.q != 1 and b.args]
    return (*(part for part in parts if part.kind is CALL), *dict.fromkeys(roots))


def by_calls(term: Term, variables: frozenset[Term]) -> dict[Term, Term]:
    """The term as {product of calls in these variables: coefficient}."""
    return collect(term, lambda base: base.kind is CALL and not variables.isdisjoint(base.free))


def divisors(term: Term, variable: Term) -> list[Term]:
    """Dividing by one of these leaves a call on its own, or a constant, to differentiate away."""
    found = []
    for part, coefficient in by_calls(term, frozenset([variable])).items():
        exponentials = product(pair for pair in factors(part)[1] if pair[0].calls("exp"))
        found.append((part is exponentials, factor(coefficient) * exponentials))
    found.sort(key=lambda item: (item[0], item[1].size))
    return [divisor for _, divisor in found[:_MAX_DIVISORS]]


def logarithmic_forms(term: Term, region: Region) -> list[Term]:
    """log P - log Q, where the term is P - Q with both positive."""
    exponential = collect(term, lambda base: base.calls("exp") and bool(base.free))
    splits = [[part * weight for part, weight in summands(term)]]
    if len(exponential) > 1:
        splits.append([part * coefficient for part, coefficient in exponential.items()])
        splits += [[piece, term - piece] for piece in splits[1] if len(exponential) > 2]
    forms = []
    for pieces in splits:
        above = add(piece for piece in pieces if region.signs(piece) <= NONNEGATIVE)
        below = -add(piece for piece in pieces if region.signs(piece) <= NONPOSITIVE)
        is_split = expand(above - below - term) is ZERO
        if is_split and region.signs(above) == region.signs(below) == POSITIVE:
            forms.append(simplify(call("log", above) - call("log", below), region))
    return forms


@cache
def forms(term: Term, variable: Term, region: Region) -> tuple[Term, ...]:
    """Terms with the sign of `term` on the region, defined wherever it is."""
    found = [term]
    if any(
        part.calls("exp") or part.kind is not CALL for part in transcendental_parts(term, variable)
    ):
        found += logarithmic_forms(term, region)
    for form in found[:2]:
        numerator = expand(core(form, region))
        for divisor in divisors(numerator, variable):
            signs = region.signs(divisor)
            if signs in (POSITIVE, NEGATIVE):
                found.append(
                    _divided(numerator, divisor if signs == POSITIVE else -divisor, variable)
                )
    return tuple(dict.fromkeys(found))


def _divided(term: Term, divisor: Term, variable: Term) -> Term:
    groups = by_calls(term, frozenset([variable])) or {ONE: term}
    return add(part * factor(coefficient / divisor) for part, coefficient in groups.items())
