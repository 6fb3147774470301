"""That a claim's domain has a point, and that its statement is defined at each."""

from itertools import islice
from textwrap import shorten

from ..theory.errors import ClaimError
from .budget import OutOfTime
from .kernel.balls import Point
from .kernel.facts import NULL, Fact
from .kernel.region import Region
from .kernel.terms import Term
from .kernel.translation import Requirement
from .problem import Problem
from .proof.goal import DEAR, FREE, Goal
from .proof.search import Prover
from .result import Undecided, point_text
from .search.points import layers_of, point_at, random_coordinates, samples
from .search.simple_points import simple_points

_DEPTH = 2 * DEAR


def some_point(region: Region, variables: frozenset[Term], tries: int = 150) -> Point | None:
    """A point that is certainly in the region, and simple if one is found."""
    layers = layers_of(region, variables)
    coordinates = islice(random_coordinates(len(layers), seed=2, spread=6), tries if layers else 0)
    for points in (
        islice(simple_points(layers), tries),
        samples(region, variables - region.free),
        (point_at(layers, c, bits=12) for c in coordinates),
    ):
        if point := next(filter(region.contains, points), None):
            return point
    return None


def is_inhabited(region: Region, prover: Prover) -> bool | None:
    if samples(region) or (not region.is_empty and some_point(region, frozenset())):
        return True
    if prover.shows_empty(region):
        return False
    from .proof.smt import proposed_point

    found = proposed_point(region, min(1, prover.deadline.left))
    if found and (found[1] or region.contains(found[0])):
        return True
    # An equation such as y == exp(x) may have no rational point, yet it only defines y.
    for equation in (fact for fact in region.facts if fact.signs == NULL):
        for variable in (v for v in equation.term.free if not v.whole):
            for bound in region.solve(equation, variable)[:1]:
                rest = region.at({variable: bound.value})
                for point in samples(rest, bound.value.free - rest.free):
                    if point.sign(bound.value) is not None:
                        return True
    for fact in region.facts:
        others = Region(tuple(other for other in region.facts if other != fact))
        if prover.prove(Goal(fact.negation(), others), DEAR):
            return False
    return None


def require_inhabited(region: Region, prover: Prover) -> Undecided | None:
    inhabited = is_inhabited(region, prover)
    if inhabited is False:
        raise ClaimError("the domain is empty: no point meets all the conditions")
    return None if inhabited else Undecided("no point of the domain was found; it may be empty")


def needs(requirement: Requirement) -> str:
    node = requirement.node
    place = shorten(node.text[node.start : node.end], 60, placeholder="...")
    return f"'{place}' needs {requirement.meaning}"


def refuse_if_outside_process(problem: Problem) -> None:
    """A quantity whose parameters are never valid is a slip in the input, not an open question."""
    for requirement in problem.requirements:
        region = problem.region.given(*requirement.scope)
        if requirement.of_process and region.holds(requirement.fact.negation()):
            raise requirement.node.error(f"this needs {requirement.meaning}")


def undefined_somewhere(problem: Problem, prover: Prover) -> Undecided | None:
    """None if the statement is proved to be defined and real on the whole domain."""
    doubt = None if problem.comparisons else Undecided("the statement is defined nowhere")
    for requirement in problem.requirements:
        fact, region = requirement.fact, problem.region.given(*requirement.scope)
        if region.holds(fact):
            continue
        variables, point = frozenset(problem.variables), None
        try:
            if prover.prove(Goal(fact, region), FREE):
                continue
            point = _point_against(fact, region, variables, search=False)
            if not point and prover.prove(Goal(fact, region), _DEPTH):
                continue
            point = point or _point_against(fact, region, variables, search=True)
        except OutOfTime:
            pass
        if point:
            values = problem.named(point)
            place = f" at {point_text(values)}" if values else ""
            return Undecided(f"undefined or not real{place}: {needs(requirement)}", values)
        doubt = doubt or Undecided(f"not shown to be defined everywhere: {needs(requirement)}")
    return doubt


def _point_against(
    fact: Fact, region: Region, variables: frozenset[Term], search: bool
) -> Point | None:
    against = region.given(fact.negation())
    if against.is_empty:
        return None
    point = some_point(against, variables, 150 if search else 40)
    if point or not search:
        return point
    from .proof.smt import proposed_point

    found = proposed_point(against, 0.3)
    return found[0] if found and against.contains(found[0]) else None
