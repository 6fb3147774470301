"""The parts of a claim with a limit: its variable, its fixed parameters and its sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ..kernel.facts import POSITIVE, Fact
from ..kernel.region import Region, region_of
from ..kernel.terms import Term, substitute
from ..problem import Problem
from .limits import LARGE, towards


@dataclass(frozen=True)
class Setting:
    """t tends to infinity; `values` gives the claim's limit variable in terms of it."""

    t: Term
    values: Mapping[Term, Term]
    inverse: Mapping[Term, Term]
    parameters: Region
    sequences: frozenset[Term]
    moving: Sequence[Fact]
    """The conditions that involve t or a sequence."""

    @staticmethod
    def each_side(problem: Problem) -> list["Setting"]:
        limit = problem.claim.approach
        assert limit is not None
        variable = next(v for v in problem.variables if v.name == limit.variable)
        names = problem.claim.sequences
        sequences = frozenset(v for v in problem.variables if v.name.partition("[")[0] in names)
        point = problem.translator().term(limit.point) if limit.point else None
        moving = [f for f in problem.conditions if f.term.free & (sequences | {variable})]
        parameters = region_of(fact for fact in problem.conditions if fact not in moving)
        settings = []
        for sign in limit.sides:
            side = -sign if point is None else sign
            t, values = towards(variable, side, point)
            inverse = {t: variable * sign if point is None else side / (variable - point)}
            facts = [fact.at(values) for fact in moving]
            settings.append(Setting(t, values, inverse, parameters, sequences, facts))
        return settings

    @cached_property
    def eventually(self) -> Region:
        return self.parameters.given(*self.moving, Fact(self.t - LARGE, POSITIVE))

    def along(self, sequence: Term, value: Term) -> "Setting":
        """The setting in which one sequence is a given term."""
        moving = [fact.at({sequence: value}) for fact in self.moving]
        return replace(self, sequences=self.sequences - {sequence}, moving=moving)

    def shown(self, term: Term) -> Term:
        """A term in t, in the claim's own variable."""
        return substitute(term, self.inverse)
