"""The search for a counterexample. Whatever it finds is certified by `witness`, then shrunk."""

import math
from collections.abc import Callable, Iterator
from itertools import combinations, islice

from flint import arb, ctx, fmpq

from ..budget import Deadline, OutOfTime
from ..kernel.balls import NAN, Point
from ..kernel.facts import NEGATIVE, NONZERO, NULL, POSITIVE, Fact
from ..kernel.polynomials import is_piecewise_algebraic
from ..kernel.simplification import with_closed_forms
from ..kernel.terms import SUM, subterms
from ..problem import Comparison, Problem
from ..result import Refuted, Tightness
from ..witness import failing_comparison, refutation
from .descent import Descent
from .points import MAX_COORDINATE, layers_of, sampled_signs
from .simple_points import roundings, simple_points, simplest, with_value

_PRECISIONS = (96, 384, 2048)
_MAX_TIES = 60
_SHRINKING_SECONDS = 0.25


class _Found(Exception):
    pass


def margin(comparison: Comparison, point: Point) -> float:
    """The gap in favour of the claim, relative to the sides: between -1 and 1, or infinite."""
    fact, gap = comparison.fact, NAN
    for precision in _PRECISIONS:
        gap = point.value(fact.term, precision)
        if isinstance(gap, fmpq) or gap.rel_accuracy_bits() > 40:
            break
        if precision > _PRECISIONS[0] and not gap.is_finite():
            return math.inf
    else:
        return 0.0 if gap.contains(0) and abs(gap) < 1e-100 else math.inf
    if gap == 0:
        return 0.0
    with ctx.workprec(precision):
        sides = (
            abs(arb(point.value(side, precision))) for side in (comparison.left, comparison.right)
        )
        ratio = float((arb(gap) / sum(sides, arb(0))).mid())
    if math.isnan(ratio):
        return math.inf
    ratio = math.copysign(max(abs(ratio), 1e-300), 1 if gap > 0 else -1)
    return {NULL: -abs(ratio), NONZERO: abs(ratio)}.get(fact.signs, ratio)


