"""Terms as rational functions of their transcendental parts: expansion and exact factoring."""

from collections.abc import Callable
from functools import cache, reduce
from math import lcm, prod

from flint import fmpq, fmpq_mpoly, fmpq_mpoly_ctx

from .terms import (
    CALL,
    NUMBER,
    ONE,
    PRODUCT,
    Q1,
    SUM,
    ZERO,
    Term,
    add,
    call,
    factors,
    number,
    product,
    subterms,
    summands,
    total,
)

_MAX_DEGREE = 120
_MAX_EXPANDED = 400
_MAX_MONOMIALS = 20_000
_MAX_FACTORED = 1_500
Ratio = tuple[fmpq_mpoly, fmpq_mpoly]


class TooLarge(ArithmeticError):
    """A polynomial has too many monomials to be worth writing out."""


class Ring:
    """Polynomials in which `term` is a ratio: each generator is a root of one of its parts."""

    def __init__(self, term: Term) -> None:
        self._powers: dict[Term, set[tuple[int, int]]] = {}
        self._collect(term, set())
        self._root = {}
        for base, powers in self._powers.items():
            root = lcm(*(q for _, q in powers))
            if max(abs(p) * root // q for p, q in powers) <= _MAX_DEGREE:
                self._root[base] = root
        self.generators = [product([(base, fmpq(1, root))]) for base, root in self._root.items()]
        # Powers too large or too finely divided to share a root stand on their own.
        self._apart = [
            (base, power)
            for base, powers in self._powers.items()
            if base not in self._root
            for power in sorted(powers)
        ]
        self.generators += [product([(base, fmpq(*power))]) for base, power in self._apart]
        self.context = fmpq_mpoly_ctx.get(("x", max(1, len(self.generators))))
        self._variable = dict(zip([*self._root, *self._apart], self.context.gens(), strict=False))
        self._one = self.context.constant(1)
        self._ratios: dict[Term, Ratio] = {}

    def _collect(self, term: Term, seen: set[Term]) -> None:
        if term in seen:
            return
        seen.add(term)
        for part, _ in summands(term):
            for base, power in _split_powers(part):
                if _is_polynomial_power(base, power):
                    self._collect(base, seen)
                else:
                    self._powers.setdefault(base, set()).add((int(power.p), int(power.q)))

    def ratio(self, term: Term) -> Ratio:
        if term not in self._ratios:
            top, bottom = self._one * 0, self._one
            for part, weight in summands(term):
                powers = [self._power(base, power) for base, power in _split_powers(part)]
                above, below = (reduce(_times, (p[i] for p in powers), self._one) for i in (0, 1))
                common = bottom.gcd(below)
                top = _times(top, below / common) + _times(above, bottom / common) * weight
                bottom = _times(bottom, below / common)
            self._ratios[term] = top, bottom
        return self._ratios[term]

    def _power(self, base: Term, power: fmpq) -> Ratio:
        if _is_polynomial_power(base, power):
            top, bottom = self.ratio(base)
        elif base in self._root:
            top, bottom, power = self._variable[base], self._one, power * self._root[base]
        else:
            return self._variable[base, (int(power.p), int(power.q))], self._one
        if power < 0:
            top, bottom = bottom, top
        if bottom.is_zero():
            raise ZeroDivisionError
        count = abs(int(power.p))
        return reduce(_times, [top] * count), reduce(_times, [bottom] * count)

    def term(self, polynomial: fmpq_mpoly) -> Term:
        return total(
            (product((g, fmpq(k)) for g, k in zip(self.generators, ks, strict=False) if k), weight)
            for ks, weight in polynomial.terms()
        )


def _times(a: fmpq_mpoly, b: fmpq_mpoly) -> fmpq_mpoly:
    if len(a) * len(b) > 200 * _MAX_MONOMIALS or len(result := a * b) > _MAX_MONOMIALS:
        raise TooLarge
    return result


def _is_polynomial_power(base: Term, power: fmpq) -> bool:
    return base.kind is SUM and power.q == 1 and abs(power) <= _MAX_DEGREE


@cache
def _split_powers(part: Term) -> list[tuple[Term, fmpq]]:
    """Powers whose product is `part`, with exp(2a + b) as exp(a)^2 exp(b)."""
    powers = []
    for base, power in factors(part)[1]:
        if base.calls("exp") and not any(t.calls("log") for t, _ in summands(base.args[0])):
            powers += [(call("exp", t), weight) for t, weight in summands(base.args[0])]
        elif base.kind is SUM and power.q != 1 and 0 < abs(power.floor()) <= _MAX_DEGREE:
            powers += [(base, fmpq(power.floor())), (base, power - power.floor())]
        else:
            powers.append((base, power))
    return powers


@cache
def as_ratio(term: Term) -> tuple[Ring, fmpq_mpoly, fmpq_mpoly]:
    ring = Ring(term)
    return ring, *ring.ratio(term)


def is_zero(term: Term) -> bool:
    """Whether the term cancels. Only roots of sums and numbers make this need `factor`."""
    try:
        ring, top, _ = as_ratio(term)
    except TooLarge:
        return False
    has_roots = any(
        g.kind is PRODUCT and g.args[0].kind in (NUMBER, SUM, PRODUCT) for g in ring.generators
    )
    return top.is_zero() or (has_roots and factor(term) is ZERO)


@cache
def factor(term: Term) -> Term:
    """The term as a product of irreducible factors. It is ZERO if the term cancels."""
    if term.kind is NUMBER:
        return term
    try:
        ring, top, bottom = as_ratio(term)
    except TooLarge:
        return term
    if top.is_zero():
        return ZERO
    powers = []
    for polynomial, sign in ((top, 1), (bottom, -1)):
        small = len(polynomial) <= _MAX_FACTORED
        content, parts = polynomial.factor() if small else (Q1, [(polynomial, 1)])
        powers.append((number(content), fmpq(sign)))
        # Expanding again applies sqrt(u)^2 = u, which the ring does not know.
        powers += [(expand(ring.term(part)), fmpq(sign * count)) for part, count in parts]
    return product(powers)


@cache
def expand(term: Term) -> Term:
    """Multiply out products of sums, unless the result would be very long."""
    if term.kind is SUM:
        return total(((expand(arg), weight) for arg, weight in term.pairs), term.value)
    if term.kind is not PRODUCT:
        return term
    sums = [(expand(b), int(p.p)) for b, p in term.pairs if _is_polynomial_power(b, p) and p > 0]
    if not sums or prod(len(summands(base)) ** min(count, 2) for base, count in sums) > 2_000:
        return term
    result = product(pair for pair in term.pairs if not _is_polynomial_power(*pair) or pair[1] < 0)
    for base, count in sums:
        for _ in range(count):
            result = total((a * b, v * w) for a, v in summands(result) for b, w in summands(base))
            if len(result.args) > _MAX_EXPANDED:
                return term
    return result


def is_piecewise_algebraic(term: Term) -> bool:
    """Whether its variables pass through no call but abs, max and floor."""
    calls = (part for part in subterms(term) if part.kind is CALL and part.free)
    return all(part.name in ("abs", "max", "floor") for part in calls)


def collect(term: Term, matters: Callable[[Term], bool]) -> dict[Term, Term]:
    """The expanded term as {part: coefficient}, where a part is a product of bases that matter."""
    groups: dict[Term, list[Term]] = {}
    for part, weight in summands(expand(term)):
        powers = _split_powers(part)
        key = product(pair for pair in powers if matters(pair[0]))
        rest = product([(number(weight), Q1), *(pair for pair in powers if not matters(pair[0]))])
        groups.setdefault(key, []).append(rest)
    return {key: value for key, parts in groups.items() if (value := add(parts)) is not ZERO}


@cache
def in_powers_of(term: Term, variable: Term) -> dict[Term, Term]:
    """`collect` for the parts that depend on a variable. Do not change the result."""
    return collect(term, lambda base: variable in base.free)


@cache
def _may_be_linear(term: Term, variable: Term) -> bool:
    """A quick look at the tree, which spares expanding most terms that are not linear."""
    inner = [
        (arg, weight)
        for arg, weight in zip(term.args, term.weights, strict=False)
        if variable in arg.free
    ]
    if term.kind is PRODUCT and (len(inner) > 1 or any(weight != 1 for _, weight in inner)):
        return False
    is_inside_call = term.kind is CALL and variable in term.free
    return not is_inside_call and all(_may_be_linear(arg, variable) for arg, _ in inner)


def linear_parts(term: Term, variable: Term) -> tuple[Term, Term] | None:
    """(slope, intercept), if the term is linear in the variable."""
    if not _may_be_linear(term, variable):
        return None
    groups = in_powers_of(term, variable)
    if groups.keys() <= {variable, ONE}:
        return groups.get(variable, ZERO), groups.get(ONE, ZERO)
    return None
