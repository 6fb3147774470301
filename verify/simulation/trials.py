"""Testing a claim at points of its domain, with one error rate for everything that is tried."""

import math
from collections.abc import Iterator
from itertools import islice
from typing import Any

import numpy as np
from flint import arb, ctx

from ...theory.claim import Claim
from ...theory.errors import ClaimError
from ...theory.quantities import Mean
from ..budget import Deadline
from ..kernel.balls import Point
from ..kernel.facts import Fact
from ..kernel.intervals import INFINITY, Interval, enclose
from ..kernel.quantities import written_out
from ..kernel.terms import Term
from ..problem import Problem
from ..result import Estimate, InconsistencyError, Trial, Values, point_text
from ..search.points import layers_of, point_at, random_coordinates
from ..search.simple_points import simple_points
from ..witness import is_defined_in_domain
from .confidence import mean_interval
from .estimators import ESTIMATORS, Estimator

FALSE_ALARM_RATE = 1e-9
_FIRST_BATCH = 2_048
# The samplers work in double precision, and their arguments are rounded to it.
_ROUNDING = 1e-6


def trial_points(problem: Problem, seed: int) -> Iterator[Values]:
    """Ordinary points of the domain, alternating with simple ones on its faces and corners."""
    layers = layers_of(problem.region, frozenset(problem.variables))
    coordinates = islice(random_coordinates(len(layers), seed, spread=2.2), 400 * bool(layers))
    ordinary = filter(problem.region.contains, (point_at(layers, c, bits=7) for c in coordinates))
    simple = filter(problem.region.contains, islice(simple_points(layers), 400))
    seen = []
    while batch := [*islice(simple, 1), *islice(ordinary, 2)]:
        for values in map(problem.named, batch):
            if values not in seen:
                seen.append(values)
                yield values


def _user_estimator(name: str, mean: Mean, arguments: list[Any]) -> Estimator:
    def draw(size: int, rng: np.random.Generator) -> np.ndarray:
        try:
            draws = np.asarray(mean.sampler(*arguments, size=size, rng=rng), dtype=float)
        except Exception as error:
            raise ClaimError(f"the sampler {name} failed at {arguments}: {error!r}") from error
        if draws.shape != (size,):
            raise ClaimError(f"the sampler {name} returned shape {draws.shape}, not ({size},)")
        if not (
            np.isfinite(draws).all() and mean.lower <= draws.min() <= draws.max() <= mean.upper
        ):
            raise ClaimError(f"the sampler {name} left [{mean.lower}, {mean.upper}] at {arguments}")
        return draws

    return Estimator(draw, 0.0, mean.lower, mean.upper, mean.sd)


def _floats(term: Term) -> Any:
    if term.calls("list"):
        return [_floats(entry) for entry in term.args]
    return int(term.value.p) if term.whole and not term.args else float(Point({}).value(term))


