"""A fact is a term and the signs that it may have."""

from collections.abc import Mapping
from functools import cache
from typing import NamedTuple

from .balls import sign_of
from .printing import relation_text
from .terms import NUMBER, SUM, Term, primitive, substitute

Signs = frozenset[int]
POSITIVE, NEGATIVE, NULL = frozenset([1]), frozenset([-1]), frozenset([0])
NONNEGATIVE, NONPOSITIVE, NONZERO = POSITIVE | NULL, NEGATIVE | NULL, POSITIVE | NEGATIVE
ANY = NONZERO | NULL
OPERATORS = {
    ">": POSITIVE,
    ">=": NONNEGATIVE,
    "<": NEGATIVE,
    "<=": NONPOSITIVE,
    "==": NULL,
    "!=": NONZERO,
}
OPERATOR_FOR = {signs: operator for operator, signs in OPERATORS.items()}


def mirrored(signs: Signs) -> Signs:
    return frozenset(-sign for sign in signs)


class Fact(NamedTuple):
    """`signs` is one of POSITIVE, NONNEGATIVE, NULL and NONZERO; `Fact.of` sees to that."""

    term: Term
    signs: Signs

    @staticmethod
    def of(term: Term, signs: Signs) -> "Fact":
        if signs in (NEGATIVE, NONPOSITIVE):
            return Fact(-term, mirrored(signs))
        return Fact(term, signs)

    @property
    def strict(self) -> bool:
        return 0 not in self.signs

    @property
    def is_inequality(self) -> bool:
        return self.signs in (POSITIVE, NONNEGATIVE)

    @property
    def is_absurd(self) -> bool:
        return self.term.kind is NUMBER and sign_of(self.term.value) not in self.signs

    def negation(self) -> "Fact":
        return Fact.of(self.term, ANY - self.signs)

    def at(self, values: Mapping[Term, Term]) -> "Fact":
        return Fact(substitute(self.term, values), self.signs)

    @cache  # noqa: B019 - terms live as long as the process
    def normalised(self) -> "Fact":
        """The same fact, scaled, and with a bound on integers rounded: 2n > 1 is n - 1 >= 0."""
        constant = self.term.value if self.term.kind is SUM else 0
        if not self.term.free:
            return self
        scale, varying = primitive(self.term - constant)
        bound = -(constant / scale)
        if varying.whole and self.is_inequality:
            least = bound.floor() + 1 if self.strict else bound.ceil()
            return Fact(varying - int(least), NONNEGATIVE)
        return Fact(varying - bound, self.signs)

    def __str__(self) -> str:
        return relation_text(self.term, OPERATOR_FOR[self.signs])


def index_range(index: Term, first: Term, last: Term) -> tuple[Fact, Fact]:
    return Fact(index - first, NONNEGATIVE), Fact(last - index, NONNEGATIVE)
