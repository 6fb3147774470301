"""The signs that a term can take on a region, as far as quick rules tell."""

from collections.abc import Iterable
from functools import cache

from flint import fmpq, fmpq_mpoly

from ...theory.functions import FUNCTIONS
from .balls import Point, is_moderate, rational_near, sign_of
from .facts import ANY, NONNEGATIVE, NONZERO, NULL, POSITIVE, Signs, mirrored
from .polynomials import Ring, as_ratio, factor, linear_parts
from .region import Region
from .terms import CALL, NUMBER, PRODUCT, SUM, SYMBOL, Term, primitive, summands
from .translation import formula

_MAX_FACTORED_SIZE = 120
_MAX_MONOMIALS = 20_000


def _signs_of_sum(parts: Iterable[Signs]) -> Signs:
    parts = list(parts)
    seen: Signs = frozenset().union(*parts)
    if seen >= NONZERO:
        return ANY
    return (seen - NULL) | (NULL if all(0 in part for part in parts) else frozenset())


def _signs_of_power(base: Signs, power: fmpq) -> Signs:
    base = base - NULL if power < 0 else base
    if power.q != 1:
        return base & NONNEGATIVE
    return base if power.p % 2 else frozenset(map(abs, base))


class SignOracle:
    def __init__(self, region: Region) -> None:
        self.region = region
        self.known: dict[Term, Signs] = {}
        self.offsets: dict[Term, list[tuple[fmpq, Signs]]] = {}
        for term, signs in region.facts:
            for oriented, its_signs in ((term, signs), (-term, mirrored(signs))):
                constant = oriented.value if oriented.kind is SUM else fmpq(0)
                self.offsets.setdefault(oriented - constant, []).append((constant, its_signs))

    def signs(self, term: Term) -> Signs:
        if term.kind is NUMBER:
            return frozenset([sign_of(term.value)])
        if term not in self.known:
            # What is known so far answers any rule that comes back to this term.
            self.known[term] = ANY
            rules = [self._by_facts, self._by_enclosure, self._by_parts]
            if term.size <= _MAX_FACTORED_SIZE:
                rules += [self._by_bounds, self._by_factors]
            for rule in rules:
                self.known[term] &= rule(term)
                if len(self.known[term]) <= 1:
                    break
        return self.known[term]

    def _by_facts(self, term: Term) -> Signs:
        constant = term.value if term.kind is SUM else fmpq(0)
        scale, varying = primitive(term - constant)
        result = ANY
        for offset, signs in self.offsets.get(varying, ()):
            gap = constant / scale - offset
            result &= _signs_of_sum([signs, frozenset([sign_of(gap)])])
        return result

    def _by_enclosure(self, term: Term) -> Signs:
        if not term.free and (sign := Point({}).sign(term)) is not None:
            return frozenset([sign])
        return self.region.enclosure(term).signs

    def _by_parts(self, term: Term) -> Signs:
        if term.kind is SUM:
            pairs = summands(term)
            return _signs_of_sum(
                self.signs(t) if w > 0 else mirrored(self.signs(t)) for t, w in pairs
            )
        if term.kind is PRODUCT:
            result = POSITIVE
            for base, power in term.pairs:
                signs = _signs_of_power(self.signs(base), power)
                result = frozenset(a * b for a in result for b in signs)
            return result
        if term.kind is not CALL:
            return ANY
        if term.name == "max":
            return frozenset(
                max(a, b) for a in self.signs(term.args[0]) for b in self.signs(term.args[1])
            )
        if term.name == "pow":
            base = self.signs(term.args[0])
            return (NONZERO if -1 in base else POSITIVE) | (base & NULL)
        function = FUNCTIONS.get(term.name)
        if function and function.same_sign_as:
            return self.signs(formula(function.same_sign_as, function, term.args))
        return ANY

    def _by_bounds(self, term: Term) -> Signs:
        """Put the last variable at its bounds, if the term is linear in it."""
        layer = next((la for la in self.region.layers[::-1] if la.variable in term.free), None)
        if layer is None or term.kind not in (SUM, SYMBOL):
            return ANY
        if (parts := linear_parts(term, layer.variable)) is None:
            return ANY
        slope, intercept = parts
        result, ends = ANY, {1: ANY, -1: ANY}
        for side, value, strict in layer.bounds:
            at_end = self.signs(slope * value + intercept)
            ends[side] &= at_end
            distance = {side} if strict else {side, 0}
            change = frozenset(a * b for a in self.signs(slope) for b in distance)
            result &= _signs_of_sum([at_end, change])
        # Between two bounds a linear function is an average of its values there.
        return result & (ANY if ends[1] | ends[-1] >= NONZERO else ends[1] | ends[-1])

    def _by_factors(self, term: Term) -> Signs:
        if term.kind is not SUM or len(summands(term)) < 2:
            return ANY
        if len(signs := signs_by_coefficients(term, self.region)) == 1:
            return signs
        try:
            factored = factor(term)
        except ArithmeticError:
            return signs
        return signs if factored in (term, -term) else signs & self.signs(factored)


def signs_by_coefficients(term: Term, region: Region) -> Signs:
    """Map each generator's range onto t >= 0, and read the coefficients' sign (Bernstein)."""
    try:
        ring, top, bottom = as_ratio(term)
    except ArithmeticError:
        return ANY
    if (above := _polynomial_signs(top, ring, region)) == ANY:
        return ANY
    # The denominator divides a product of the term's own, so it is nonzero where that is defined.
    return frozenset(a * b for a in above for b in _polynomial_signs(bottom, ring, region) - NULL)


def _polynomial_signs(polynomial: fmpq_mpoly, ring: Ring, region: Region) -> Signs:
    present = [(i, g) for i, g in enumerate(ring.generators) if polynomial.degrees()[i] > 0]
    for position, generator in present:
        low, high = (_rational_end(generator, side, region) for side in (1, -1))
        if (low is None and high is None) or (low is not None and high is not None and low >= high):
            return ANY
        polynomial = _onto_half_line(polynomial, position, low, high)
        if len(polynomial) > _MAX_MONOMIALS:
            return ANY
    signs = frozenset(map(sign_of, polynomial.coeffs()))
    if len(signs) != 1:
        return ANY if signs else NULL
    ends = ((g, _rational_end(g, side, region)) for _, g in present for side in (1, -1))
    is_open = all(end is None or 0 not in region.signs(g - end) for g, end in ends)
    return signs if is_open else signs | NULL


@cache
def _rational_end(generator: Term, side: int, region: Region) -> fmpq | None:
    end = region.enclosure(generator)[side < 0]
    candidates = [rational_near(end)] if is_moderate(end) else []
    if generator.kind is SYMBOL:
        bounds = [b.value for b in region.bounds(generator) if b.side == side]
        candidates += [bound.value for bound in bounds if bound.kind is NUMBER]
    return max(candidates, key=lambda value: side * value, default=None)


def _onto_half_line(
    p: fmpq_mpoly, position: int, low: fmpq | None, high: fmpq | None
) -> fmpq_mpoly:
    context = p.context()
    variables = list(context.gens())
    t = variables[position]
    if low is None or high is None:
        variables[position] = t + low if low is not None else -t + (high or 0)
        return p.compose(*variables)
    # x = (low + high t)/(1 + t), times a power of 1 + t.
    degree, result = int(p.degrees()[position]), p * 0
    for power in range(degree + 1):
        p, coefficient = divmod(p, t)
        result += coefficient * (low + high * t) ** power * (1 + t) ** (degree - power)
    return result
