"""What a rate is solved from: the orders of prior mass, entropy and remainder."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any

from ...theory.errors import ClaimError
from ...theory.language.from_sympy import from_sympy
from ...theory.language.names import check_names
from ...theory.language.syntax import parse_expression, parse_relations

RESERVED = ("eps", "n", "nmax")
_LIKE_EPS = re.compile("eps|[εϵ]", re.IGNORECASE)
COUNTS = ("n_epsbar_squared", "n_eps_squared")


@dataclass(frozen=True)
class RateTerms:
    """Formulas in the claim language, each up to a constant factor. `solve_rate` describes them."""

    prior_mass: str
    entropy: str
    remainder: Mapping[str, str] = field(default_factory=dict)
    approximation: Mapping[str, str] = field(default_factory=dict)
    largest_group: str = "n"
    where: Sequence[str] = ()

    def __post_init__(self) -> None:
        sizes, tuning = list(self.remainder), list(self.approximation)
        for name in (*sizes, *tuning):
            if name in (*RESERVED, *COUNTS) or names_in(name, "a name") != {name}:
                raise ClaimError(f"{name!r} cannot name a size of the sieve or a tuning variable")
        for name in set(sizes) & set(tuning):
            raise ClaimError(f"{name} is in both the remainder and the approximation")
        for place, names, allowed in self._formulas():
            for name in sorted(names & {*RESERVED, *COUNTS, *sizes, *tuning} - allowed):
                raise ClaimError(f"{place} cannot depend on {name}")
        self._refuse_slips()

    def _refuse_slips(self) -> None:
        """A misspelt variable would pass for a constant, and give a rate that is too good."""
        for name in filter(_LIKE_EPS.match, self.parameters):
            raise ClaimError(f"{name} would be a constant; the radius is written eps")
        for place, text, own in (
            ("prior mass", self.prior_mass, self.approximation),
            ("entropy", self.entropy, self.remainder),
        ):
            names = names_in(text, place)
            for name in (name for name in own if name not in names):
                raise ClaimError(f"the {place} does not depend on {name}")
            if names and names <= {*self.parameters}:
                raise ClaimError(f"{text} does not depend on eps or n; write 1 for a constant")
        for place, table in (("remainder", self.remainder), ("approximation", self.approximation)):
            for name in (name for name in table if name not in names_in(table[name], place)):
                raise ClaimError(f"the {place} for {name} does not depend on {name}")

    @property
    def parameters(self) -> list[str]:
        """The symbols that stay fixed as n grows."""
        names = {name for _, names, _ in self._formulas() for name in names}
        return sorted(names - {*RESERVED, *self.remainder, *self.approximation})

    @property
    def conditions(self) -> list[str]:
        return [*(f"{name} > 0" for name in self.parameters), *self.where]

    def _formulas(self) -> Iterator[tuple[str, set[str], set[str]]]:
        """Each formula's place and symbols, and the varying symbols that it may have."""
        sizes = list(self.remainder)
        formulas = [
            ("the prior mass", self.prior_mass, {*RESERVED, *self.approximation}),
            ("the entropy", self.entropy, {*RESERVED, *sizes}),
            ("the largest group", self.largest_group, {"n"}),
        ]
        for position, name in enumerate(sizes, start=1):
            place = f"the remainder for {name}"
            formulas.append((place, self.remainder[name], {*RESERVED, *sizes[:position]}))
        for name, text in self.approximation.items():
            formulas.append((f"the approximation for {name}", text, {name}))
        for place, text, allowed in formulas:
            yield place, names_in(text, place), allowed
        for text in self.where:
            names = {name for relation in parse_relations(text) for name in relation.free_names}
            yield f"the condition {text!r}", names, set()


def term_text(value: Any) -> str:
    """A number, text or a SymPy object, as text in the claim language."""
    if isinstance(value, str | int | float | Fraction) and not isinstance(value, bool):
        return str(value).strip()
    return from_sympy(value)[0]


def names_in(text: str, place: str) -> set[str]:
    try:
        node = parse_expression(text)
        check_names(node, (), ())
    except ClaimError as error:
        raise ClaimError(f"in {place}: {error}") from None
    return set(node.free_names)
