"""Terms over the rationals. Equal terms are the same object, so `is` compares them."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from enum import Enum
from fractions import Fraction
from functools import cache, reduce
from itertools import count

from flint import fmpq, fmpz

MAX_EXACT_BITS = 200_000
BINDERS = ("sum", "prod", "vector")
# The entry F[i] of a vector of symbolic length is a call of "F" with one of these endings.
ENTRY, WHOLE_ENTRY = "[]", "[integer]"
Q0, Q1 = fmpq(0), fmpq(1)


class Undefined(ArithmeticError):
    """A term has no real value anywhere, as 1/0 has none."""


class Kind(Enum):
    NUMBER = "value"
    SYMBOL = "name"
    SUM = "value + sum of weight * arg"
    PRODUCT = "product of arg ** weight; a fractional weight needs arg >= 0"
    CALL = "name(args); a binder's args are body, index, first, last"


NUMBER, SYMBOL, SUM, PRODUCT, CALL = Kind


class Term:
    __slots__ = ("args", "free", "kind", "name", "serial", "size", "value", "weights", "whole")
    kind: Kind
    name: str
    value: fmpq
    args: tuple["Term", ...]
    weights: tuple[fmpq, ...]
    free: frozenset["Term"]
    whole: bool
    """Certainly an integer."""
    serial: int
    size: int

    @property
    def pairs(self) -> Iterator[tuple["Term", fmpq]]:
        return zip(self.args, self.weights, strict=True)

    @property
    def binds(self) -> bool:
        return self.kind is CALL and self.name in BINDERS

    def calls(self, name: str) -> bool:
        return self.kind is CALL and self.name == name

    def __add__(self, other: "Operand") -> "Term":
        return _combined(total, self, as_term(other), 1)

    def __sub__(self, other: "Operand") -> "Term":
        return _combined(total, self, as_term(other), -1)

    def __rsub__(self, other: "Operand") -> "Term":
        return as_term(other) - self

    def __neg__(self) -> "Term":
        return ZERO - self

    def __mul__(self, other: "Operand") -> "Term":
        return _combined(product, self, as_term(other), 1)

    def __truediv__(self, other: "Operand") -> "Term":
        return _combined(product, self, as_term(other), -1)

    def __rtruediv__(self, other: "Operand") -> "Term":
        return as_term(other) / self

    def __pow__(self, other: "Operand") -> "Term":
        return call("pow", self, as_term(other))

    __radd__, __rmul__ = __add__, __mul__

    def __repr__(self) -> str:
        from .printing import text

        return text(self)


Operand = Term | int | fmpq | Fraction
_known: dict[tuple, Term] = {}
_fresh = count(1)


def _term(
    kind: Kind,
    name: str = "",
    value: fmpq = Q0,
    args: tuple[Term, ...] = (),
    weights: tuple[fmpq, ...] = (),
    whole: bool = False,
) -> Term:
    # An fmpq is slow to hash, and its text is quick to make.
    key = (id(kind), name, whole, args, str(value), *map(str, weights))
    if (term := _known.get(key)) is None:
        term = _known[key] = Term()
        term.kind, term.name, term.value, term.whole = kind, name, value, whole
        term.args, term.weights, term.serial = args, weights, len(_known)
        term.size = 1 + sum(arg.size for arg in args)
        if term.binds:
            term.free = (args[0].free - {args[1]}) | args[2].free | args[3].free
        else:
            own = [term] if kind is SYMBOL else []
            term.free = frozenset(own).union(*(arg.free for arg in args))
    return term


def number(value: int | fmpq | Fraction) -> Term:
    if not isinstance(value, fmpq):
        value = fmpq(value.numerator, value.denominator)
    return _term(NUMBER, value=value, whole=value.q == 1)


def as_term(value: Operand) -> Term:
    if isinstance(value, Term):
        return value
    return _integer(value) if isinstance(value, int) else number(value)


_integer = cache(number)


def symbol(name: str, whole: bool = False, tag: int = 0) -> Term:
    """Symbols with different tags differ, though they print alike."""
    return _term(SYMBOL, name, fmpq(tag), whole=whole)


def fresh_symbol(name: str, whole: bool = False) -> Term:
    return symbol(name, whole, -next(_fresh))


ZERO, ONE, PI = number(0), number(1), _term(CALL, "pi")


def in_order(terms: Iterable[Term]) -> list[Term]:
    return sorted(terms, key=lambda term: term.serial)


def total(pairs: Iterable[tuple[Term, fmpq]], constant: fmpq = Q0) -> Term:
    weights: dict[Term, fmpq] = {}
    for term, weight in pairs:
        if term.kind is NUMBER or term.kind is SUM:
            constant = constant + weight * term.value
            for inner, inner_weight in term.pairs:
                weights[inner] = weights.get(inner, Q0) + weight * inner_weight
        else:
            weights[term] = weights.get(term, Q0) + weight
    args = tuple(in_order(term for term, weight in weights.items() if weight))
    if not args:
        return number(constant)
    if len(args) == 1 and not constant and weights[args[0]] == 1:
        return args[0]
    kept = tuple(weights[arg] for arg in args)
    whole = all(arg.whole for arg in args) and all(q.q == 1 for q in (constant, *kept))
    return _term(SUM, "", constant, args, kept, whole)


@cache
def _combined(
    how: Callable[[list[tuple[Term, fmpq]]], Term], a: Term, b: Term, weight: int
) -> Term:
    return how([(a, Q1), (b, fmpq(weight))])


def add(terms: Iterable[Term]) -> Term:
    return total((term, Q1) for term in terms)


def multiply(terms: Iterable[Term]) -> Term:
    return product((term, Q1) for term in terms)


def summands(term: Term) -> list[tuple[Term, fmpq]]:
    """The term as weighted parts; its constant is the weight of ONE."""
    if term.kind is NUMBER or term.kind is SUM:
        return [*term.pairs, (ONE, term.value)] if term.value else list(term.pairs)
    return [(term, Q1)]


def factors(term: Term) -> tuple[fmpq, list[tuple[Term, fmpq]]]:
    """The term as a coefficient and its powers."""
    if term.kind is NUMBER:
        return term.value, []
    coefficient = Q1
    if term.kind is SUM and len(term.args) == 1 and not term.value:
        coefficient, term = term.weights[0], term.args[0]
    return coefficient, list(term.pairs) if term.kind is PRODUCT else [(term, Q1)]


@cache
def primitive(term: Term) -> tuple[fmpq, Term]:
    """A positive number, and the term divided by it, which has coprime integer weights."""
    if term.kind is not SUM:
        return Q1, term
    weights = [weight for _, weight in summands(term)]
    content = fmpq(
        reduce(fmpz.gcd, (w.p for w in weights)), reduce(fmpz.lcm, (w.q for w in weights))
    )
    return abs(content), total([(term, 1 / abs(content))])


def product(pairs: Iterable[tuple[Term, fmpq]]) -> Term:
    coefficient, pending = Q1, list(pairs)
    powers: dict[Term, fmpq] = {}
    exponent: list[tuple[Term, fmpq]] = []
    while pending:
        base, power = pending.pop()
        if not power:
            continue
        if base.kind is NUMBER:
            coefficient *= _number_power(base.value, power, powers, exponent)
        elif base.calls("exp"):
            exponent.append((base.args[0], power))
        elif (parts := _distributed(base, power)) is not None:
            pending += parts
        else:
            powers[base] = powers.get(base, Q0) + power
            if (parts := _distributed(base, powers[base])) is not None:
                del powers[base]
                pending += parts
    if not coefficient:
        return ZERO
    for base in [base for base in powers if base.kind is NUMBER]:
        coefficient *= base.value ** int(powers[base].floor())
        powers[base] -= powers[base].floor()
    if exponent and (argument := total(exponent)) is not ZERO:
        powers[_term(CALL, "exp", args=(argument,))] = Q1
    args = tuple(in_order(base for base, power in powers.items() if power))
    weights = tuple(powers[base] for base in args)
    if len(args) > 1 or (args and weights[0] != 1):
        whole = all(a.whole for a in args) and all(w.q == 1 and w > 0 for w in weights)
        rest = _term(PRODUCT, "", Q0, args, weights, whole)
    else:
        rest = args[0] if args else ONE
    return rest if coefficient == 1 else total([(rest, coefficient)])


def _distributed(base: Term, power: fmpq) -> list[tuple[Term, fmpq]] | None:
    """base ** power as simpler powers, where that needs no knowledge of signs."""
    if base.kind is SUM:
        content, rest = primitive(base)
        if content != 1:
            return [(number(content), power), (rest, power)]
        if power.q == 1 and len(base.args) == 1 and not base.value:
            return [(number(base.weights[0]), power), (base.args[0], power)]
    elif base.kind is PRODUCT:
        # If at most one factor can be negative and its power is odd, definedness fixes its sign.
        unsigned = [
            w for arg, w in base.pairs if w.q == 1 and arg is not PI and not arg.calls("exp")
        ]
        alone = len(base.args) == 1 and base.weights[0].p % 2 == 1
        if power.q == 1 or not unsigned or alone:
            return [(arg, weight * power) for arg, weight in base.pairs]
    return None


def is_small_power(base: fmpq, power: fmpq) -> bool:
    return abs(power) * (base.height_bits() - 1) <= MAX_EXACT_BITS


def _number_power(
    base: fmpq, power: fmpq, radicals: dict[Term, fmpq], exponent: list[tuple[Term, fmpq]]
) -> fmpq:
    """The rational part of base ** power; the rest goes into `radicals` or `exponent`."""
    if (base == 0 and power < 0) or (base < 0 and power.q != 1):
        raise Undefined
    if base == 0 or power == 1:
        return base
    sign = -Q1 if base < 0 and power.p % 2 else Q1
    if abs(base) == 1:
        return sign
    if not is_small_power(base, power):
        exponent.append((call("log", number(abs(base))), power))
        return sign
    if power.q == 1:
        return base ** int(power.p)
    for prime, multiplicity in _prime_powers(base):
        radicals[prime] = radicals.get(prime, Q0) + multiplicity * power
    return Q1


def _prime_powers(value: fmpq) -> list[tuple[Term, fmpq]]:
    """A factorisation of a positive rational; a large cofactor may stay composite."""
    return [
        (number(fmpq(prime)), fmpq(sign * multiplicity))
        for part, sign in ((value.p, 1), (value.q, -1))
        for prime, multiplicity in (
            part.factor_smooth(12) if part.bit_length() < 999 else [(part, 1)]
        )
    ]


def call(name: str, *args: Term) -> Term:
    if name == "exp":
        return _exponential(args[0])
    if name == "pow" and args[1].kind is NUMBER:
        return product([(args[0], args[1].value)])
    if name == "pow" and (args[0] is ONE or args[0].calls("exp")):
        return ONE if args[0] is ONE else _exponential(args[0].args[0] * args[1])
    if name == "log" and args[0].calls("exp"):
        return args[0].args[0]
    if name == "log" and args[0].kind is NUMBER:
        if args[0].value <= 0:
            raise Undefined
        return total((_term(CALL, "log", args=(p,)), m) for p, m in _prime_powers(args[0].value))
    if all(arg.kind is NUMBER for arg in args):
        from .exact_values import exact_value

        if (value := exact_value(name, [arg.value for arg in args])) is not None:
            return number(value)
    whole = (
        name == "floor"
        or name.endswith(WHOLE_ENTRY)
        or (name in ("abs", "max") and all(arg.whole for arg in args))
    )
    return _term(CALL, name, args=args, whole=whole)


def _exponential(argument: Term) -> Term:
    powers = [(part.args[0], weight) for part, weight in summands(argument) if part.calls("log")]
    rest = total(pair for pair in summands(argument) if not pair[0].calls("log"))
    return product([*powers, (_term(CALL, "exp", args=(rest,)), Q1)])


def binder(name: str, body: Term, index: Term, first: Term, last: Term) -> Term:
    """A sum, product or vector. The index is renamed by nesting, so equal ones are identical."""
    height = max((int(t.args[1].value.p) for t in subterms(body, True) if t.binds), default=0) + 1
    bound = symbol(f"i_{height}", True, height)
    body = substitute(body, {index: bound})
    return _term(CALL, name, args=(body, bound, first, last), whole=body.whole and name != "vector")


def opened(term: Term) -> tuple[Term, Term, Term, Term]:
    """The body, a new index, and the range of a binder."""
    body, bound, first, last = term.args
    index = fresh_symbol(bound.name, True)
    return substitute(body, {bound: index}), index, first, last


def rebuilt(term: Term, change: Callable[[Term], Term]) -> Term:
    """The term with `change` applied to each of its arguments."""
    if term.kind is SUM:
        return total(((change(arg), weight) for arg, weight in term.pairs), term.value)
    if term.kind is PRODUCT:
        return product([(change(arg), weight) for arg, weight in term.pairs])
    if term.binds:
        body, index, first, last = opened(term)
        return binder(term.name, change(body), index, change(first), change(last))
    return call(term.name, *map(change, term.args)) if term.args else term


def substitute(term: Term, values: Mapping[Term, Term]) -> Term:
    """Replace symbols, or whole subterms, all at once."""
    done = dict(values)
    affected = frozenset(values) if all(key.kind is SYMBOL for key in values) else None

    def visit(part: Term) -> Term:
        if part not in done:
            untouched = affected is not None and affected.isdisjoint(part.free)
            done[part] = part if untouched else rebuilt(part, visit)
        return done[part]

    return visit(term)


@cache
def subterms(term: Term, inside_binders: bool = False) -> tuple[Term, ...]:
    """Each distinct subterm, arguments first."""
    args = term.args[2:] if term.binds and not inside_binders else term.args
    parts = (part for arg in args for part in subterms(arg, inside_binders))
    return (*dict.fromkeys(parts), term)
