"""A claim in the kernel's terms, with values for some of its symbols."""

from collections.abc import Iterator
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple

from flint import fmpq

from ..theory.claim import Claim
from ..theory.errors import ClaimError
from ..theory.quantities import QUANTITIES
from .kernel.balls import Point
from .kernel.facts import ANY, OPERATORS, Fact
from .kernel.region import Region, region_of
from .kernel.terms import CALL, NUMBER, Term, Undefined, in_order, number, subterms, symbol
from .kernel.translation import MAX_WRITTEN_OUT, NeedsValue, Requirement, Translator, Vector
from .result import Values


class Comparison(NamedTuple):
    left: Term
    operator: str
    right: Term

    @property
    def fact(self) -> Fact:
        return Fact.of(self.left - self.right, OPERATORS.get(self.operator, ANY))


class Problem:
    """Raises `NeedsValue` if a length or an exponent that shapes the claim is not in `fixed`."""

    def __init__(
        self, claim: Claim, fixed: Values | None = None, keep_quantities: bool = False
    ) -> None:
        self.claim, self.fixed, self.keep_quantities = claim, dict(fixed or {}), keep_quantities
        self.variables: list[Term] = []
        self.entry_names: list[str] = []
        self.domain_requirements: list[Requirement] = []
        """Filled when `conditions` is first read."""
        self.values: dict[str, Term | Vector] = {}
        self.values |= {name: self._value(name, name) for name in claim.symbols}
        for name, node in claim.lengths.items():
            length = self.translator().term(node)
            if length.kind is not NUMBER:
                raise NeedsValue(length)
            if not (length.whole and 1 <= length.value <= MAX_WRITTEN_OUT):
                raise Undefined
            names = [f"{name}[{i + 1}]" for i in range(int(length.value.p))]
            self.values[name] = Vector.of([self._value(entry, name) for entry in names])
            self.entry_names += names

    def _value(self, name: str, declared_as: str) -> Term:
        whole = declared_as in self.claim.whole_names
        if name not in self.fixed:
            self.variables.append(symbol(name, whole))
            return self.variables[-1]
        if whole and self.fixed[name].denominator != 1:
            raise ClaimError(f"{name} is an integer, and cannot be {self.fixed[name]}")
        return number(self.fixed[name])

    def translator(self) -> Translator:
        translator = Translator(self.values, self.claim.own_functions)
        translator.keep_quantities = self.keep_quantities
        return translator

    @cached_property
    def conditions(self) -> list[Fact]:
        translator = self.translator()
        try:
            known = self.claim.known_conditions
            facts = [c.fact(r) for r in known for c, _, _ in translator.each(r)]
        except Undefined:
            raise ClaimError(
                "the domain is empty: one of its conditions is never defined"
            ) from None
        self.domain_requirements = translator.requirements
        return facts

    @cached_property
    def region(self) -> Region:
        return region_of(self.conditions)

    @cached_property
    def _statement(self) -> tuple[list[Comparison] | None, list[Requirement]]:
        translator = self.translator()
        try:
            comparisons = [
                Comparison(case.term(relation.left), relation.operator, case.term(relation.right))
                for relation in self.claim.relations
                for case, _, _ in translator.each(relation)
            ]
        except Undefined:
            comparisons = None
        return comparisons, translator.requirements

    @property
    def comparisons(self) -> list[Comparison]:
        """The statement; empty if it is defined nowhere."""
        return self._statement[0] or []

    @property
    def requirements(self) -> list[Requirement]:
        return self._statement[1]

    @cached_property
    def opaque_calls(self) -> list[Term]:
        """Quantities that no formula has replaced."""
        names = QUANTITIES.keys() | self.claim.own_functions
        sides = (side for c in self.comparisons for side in (c.left, c.right))
        parts = {part for side in sides for part in subterms(side, True)}
        return in_order(part for part in parts if part.kind is CALL and part.name in names)

    def named(self, point: Point) -> dict[str, Fraction]:
        values = {v.name: as_fraction(point.values.get(v, fmpq(1))) for v in self.variables}
        return dict(sorted((self.fixed | values).items()))

    def point(self, values: Values) -> Point:
        return Point({v: number(values[v.name]).value for v in self.variables if v.name in values})

    def unmet_requirements(self, point: Point) -> Iterator[Requirement]:
        """Those not known to hold at the point, apart from the ones inside sums."""
        for requirement in self.requirements:
            if (
                not requirement.scope
                and point.sign(requirement.fact.term) not in requirement.fact.signs
            ):
                yield requirement


def as_fraction(value: fmpq) -> Fraction:
    return Fraction(int(value.p), int(value.q))
