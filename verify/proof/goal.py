"""Goals, the reductions that tactics offer, and finished proofs."""

from collections.abc import Sequence
from typing import NamedTuple

from ..kernel.balls import Point, is_moderate
from ..kernel.calculus import Level, regularity
from ..kernel.facts import Fact, Signs
from ..kernel.region import Region
from ..kernel.terms import Term, Undefined, fresh_symbol, in_order, subterms, symbol

# What a reduction takes from the depth that the search has left.
FREE, CHEAP, USUAL, DEAR = 0, 1, 3, 5


class Approach(NamedTuple):
    """`variable` tends to `point` from above (side 1) or below; no point means -side * infinity."""

    variable: Term
    side: int
    point: Term | None


class Goal(NamedTuple):
    """The fact holds at each point of the region where its term is defined.

    With an `approach`, the term has a limit, perhaps infinite, and the fact holds of that.
    """

    fact: Fact
    region: Region
    approach: Approach | None = None

    @property
    def term(self) -> Term:
        return self.fact.term

    def about(self, term: Term, signs: Signs | None = None) -> "Goal":
        return Goal(Fact.of(term, signs or self.fact.signs), self.region)

    def given(self, *facts: Fact) -> "Goal":
        return Goal(self.fact, self.region.given(*facts))

    def new_symbol(self, name: str, origin: Term, whole: bool = False) -> Term:
        """A symbol that the goal lacks. It is the same each time if it can be, to aid memory."""
        usual = symbol(name, whole, origin.serial)
        return fresh_symbol(name, whole) if usual in self.term.free | self.region.free else usual


class Reduction(NamedTuple):
    """The goal follows from `goals`. Formulas in `reason` stand between backticks."""

    reason: str
    goals: Sequence[Goal] = ()
    cost: int = FREE
    final: bool = False
    """Nothing is lost by this step, so no other is worth trying."""


class Proof(NamedTuple):
    goal: Goal
    reason: str
    parts: Sequence["Proof"] = ()


def regularity_goals(term: Term, variable: Term, level: Level, region: Region) -> list[Goal]:
    goals = (Goal(fact, region.given(*scope)) for fact, scope in regularity(term, variable, level))
    return [goal for goal in goals if not goal.region.holds(goal.fact)]


def defined_goals(term: Term, region: Region) -> list[Goal]:
    """Goals that make a term defined on the region; its constant parts must evaluate."""
    constants = (part for part in subterms(term) if not part.free)
    if not all(is_moderate(Point({}).value(part)) for part in constants):
        raise Undefined
    variables = in_order(term.free)
    return [goal for v in variables for goal in regularity_goals(term, v, Level.DEFINED, region)]
