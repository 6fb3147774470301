"""Deciding a claim with a limit."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from ..theory.errors import ClaimError
from .budget import Deadline, OutOfTime
from .domain import needs, refuse_if_outside_process, require_inhabited, some_point
from .growth.eventual import (
    as_comparison,
    finding_text,
    findings,
    prove_eventually,
    prove_uniformly,
    substituted,
)
from .growth.setting import Setting
from .kernel.balls import Point
from .kernel.facts import Fact
from .kernel.region import Region
from .kernel.terms import ONE, Term, call, in_order, number
from .pointwise import MAX_DEPTH
from .problem import Problem, as_fraction
from .proof.goal import DEAR, Goal
from .proof.search import Prover
from .result import Evidence, ProofLine, Proved, Refuted, Undecided
from .search.points import layers_of
from .search.simple_points import simple_points
from .witness import truth

_MAX_SEQUENCES = 40
_SIMPLE_PARAMETERS = 12


class LimitClaim:
    """One side of a claim's limit."""

    def __init__(self, problem: Problem, setting: Setting, prover: Prover) -> None:
        self.problem, self.setting, self.prover = problem, setting, prover
        self.comparisons = [substituted(c, dict(setting.values)) for c in problem.comparisons]
        limit = problem.claim.approach
        assert limit is not None
        self.parameters = frozenset(
            v for v in problem.variables if v not in setting.sequences and v.name != limit.variable
        )

    def holds(self, fact: Fact, setting: Setting, scope: tuple[Fact, ...] = ()) -> bool:
        region = setting.eventually.given(*scope)
        if region.holds(fact) or (
            not scope and prove_eventually(as_comparison(fact), setting, self.prover)
        ):
            return True
        return self.prover.prove(Goal(fact, region), DEAR) is not None

    def undefined(self, setting: Setting, values: dict[Term, Term]) -> Undecided | None:
        for requirement in self.problem.requirements:
            fact, *scope = (
                f.at(self.setting.values).at(values) for f in (requirement.fact, *requirement.scope)
            )
            if not self.holds(fact, setting, tuple(scope)):
                return Undecided(f"not shown to be defined near the limit: {needs(requirement)}")
        return None if self.comparisons else Undecided("the statement is defined nowhere")

    def proof(self, uniform_depth: int | None = None) -> list[ProofLine] | None:
        lines = []
        for comparison in self.comparisons:
            part = prove_eventually(comparison, self.setting, self.prover)
            if part is None and uniform_depth is not None:
                part = prove_uniformly(comparison, self.setting, self.prover, uniform_depth)
            if part is None:
                return None
            lines += part
        return lines

    def paths(
        self, setting: Setting, values: dict[Term, Term]
    ) -> Iterator[tuple[Setting, dict[Term, Term]]]:
        """Choices of all the sequences that are proved to meet the conditions eventually."""
        if not setting.sequences:
            bare = replace(setting, moving=[])
            needed = [
                r.fact.at(self.setting.values).at(values) for r in self.problem.domain_requirements
            ]
            if all(self.holds(fact, bare) for fact in (*needed, *setting.moving)):
                yield bare, values
            return
        layers = layers_of(setting.eventually, setting.sequences)
        sequence = next(layer.variable for layer in layers if layer.variable in setting.sequences)
        for value in _sequence_choices(sequence, setting):
            try:
                yield from self.paths(setting.along(sequence, value), values | {sequence: value})
            except ArithmeticError:
                continue

    def fixed_at(self, point: Point) -> tuple[Setting, dict[Term, Term]] | None:
        """The setting with numbers for the parameters, apart from constants that may be chosen."""
        sought = self.problem.claim.exists
        values = {v: number(point.values[v]) for v in self.parameters if v.name not in sought}
        facts = [fact.at(values) for fact in self.setting.parameters.facts]
        needed = [r.fact.at(values) for r in self.problem.domain_requirements]
        if not all(truth(fact) for fact in (*needed, *facts) if not fact.term.free):
            return None
        moving = [fact.at(values) for fact in self.setting.moving]
        return replace(
            self.setting, parameters=self.setting.parameters.at(values), moving=moving
        ), values

    def _suspects(self) -> Iterator[Point]:
        """Parameter values from the cases that did not come out true, then simple ones."""
        regions: list[Region] = []
        for setting, values in islice(self.paths(self.setting, {}), 3):
            for comparison in self.comparisons:
                cases = findings(substituted(comparison, values), setting, self.prover)
                regions += [region for region, found in cases if not (found and found.holds)]
        yield from filter(None, (some_point(region, self.parameters, 40) for region in regions))
        layers = layers_of(self.setting.parameters, self.parameters)
        yield from filter(
            self.setting.parameters.contains, islice(simple_points(layers), _SIMPLE_PARAMETERS)
        )

    def is_inhabited(self) -> bool:
        layers = layers_of(self.setting.parameters, self.parameters)
        points = filter(self.setting.parameters.contains, islice(simple_points(layers), 200))
        fixed = filter(None, map(self.fixed_at, islice(points, 4)))
        return not self.setting.moving or any(any(self.paths(*start)) for start in fixed)

    def refutation(self) -> Refuted | None:
        for point in self._suspects():
            try:
                start = self.fixed_at(point)
                for setting, values in islice(self.paths(*start), _MAX_SEQUENCES) if start else ():
                    if refuted := self._refuted_along(setting, values):
                        return refuted
            except ArithmeticError:
                continue
        return None

    def _refuted_along(self, setting: Setting, values: dict[Term, Term]) -> Refuted | None:
        for comparison in self.comparisons:
            cases = findings(substituted(comparison, values), setting, self.prover)
            if (
                cases
                and all(f and not f.holds for _, f in cases)
                and not self.undefined(setting, values)
            ):
                region, finding = cases[0]
                assert finding is not None
                along = [
                    f"`{v} == {setting.shown(values[v])}`" for v in in_order(self.setting.sequences)
                ]
                method = finding_text(finding, setting, region) + "".join(
                    f", along {a}" for a in along
                )
                if exists := self.problem.claim.exists:
                    method = f"false for every {', '.join(exists)}; for instance {method}"
                fixed = {
                    v.name: as_fraction(x.value) for v, x in values.items() if v in self.parameters
                }
                return Refuted(method, dict(sorted((self.problem.fixed | fixed).items())))
        return None


