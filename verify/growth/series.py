"""Asymptotic series as t -> oo, over monomials in t, its iterated logarithms and exponentials.

Exponents and coefficients are terms in the fixed parameters. Whenever an order depends on the
sign of such a term, `sign` either knows it or raises, and the caller splits into cases.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import cache
from typing import NamedTuple

from ..kernel.polynomials import expand, factor
from ..kernel.terms import ONE, ZERO, Term, add, call, factors


class NeedsCases(Exception):
    """The order depends on the sign of the term `args[0]`."""


class NeedsMoreTerms(ArithmeticError):
    """The error term hides what is asked for."""


class Monomial:
    """exp(sum of exponent * scale), where each scale tends to infinity.

    A scale is a monomial, or a number k for the k-th iterated logarithm of t. So t^a is {1: a}.
    """

    def __init__(self, exponents: frozenset[tuple["Scale", Term]]) -> None:
        self.serial = _monomial.cache_info().currsize
        ordered = sorted(exponents, key=lambda pair: _rank(pair[0]))
        self.exponents: dict[Scale, Term] = dict(ordered)

    def __mul__(self, other: "Monomial") -> "Monomial":
        return _product(self, other)

    def __pow__(self, power: Term) -> "Monomial":
        return monomial({scale: exponent * power for scale, exponent in self.exponents.items()})

    def as_term(self, t: Term) -> Term:
        def value(scale: Scale) -> Term:
            if isinstance(scale, Monomial):
                return scale.as_term(t)
            return call("log", value(scale - 1)) if scale else t

        return call("exp", add(value(scale) * power for scale, power in self.exponents.items()))


Scale = int | Monomial


def _rank(scale: Scale) -> tuple[int, int]:
    return (1, scale) if isinstance(scale, int) else (0, scale.serial)


@cache
def tidied(coefficient: Term) -> Term:
    if not coefficient.args:
        return coefficient
    factored = factor(coefficient)
    return factored if any(power < 0 for _, power in factors(factored)[1]) else expand(factored)


@cache
def _monomial(exponents: frozenset[tuple[Scale, Term]]) -> Monomial:
    return Monomial(exponents)


def monomial(exponents: Mapping[Scale, Term]) -> Monomial:
    pairs = ((scale, tidied(exponent)) for scale, exponent in exponents.items())
    return _monomial(frozenset(pair for pair in pairs if pair[1] is not ZERO))


@cache
def _product(a: Monomial, b: Monomial) -> Monomial:
    scales = [*a.exponents, *b.exponents]
    return monomial({s: a.exponents.get(s, ZERO) + b.exponents.get(s, ZERO) for s in scales})


UNIT = monomial({})


def scale_monomial(scale: Scale) -> Monomial:
    return scale if isinstance(scale, Monomial) else monomial({scale + 1: ONE})


def as_scale(item: Monomial) -> Scale:
    (scale, exponent), *others = item.exponents.items()
    is_logarithm = not others and exponent is ONE and isinstance(scale, int) and scale > 0
    return scale - 1 if is_logarithm else item  # type: ignore[operator]


class Series(NamedTuple):
    """The sum of coefficient * monomial, plus O(each error). Without errors it is exact."""

    terms: Mapping[Monomial, Term]
    errors: tuple[Monomial, ...] = ()

    @staticmethod
    def constant(value: Term) -> "Series":
        return Series({} if value is ZERO else {UNIT: value})

    @property
    def monomials(self) -> tuple[Monomial, ...]:
        return (*self.terms, *self.errors)

    def scaled(self, coefficient: Term, by: Monomial = UNIT) -> "Series":
        terms = {item * by: value * coefficient for item, value in self.terms.items()}
        return Series(terms, tuple(error * by for error in self.errors))


class SeriesAlgebra:
    """Arithmetic on series, keeping about `order` terms of each Taylor expansion."""

    def __init__(self, sign: Callable[[Term], int], order: int) -> None:
        self.sign, self.order = sign, order
        self._growth: dict[Monomial, int | NeedsCases] = {}

    def growth(self, item: Monomial) -> int:
        """1 if the monomial tends to infinity, -1 if it tends to 0, and 0 if it is 1."""
        if item not in self._growth:
            try:
                self._growth[item] = self._find_growth(item)
            except NeedsCases as doubt:
                self._growth[item] = doubt
        if isinstance(known := self._growth[item], NeedsCases):
            raise known
        return known

    def _find_growth(self, item: Monomial) -> int:
        if all(isinstance(scale, int) for scale in item.exponents):
            return next(filter(None, map(self.sign, item.exponents.values())), 0)
        leading = self.leading(self.logarithm_of(item))
        return self.sign(leading[0]) if leading else 0

    def compare(self, a: Monomial, b: Monomial) -> int:
        return 0 if a is b else self.growth(a * b**-ONE)

    def _known_order(self, a: Monomial, b: Monomial) -> int | None:
        try:
            return self.compare(a, b)
        except NeedsCases:
            return None

    def logarithm_of(self, item: Monomial) -> Series:
        return Series({scale_monomial(scale): power for scale, power in item.exponents.items()})

    def leading(self, series: Series) -> tuple[Term, Monomial, Series] | None:
        """The dominant coefficient and monomial, and the rest; None if the series is exactly 0."""
        terms = dict(series.terms)
        while terms:
            # Terms that are known to be dominated cannot lead, so they cause no case split.
            rivals = [a for a in terms if all(self._known_order(b, a) != 1 for b in terms)]
            top = rivals[0]
            for rival in rivals[1:]:
                top = rival if self.compare(rival, top) > 0 else top
            equal = [item for item in rivals if self.compare(item, top) == 0]
            coefficient = tidied(add(terms.pop(item) for item in equal))
            if any(self.compare(error, top) >= 0 for error in series.errors):
                raise NeedsMoreTerms
            if self.sign(coefficient):
                return coefficient, top, Series(terms, series.errors)
        if series.errors:
            raise NeedsMoreTerms
        return None

    def total(self, parts: Iterable[Series]) -> Series:
        collected: dict[Monomial, list[Term]] = {}
        errors: list[Monomial] = []
        for part in parts:
            errors += part.errors
            for item, coefficient in part.terms.items():
                collected.setdefault(item, []).append(coefficient)
        errors = self._largest(errors)
        terms = {
            item: value
            for item, values in collected.items()
            if not self._is_hidden(item, errors) and (value := tidied(add(values))) is not ZERO
        }
        if len(terms) > (most := 3 * self.order + 2):
            minor = [a for a in terms if sum(self._known_order(b, a) == 1 for b in terms) >= most]
            errors = self._largest([*errors, *minor])
            terms = {item: value for item, value in terms.items() if item not in minor}
        return Series(terms, tuple(errors))

    def _is_hidden(self, item: Monomial, errors: Iterable[Monomial]) -> bool:
        return any(self._known_order(item, error) in (0, -1) for error in errors)

    def _largest(self, items: list[Monomial]) -> list[Monomial]:
        kept: list[Monomial] = []
        for item in dict.fromkeys(items):
            if not self._is_hidden(item, kept):
                kept = [other for other in kept if not self._is_hidden(other, [item])] + [item]
        return kept

    def times(self, a: Series, b: Series) -> Series:
        vague = Series({}, tuple(x * y for x in a.errors for y in b.monomials))
        return self.total([vague, *(b.scaled(value, item) for item, value in a.terms.items())])

    def taylor(self, small: Series, coefficients: list[Term]) -> Series:
        """A power series at an argument that tends to 0, with the order of what is cut off."""
        cut = Series({}, tuple(item ** (ONE * len(coefficients)) for item in small.monomials))
        result, power = cut, Series.constant(ONE)
        for coefficient in coefficients:
            result = self.total([result, power.scaled(coefficient)])
            power = self.total([cut, self.times(power, small)])
        return result

    def parts(self, series: Series) -> tuple[Series, Term, Series]:
        """The terms that tend to infinity, the constant, and the rest with the errors."""
        groups: dict[int, dict[Monomial, Term]] = {1: {}, 0: {}, -1: {}}
        for item, coefficient in series.terms.items():
            groups[self.growth(item)][item] = coefficient
        return Series(groups[1]), tidied(add(groups[0].values())), Series(groups[-1], series.errors)

    def vanishes(self, series: Series) -> bool:
        return all(self.growth(item) < 0 for item in series.monomials)