class Hunt:
    """Each stage returns a refutation or None, and later stages go on from the earlier ones."""

    def __init__(self, problem: Problem, seed: int) -> None:
        self.problem, self.seed = problem, seed
        self.comparisons = [
            Comparison(
                with_closed_forms(a, problem.region), op, with_closed_forms(b, problem.region)
            )
            for a, op, b in problem.comparisons
        ]
        self.facts = [comparison.fact for comparison in self.comparisons]
        self.layers = layers_of(problem.region, frozenset(problem.variables))
        self.descent = Descent(problem.region, problem.variables, self._score, seed)
        self.margins: list[float] = []
        self._ties = 0

    @property
    def tightness(self) -> Tightness | None:
        return Tightness.of(self.margins) if all(f.is_inequality for f in self.facts) else None

    def _score(self, point: Point) -> float:
        margins = [margin(comparison, point) for comparison in self.comparisons]
        least = min(margins)
        is_tie = any(m == 0 and fact.strict for m, fact in zip(margins, self.facts, strict=True))
        self._ties += is_tie
        if (least < 0 or (is_tie and self._ties < _MAX_TIES)) and failing_comparison(
            self.problem, point
        ):
            raise _Found(point)
        self.margins.append(least)
        return least if least >= 0 else math.inf

    def _try(self, point: Point) -> None:
        if self.problem.region.contains(point):
            self._score(point)

    def _run(self, stage: Callable[[], object], name: str) -> Refuted | None:
        try:
            if self.facts:
                stage()
        except _Found as found:
            point = simplest(self.layers, found.args[0], self._fails, Deadline(_SHRINKING_SECONDS))
            return refutation(self.problem, point, name)
        except OutOfTime:
            pass
        return None

    def _fails(self, point: Point) -> bool:
        if not self.problem.region.contains(point):
            return False
        suspect = any(point.sign(fact.term) not in fact.signs for fact in self.facts)
        return suspect and failing_comparison(self.problem, point) is not None

    def at_simple_points(self, count: int, deadline: Deadline) -> Refuted | None:
        def stage() -> None:
            for point in islice(simple_points(self.layers), count):
                deadline.check()
                self._try(point)

        return self._run(stage, "simple values")

    def by_sampling(self, count: int, deadline: Deadline) -> Refuted | None:
        return self._run(
            lambda: self.descent.scatter(count * bool(self.layers), deadline), "sampling"
        )

    def by_optimisation(self, starts: int, deadline: Deadline) -> Refuted | None:
        def stage() -> None:
            for point in self.descent.minima(starts, deadline):
                for nearby in self._simple_neighbours(point):
                    self._try(nearby)

        return self._run(stage, "optimisation")

    def _simple_neighbours(self, point: Point) -> Iterator[Point]:
        """A minimum at which the sides are equal shows only at its exact rational place."""
        for tolerance in (1e-3, 1e-6, 1e-9) if any(fact.strict for fact in self.facts) else ():
            rounded = point
            for position, layer in enumerate(self.layers):
                value = rounded.values[layer.variable]
                slack = arb(abs(value) + fmpq(1, 100)) * tolerance
                near = next((r for r in roundings(value) if abs(r - value) < slack), value)
                rounded = with_value(self.layers, rounded, position, near)
            yield rounded

    def near_touching_places(self, deadline: Deadline) -> Refuted | None:
        """Look closely where bounds are usually tight, and where a part of the term is 0."""

        def stage() -> None:
            variables, region = self.problem.variables, self.problem.region
            cuts = [a - b for a, b in combinations(variables, 2)]
            cuts += [v - fmpq(k, 2) for v in variables for k in (2, 0, 1)]
            cuts = [cut for cut in cuts if sampled_signs(cut, region) >= NONZERO]
            inner = (p for fact in self.facts for p in subterms(fact.term)[:-1] if p.kind is SUM)
            roots = [p for p in inner if p.free and p.size < 8 and 0 in region.signs(p)]
            for cut in dict.fromkeys([*roots[:6], *cuts]):
                for signs in (NULL, POSITIVE, NEGATIVE):
                    part = region.given(Fact.of(cut, signs))
                    Descent(part, variables, self._score, self.seed).scatter(40, deadline)

        return self._run(stage, "sampling")

    def by_smt(self, deadline: Deadline) -> Refuted | None:
        def stage() -> None:
            from ..proof.smt import proposed_point

            for fact in self.facts:
                if is_piecewise_algebraic(fact.term):
                    region = self.problem.region.given(fact.negation())
                    if found := proposed_point(region, min(0.3, deadline.left)):
                        defaults = dict.fromkeys(self.problem.variables, fmpq(1))
                        self._try(Point(defaults | found[0].values))

        return self._run(stage, "Z3")

    def by_hypothesis(self, examples: int, deadline: Deadline) -> Refuted | None:
        def stage() -> None:
            import hypothesis
            from hypothesis import strategies

            coordinate = strategies.floats(-MAX_COORDINATE, MAX_COORDINATE)
            found: list[_Found] = []

            @hypothesis.seed(self.seed)
            @hypothesis.settings(
                max_examples=examples,
                database=None,
                deadline=None,
                phases=[hypothesis.Phase.generate, hypothesis.Phase.target],
                suppress_health_check=[hypothesis.HealthCheck.too_slow],
            )
            @hypothesis.given(strategies.tuples(*[coordinate] * len(self.layers)))
            def explore(coordinates: tuple[float, ...]) -> None:
                try:
                    if not found and deadline.left > 0:
                        hypothesis.target(-min(self.descent.value(coordinates), 2))
                except _Found as hit:
                    found.append(hit)

            explore()
            if found:
                raise found[0]

        return self._run(stage, "Hypothesis")