def _sequence_choices(sequence: Term, setting: Setting) -> list[Term]:
    t = setting.t
    bounds = [
        b for b in setting.eventually.bounds(sequence) if b.value.free.isdisjoint(setting.sequences)
    ]
    ends = [bound.value for bound in sorted(bounds, key=lambda bound: t not in bound.value.free)]
    choices = [*ends, *((a + b) / 2 for a in ends[:1] for b in ends[1:])]
    choices += [end + shift for end in ends for shift in (1, -1)]
    for end in (*ends[:1], t):
        if t in end.free and setting.eventually.signs(end) == {1}:
            choices += [
                end * 2,
                end / 2,
                end * end,
                end ** (ONE / 2),
                call("log", end),
                call("exp", end),
            ]
    choices += [ONE, t, 1 / t]
    if sequence.whole:
        choices = [choice if choice.whole else call("floor", choice) for choice in choices]
    return list(dict.fromkeys(choices))


def limit_claims(problem: Problem, prover: Prover) -> list[LimitClaim] | Undecided:
    """The sides of the limit on which the domain lies."""
    if doubt := require_inhabited(problem.region, prover):
        return doubt
    refuse_if_outside_process(problem)
    sides = []
    for setting in Setting.each_side(problem):
        side, bare = LimitClaim(problem, setting, prover), replace(setting, moving=[])
        plain = [fact for fact in setting.moving if fact.term.free.isdisjoint(setting.sequences)]
        if not any(prove_eventually(as_comparison(f.negation()), bare, prover) for f in plain):
            sides.append(side)
    if not sides:
        raise ClaimError(f"the domain is empty as {problem.claim.limit}")
    return sides


def prove_limit_claim(
    sides: list[LimitClaim], uniform_depth: int | None
) -> Proved | Undecided | None:
    lines = []
    for side in sides:
        if (part := side.proof(uniform_depth)) is None:
            return None
        if doubt := side.undefined(side.setting, {}):
            return doubt
        lines += part
    if not any(side.is_inhabited() for side in sides):
        return Undecided("no sequence was found that meets the conditions; the domain may be empty")
    return Proved("orders of growth", lines)


def decide_asymptotic(problem: Problem, deadline: Deadline) -> Evidence:
    prover = Prover(deadline)
    sides = limit_claims(problem, prover)
    if isinstance(sides, Undecided):
        return sides
    turns = (
        (0.4, lambda: prove_limit_claim(sides, None)),
        (0.5, lambda: next(filter(None, (side.refutation() for side in sides)), None)),
        (1.0, lambda: prove_limit_claim(sides, MAX_DEPTH)),
    )
    doubt = None
    for share, turn in turns:
        prover.deadline = deadline.share(share)
        try:
            evidence = turn()
        except (OutOfTime, ArithmeticError):
            continue
        if evidence and not isinstance(evidence, Undecided):
            return evidence
        doubt = doubt or evidence
    doubt = doubt or next(
        filter(None, (_quietly_undefined(side, deadline) for side in sides)), None
    )
    return doubt or Undecided("the expansions gave no order, and no uniform bound was proved")


def _quietly_undefined(side: LimitClaim, deadline: Deadline) -> Undecided | None:
    side.prover.deadline = Deadline(min(0.1, deadline.left + 0.1))
    try:
        return side.undefined(side.setting, {})
    except (OutOfTime, ArithmeticError):
        return None
