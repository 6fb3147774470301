"""The cases of a claim whose shape depends on integers: lengths of vectors, exponents, orders."""

import heapq
from collections.abc import Iterator
from fractions import Fraction
from itertools import count

from ...theory.claim import Claim
from ..kernel.balls import is_moderate, rational_near
from ..kernel.facts import NONNEGATIVE, Fact
from ..kernel.region import Region
from ..kernel.terms import Term, Undefined, in_order, number
from ..kernel.translation import NeedsValue
from ..problem import Problem
from ..proof.search import Prover
from ..result import Values
from .abstraction import Abstraction


class Cases:
    """Iterates over the cases, smallest first. It stops only when no other case can exist."""

    def __init__(self, claim: Claim, prover: Prover) -> None:
        self.claim, self.prover = claim, prover
        self.is_exhausted = False
        """Whether the cases that were listed are certainly all of them."""
        self._has_gaps = False
        self._regions: dict[tuple, Region] = {}

    @property
    def is_finite(self) -> bool:
        """Whether the integers are bounded, so that listing every case can succeed."""
        region = Abstraction(self.claim).region
        return all(
            region.enclosure(v).ball.is_finite() or self._is_capped(v, region)
            for v in region.free
            if v.whole and "[" not in v.name
        )

    def _is_capped(self, variable: Term, region: Region) -> bool:
        return region.given(Fact(variable - 1_000, NONNEGATIVE)).is_empty

    def __iter__(self) -> Iterator[Problem]:
        order = count()
        queue: list[tuple[int, int, Values, Term | None, int]] = [(0, next(order), {}, None, 0)]
        while queue:
            self.prover.deadline.check()
            size, _, fixed, variable, value = heapq.heappop(queue)
            if variable is not None:
                if self._region(fixed).given(Fact(variable - value, NONNEGATIVE)).is_empty:
                    continue
                heapq.heappush(queue, (size + 1, next(order), fixed, variable, value + 1))
                fixed = {**fixed, variable.name: Fraction(value)}
            try:
                problem = Problem(self.claim, fixed)
                if not fixed or not problem.region.is_empty:
                    problem.comparisons  # noqa: B018 - raises if a value is still missing
                    yield problem
            except NeedsValue as need:
                variable = _integer_in(need)
                first = self._least(variable, fixed)
                heapq.heappush(queue, (size, next(order), fixed, variable, first))
            except Undefined:
                self._has_gaps = True
        self.is_exhausted = not self._has_gaps

    def large(self, size: int) -> Problem | None:
        """A case whose first integer exceeds its least value by `size`, and the others do not."""
        fixed: dict[str, Fraction] = {}
        while True:
            self.prover.deadline.check()
            try:
                problem = Problem(self.claim, fixed)
                return problem if problem.comparisons else None
            except NeedsValue as need:
                variable = _integer_in(need)
                fixed[variable.name] = Fraction(self._least(variable, fixed) + size * (not fixed))
            except ArithmeticError:
                return None

    def _least(self, variable: Term, fixed: Values) -> int:
        low = self._region(fixed).enclosure(variable).low
        self._has_gaps |= not is_moderate(low)
        return int(rational_near(low).ceil()) if is_moderate(low) else 0

    def _region(self, fixed: Values) -> Region:
        """What the conditions say of the integers, given the values so far."""
        lengths = {name for node in self.claim.lengths.values() for name in node.free_names}
        shape = tuple(sorted(item for item in fixed.items() if item[0] in lengths))
        if shape not in self._regions:
            try:
                region = Problem(self.claim, dict(shape)).region
            except NeedsValue:
                region = Abstraction(self.claim).region
            self._regions[shape] = region.around(frozenset(v for v in region.free if v.whole))
        region = self._regions[shape]
        return region.at({v: number(fixed[v.name]) for v in region.free if v.name in fixed})


def _integer_in(need: NeedsValue) -> Term:
    for variable in in_order(need.args[0].free):
        if variable.whole:
            return variable
    raise need
