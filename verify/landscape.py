"""Values of a claim on a grid, to plot where it holds and how tightly. No verdict uses them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import islice

from flint import arb, fmpq

from .asymptotic import limit_claims
from .budget import Deadline
from .domain import some_point
from .families.cases import Cases
from .growth.eventual import substituted
from .kernel.balls import Point, is_moderate
from .kernel.facts import POSITIVE, Fact
from .kernel.region import region_of
from .kernel.simplification import simplify
from .kernel.terms import Term, call, fresh_symbol, number
from .problem import Problem, as_fraction
from .proof.search import Prover
from .result import Result, Undecided, Values
from .search.counterexample import margin
from .search.points import layers_of
from .search.simple_points import with_value

_LINE, _GRID = 240, 48


@dataclass(frozen=True)
class Axis:
    name: str
    values: Sequence[float]
    logarithmic: bool
    marked: float | None
    """Where the witness lies."""


@dataclass(frozen=True)
class Landscape:
    """Rows follow the second axis, if there is one. NaN is outside the domain, or unknown."""

    axes: Sequence[Axis]
    held: Values
    margins: Sequence[Sequence[float]]
    """The gap in the claim's favour over the sum of the sides' sizes; or log10 of their ratio."""
    sides: Sequence[Sequence[float]] = ()
    is_ratio: bool = False


def landscape(result: Result, deadline: Deadline) -> Landscape | None:
    if result.claim.is_about_unknowns:
        return None
    cases = list(islice(Cases(result.claim, Prover(deadline)), 4))
    witness = result.witness or {}
    usable = [p for p in cases if p.comparisons and not p.opaque_calls and p.variables]
    matching = [p for p in usable if all(witness.get(k) == v for k, v in p.fixed.items())]
    if not usable or (result.claim.exists and not result.claim.limit):
        return None
    problem = (matching or usable[1:2] or usable)[0]
    if result.claim.limit:
        return _towards_limit(problem, witness, Prover(deadline))
    variables = frozenset(problem.variables)
    if matching and witness:
        return _around(problem, problem.point(witness), is_witness=True)
    interior = problem.region.given(
        *(f._replace(signs=POSITIVE) for f in problem.region.facts if f.is_inequality)
    )
    centre = some_point(interior, variables) or some_point(problem.region, variables)
    return centre and _around(problem, centre, is_witness=False)


def _axis(
    problem: Problem, variable: Term, centre: Point, count: int, is_witness: bool
) -> tuple[Axis, list[fmpq]]:
    at = float(arb(centre.values[variable]))
    low, high = (
        float(end) if is_moderate(end) else math.nan for end in problem.region.enclosure(variable)
    )
    reach = max(8.0, 2 * abs(at - (low if low == low else 0)))
    low = low if low == low else min(at, high if high == high else 0) - reach
    high = high if high == high else max(low, 0) + (max(reach, 40) if variable.whole else reach)
    logarithmic = low >= 0 and (high > 1e3 * max(low, 1) or 0 < at < high * 1e-4)
    steps = [(k + 0.01) / (count - 0.98) for k in range(count)]
    if logarithmic:
        start, end = (
            math.log(low or at / 100),
            math.log(high * (1e3 if at > high / 3 and high > 1e6 else 1)),
        )
        values = [math.exp(start + (end - start) * step) for step in steps]
    else:
        values = [low + (high - low) * step for step in steps]
    values = sorted(
        {round(v) if variable.whole else v for v in values} | ({at} if count == _LINE else set())
    )
    exact = [centre.values[variable] if v == at else number(Fraction(v)).value for v in values]
    return Axis(
        variable.name, [float(v) for v in values], logarithmic, at if is_witness else None
    ), exact


def _around(problem: Problem, centre: Point, is_witness: bool) -> Landscape | None:
    layers = layers_of(problem.region, frozenset(problem.variables))
    order = [layer.variable for layer in layers]

    def moved(point: Point, variable: Term, value: fmpq) -> Point:
        return with_value(layers, point, order.index(variable), value)

    def score(point: Point) -> float:
        if not problem.region.contains(point) or any(problem.unmet_requirements(point)):
            return math.nan
        least = min(margin(comparison, point) for comparison in problem.comparisons)
        return least if math.isfinite(least) else math.nan

    def variation(variable: Term) -> float:
        values = _axis(problem, variable, centre, 9, False)[1]
        scores = [s for value in values if (s := score(moved(centre, variable, value))) == s]
        return max(scores) - min(scores) + 1e-9 * len(scores) if len(scores) > 1 else 0

    ranked = sorted(((variation(v), v.serial, v) for v in order), reverse=True)
    chosen = [v for change, _, v in ranked[:2] if change > 1e-7] or [ranked[0][2]]
    chosen.sort(key=order.index)
    axes = [
        _axis(problem, v, centre, _LINE if len(chosen) == 1 else _GRID, is_witness) for v in chosen
    ]
    line = [moved(centre, chosen[0], value) for value in axes[0][1]]
    held = {k: v for k, v in problem.named(centre).items() if k not in [v.name for v in chosen]}
    if len(chosen) == 2:
        rows = [[score(moved(point, chosen[1], value)) for point in line] for value in axes[1][1]]
        return Landscape([axis for axis, _ in axes], held, rows)
    margins, (left, _, right) = list(map(score, line)), problem.comparisons[0]
    sides = [
        [
            float(arb(point.value(side, 512))) if m == m else math.nan
            for point, m in zip(line, margins, strict=True)
        ]
        for side in (left, right)
    ]
    return Landscape([axes[0][0]], held, [margins], sides)


def _towards_limit(problem: Problem, witness: Values, prover: Prover) -> Landscape | None:
    sides = limit_claims(problem, prover)
    if isinstance(sides, Undecided) or not (
        start := some_point(sides[0].setting.parameters, sides[0].parameters)
    ):
        return None
    side, point = sides[0], Point(start.values | problem.point(witness).values)
    values = {v: number(point.values[v]) for v in side.parameters}
    fixed = side.fixed_at(point)
    for setting, sequences in islice(side.paths(*fixed), 1) if fixed else ():
        # In terms of log10(t) the plot can go far enough to show a late crossing.
        exponents, size = [0.5 * 1e8 ** (k / 119) for k in range(120)], fresh_symbol("size")
        far = values | {setting.t: call("exp", size * call("log", number(10)))}
        left, _, right = substituted(substituted(side.comparisons[0], sequences), far)
        region = region_of([Fact(size, POSITIVE)])
        gap = simplify(call("log", call("abs", left)) - call("log", call("abs", right)), region)
        points = (Point({size: number(Fraction(exponent)).value}) for exponent in exponents)
        logarithms = (arb(point.value(gap, 2048)) for point in points)
        ratios = [
            float(x) / math.log(10) if x.rad() < 1e-3 * (1 + abs(x)) else math.nan
            for x in logarithms
        ]
        name = f"log10({setting.shown(setting.t)})"
        held = {
            v.name: as_fraction(x.value)
            for v, x in sorted(values.items(), key=lambda item: item[0].name)
        }
        return Landscape([Axis(name, exponents, True, None)], held, [ratios], is_ratio=True)
    return None
