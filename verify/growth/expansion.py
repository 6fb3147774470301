"""The asymptotic series of a term as t -> oo. The term is taken to be defined for large t."""

from collections.abc import Callable
from math import factorial

from flint import fmpq

from ...theory.functions import FUNCTIONS
from ...theory.functions.definition import Function
from ...theory.moments import rising
from ..kernel.calculus import Level, derivative, regularity
from ..kernel.facts import Fact
from ..kernel.region import Region
from ..kernel.simplification import simplify
from ..kernel.terms import (
    NUMBER,
    ONE,
    PRODUCT,
    SUM,
    ZERO,
    Term,
    call,
    fresh_symbol,
    number,
    opened,
    substitute,
)
from ..kernel.translation import conditions, formula
from .series import UNIT, NeedsMoreTerms, Series, SeriesAlgebra, as_scale, monomial, scale_monomial


class NoExpansion(ArithmeticError):
    """No rule covers this part of the term."""


class Expander(SeriesAlgebra):
    """`eventually` is a region that holds the parameters together with all large t."""

    def __init__(
        self, t: Term, eventually: Region, sign: Callable[[Term], int], order: int
    ) -> None:
        super().__init__(sign, order)
        self.t, self.eventually = t, eventually
        self._known: dict[Term, Series] = {t: Series({scale_monomial(0): ONE})}

    def simplify(self, term: Term) -> Term:
        return simplify(term, self.eventually)

    def series(self, term: Term) -> Series:
        if term not in self._known:
            self._known[term] = self._expanded(term)
        return self._known[term]

    def eventual_sign(self, term: Term) -> int:
        leading = self.leading(self.series(term))
        return self.sign(leading[0]) if leading else 0

    def _expanded(self, term: Term) -> Series:
        if self.t not in term.free:
            return Series.constant(term)
        if term.kind is SUM:
            parts = (self.series(arg).scaled(number(weight)) for arg, weight in term.pairs)
            return self.total([Series.constant(number(term.value)), *parts])
        if term.kind is PRODUCT:
            result = Series.constant(ONE)
            for base, power in term.pairs:
                result = self.times(result, self._power(self.series(base), power))
            return result
        if term.name == "exp":
            return self._exponential(self.series(term.args[0]))
        if term.name == "log":
            return self._logarithm(self.series(term.args[0]))
        if term.name == "pow":
            return self._symbolic_power(*term.args)
        if term.name == "sum":
            return self._power_sum(term)
        if term.name not in FUNCTIONS:
            raise NoExpansion
        return self._call(FUNCTIONS[term.name], term)

    def _normalised(self, series: Series) -> tuple[Term, Series, Series]:
        """(c, m, d) with series = c m (1 + d), where d tends to 0."""
        leading = self.leading(series)
        if leading is None:
            raise NoExpansion
        coefficient, top, rest = leading
        return coefficient, Series({top: ONE}), rest.scaled(1 / coefficient, top**-ONE)

    def _power(self, base: Series, power: fmpq) -> Series:
        if power == 1 or (power > 0 and not base.monomials):
            return base
        if power.q == 1 and 0 < power <= 8:
            return self.times(base, self._power(base, power - 1))
        if power > 0 and not base.terms:
            return Series({}, tuple(error ** number(power) for error in base.errors))
        coefficient, top, small = self._normalised(base)
        binomials = [number(rising(power, k, -1) / factorial(k)) for k in range(self.order)]
        scale = self.simplify(coefficient**power)
        return self.taylor(small, binomials).scaled(scale, top.monomials[0] ** number(power))

    def _logarithm(self, argument: Series) -> Series:
        coefficient, top, small = self._normalised(argument)
        if self.sign(coefficient) < 0:
            raise NoExpansion
        mercator = [ZERO, *(number(fmpq((-1) ** (k + 1), k)) for k in range(1, self.order))]
        constant = Series.constant(self.simplify(call("log", coefficient)))
        return self.total(
            [self.logarithm_of(top.monomials[0]), constant, self.taylor(small, mercator)]
        )

    def _exponential(self, argument: Series) -> Series:
        large, constant, small = self.parts(argument)
        top = monomial({as_scale(item): value for item, value in large.terms.items()})
        if self.vanishes(small):
            coefficients = [number(fmpq(1, factorial(k))) for k in range(self.order)]
            return self.taylor(small, coefficients).scaled(
                self.simplify(call("exp", constant)), top
            )
        if all(self.growth(error) <= 0 for error in argument.errors):
            return Series({}, (top,))
        leading = self.leading(argument)
        if leading is None or self.sign(leading[0]) > 0:
            raise NeedsMoreTerms
        return Series({}, (monomial({as_scale(leading[1]): leading[0] / 2}),))

    def _symbolic_power(self, base: Term, exponent: Term) -> Series:
        sign = self.eventual_sign(base)
        if sign == 0 and self.eventual_sign(exponent) > 0:
            return Series({})
        if sign == 0:
            raise NoExpansion
        size = self._exponential(self.series(exponent * call("log", base * sign)))
        return size if sign > 0 else Series({}, size.monomials)

    def _power_sum(self, term: Term) -> Series:
        """Euler-Maclaurin for the sum of i^p up to a limit that tends to infinity."""
        body, index, first, last = opened(term)
        power = self.simplify(index * derivative(body, index) / body)
        if not power.free.isdisjoint([index, self.t]) or self.t in first.free | body.free:
            raise NoExpansion
        if self.t in first.free or self.sign(first) <= 0 or self.end_of(last) != "oo":
            raise NoExpansion
        scale = substitute(body, {index: ONE})
        if self.sign(power + 1) == 0:
            return self.total([self.series(scale * call("log", last)), Series({}, (UNIT,))])
        main = self.series(scale * (last ** (power + 1) / (power + 1) + last**power / 2))
        return self.total([main, Series({}, (UNIT, *self.series(last ** (power - 1)).monomials))])

    def _holds(self, fact: Fact) -> bool:
        return self.eventual_sign(fact.term) in fact.signs

    def end_of(self, argument: Term) -> Term | str:
        """Where an argument goes: "oo", "-oo" or a constant."""
        large, constant, small = self.parts(self.series(argument))
        if self.leading(large):
            return "oo" if self.eventual_sign(argument) > 0 else "-oo"
        if not self.vanishes(small):
            raise NeedsMoreTerms
        return constant

    def _call(self, function: Function, term: Term) -> Series:
        if term.name in ("sin", "cos") and isinstance(self.end_of(term.args[0]), str):
            return Series({}, (UNIT,))
        if term.name == "abs" and not self.series(term.args[0]).terms:
            return self.series(term.args[0])
        if not function.derivatives:
            for rule in function.rewrites:
                if all(map(self._holds, conditions(rule.when, term.name, term.args))):
                    return self.series(formula(rule.formula, function, term.args))
        *fixed, moving = term.args
        if any(self.t in arg.free for arg in fixed):
            raise NoExpansion
        end = self.end_of(moving)
        for point, terms in function.expansions:
            at_number = (
                isinstance(end, Term) and point.isdigit() and not self.sign(end - int(point))
            )
            if at_number or end == point:
                main, error = (formula(text, function, term.args) for text in terms(self.order))
                return self.total([self.series(main), Series({}, self.series(error).monomials)])
        if isinstance(end, str):
            raise NoExpansion
        if term.name == "floor":
            below = end.whole and self.eventual_sign(moving - end) < 0
            if end.kind is not NUMBER and not end.whole:
                raise NoExpansion
            return Series.constant((end if end.whole else call("floor", end)) - int(below))
        return self._at_regular_point(term, end)

    def _at_regular_point(self, term: Term, end: Term) -> Series:
        x = fresh_symbol("x")
        function = call(term.name, *term.args[:-1], x)
        for fact, _ in regularity(function, x, Level.SMOOTH):
            if self.sign(substitute(fact.term, {x: end})) not in fact.signs:
                raise NoExpansion
        coefficients = []
        for k in range(self.order):
            coefficients.append(self.simplify(substitute(function, {x: end})) / factorial(k))
            function = derivative(function, x)
        return self.taylor(self.parts(self.series(term.args[-1]))[2], coefficients)
