"""The parts of a claim with a limit: its variable, its fixed parameters and its sequences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from ...theory.claim import Claim
from ...theory.language.syntax import CONSTANTS
from ..kernel.facts import POSITIVE, Fact
from ..kernel.region import Region, region_of
from ..kernel.terms import Term, substitute
from ..problem import Problem
from .limits import LARGE, towards


def sequence_names(claim: Claim) -> frozenset[str]:
    """The symbols that a condition ties to the limit variable.

    They are the ones that stand alone on a side of such a condition. Where none does and the
    condition has no sequence yet, they are all its symbols.
    """
    assert claim.approach is not None
    moving = {claim.approach.variable}
    constants = {*claim.exists, *(claim.approach.point.free_names if claim.approach.point else ())}
    tied = [relation for relation in claim.known_conditions if moving & relation.free_names]
    for relation in tied:
        moving |= {side.name for side in (relation.left, relation.right) if side.kind == "name"}
    moving -= {*constants, *CONSTANTS}
    for relation in tied:
        if len(relation.free_names & moving) == 1:
            moving |= relation.free_names - constants
    return frozenset(moving - {claim.approach.variable})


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
        names = sequence_names(problem.claim)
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