class Simulation:
    def __init__(self, claim: Claim, seed: int) -> None:
        self.claim, self.rng = claim, np.random.default_rng(seed)
        self.intervals = 0
        self.intervals_found: dict[Term, Interval] = {}
        self.last_margin = math.inf
        self.leans_against = False
        """Whether some undecided trial fell on the wrong side by more than chance makes usual."""

    def _estimator(self, opaque: Term) -> Estimator:
        arguments = [_floats(arg) for arg in opaque.args]
        if opaque.name in self.claim.quantities:
            return _user_estimator(opaque.name, self.claim.quantities[opaque.name], arguments)
        if not all(map(math.isfinite, np.hstack(arguments))):
            raise ValueError("no sampler applies")
        return ESTIMATORS[opaque.name](*arguments)

    def _next_error_rate(self) -> float:
        """The rates 1/(j (j + 1)) add up to 1, however many intervals there will be."""
        self.intervals += 1
        return FALSE_ALARM_RATE / (self.intervals * (self.intervals + 1))

    def trial(
        self, values: Values, most_draws: int, deadline: Deadline, least_draws: int = 0
    ) -> Trial | None:
        """Sample until the claim is settled at the point; None if it cannot be simulated there."""
        try:
            problem = Problem(self.claim, values, keep_quantities=True)
            if not is_defined_in_domain(problem):
                return None
            sampled = ESTIMATORS.keys() | self.claim.quantities.keys()
            estimators = {q: self._estimator(q) for q in problem.opaque_calls if q.name in sampled}
            exact = {q: written_out(q) or q for q in problem.opaque_calls if q not in estimators}
            known = {q: Interval.around(Point({}).value(formula)) for q, formula in exact.items()}
        except ClaimError:
            raise
        except (ArithmeticError, ValueError):
            return None
        rates = {opaque: self._next_error_rate() for opaque in estimators}
        draws, size = {opaque: np.empty(0) for opaque in estimators}, 0
        while True:
            batch = max(_FIRST_BATCH, least_draws - size, 3 * size)
            size += batch
            for opaque, estimator in estimators.items():
                draws[opaque] = np.concatenate([draws[opaque], estimator.draw(batch, self.rng)])
            if not all(np.isfinite(sample).all() for sample in draws.values()):
                return None
            box = {q: _interval(estimators[q], draws[q], rates[q]) for q in estimators}
            holds = _holds(problem, known | box)
            if holds is not None or 4 * size > most_draws or deadline.left < 0:
                break
        self.intervals_found |= known | box
        means = {q: arb(e.log_scale).exp() * float(draws[q].mean()) for q, e in estimators.items()}
        self.last_margin = _margin(
            problem, known | {q: Interval.around(m) for q, m in means.items()}
        )
        if holds is None:
            loose = {q: _interval(estimators[q], draws[q], 1.0) for q in estimators}
            self.leans_against |= _holds(problem, known | loose) is False
        return Trial(values, [self._estimate(q, box[q], size, values) for q in estimators], holds)

    def _estimate(self, opaque: Term, interval: Interval, size: int, values: Values) -> Estimate:
        low, high = float(interval.low), float(interval.high)
        formula = None if opaque.name in self.claim.quantities else written_out(opaque)
        if formula is None:
            return Estimate(str(opaque), low, high, size)
        value = arb(Point({}).value(formula, 512))
        if value < interval.low or value > interval.high:
            raise InconsistencyError(
                f"{opaque} is {float(value):.6g} by its formula, but its sampler gives"
                f" [{low:.6g}, {high:.6g}] ({point_text(values)}). Please report this fault."
            )
        return Estimate(str(opaque), low, high, size, float(value))


def _interval(estimator: Estimator, draws: np.ndarray, error_rate: float) -> Interval:
    low, high = mean_interval(draws, estimator.lower, estimator.upper, estimator.sd, error_rate)
    if estimator.log_scale == -math.inf:
        return Interval(arb(0), arb(0))
    scale = Interval.around(arb(estimator.log_scale).exp() * arb(1, _ROUNDING))
    ends = (arb(x) if math.isfinite(x) else INFINITY * math.copysign(1, x) for x in (low, high))
    return Interval(*ends).times(scale)


def _margin(problem: Problem, box: dict[Term, Interval]) -> float:
    """The logarithm of the sides' ratio, negative if it goes against an inequality."""
    margins = []
    for comparison in (c for c in problem.comparisons if c.fact.is_inequality):
        terms = (comparison.fact.term, comparison.left, comparison.right)
        gap, left, right = (enclose(term, dict(box)).ball for term in terms)
        margins.append(math.copysign(float((abs(left) / abs(right)).log()), float(gap)))
    return min((margin for margin in margins if math.isfinite(margin)), default=math.inf)


def _holds(problem: Problem, box: dict[Term, Interval]) -> bool | None:
    def truth(fact: Fact) -> bool | None:
        with ctx.workprec(128):
            possible = enclose(fact.term, dict(box)).signs
        return True if possible <= fact.signs else None if possible & fact.signs else False

    truths = [truth(comparison.fact) for comparison in problem.comparisons]
    return False if False in truths else None if None in truths else True
