"""What simulation alone can say of a claim, and the cross-check of one that formulas decide."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, islice

import numpy as np

from ..budget import Deadline
from ..problem import Problem
from ..result import Contradicted, Evidence, Supported, Trial, Undecided, Values, point_text
from ..search.points import layers_of, point_at
from .trials import FALSE_ALARM_RATE, Simulation, trial_points

_POINTS = 24
_CLIMB_STEPS = 50
_REACH = 3.0
_MOST_DRAWS = 2**19
_CROSS_CHECK_POINTS = 3
_CROSS_CHECK_DRAWS = 30_000
_TIE_WIDTH = 0.1
_RATE = f"error rate {FALSE_ALARM_RATE:g}".replace("e-0", "e-")


def _taking_turns(problems: Sequence[Problem], seed: int) -> Iterator[Values]:
    streams = [trial_points(problem, seed) for problem in problems]
    while points := [point for stream in streams for point in islice(stream, 1)]:
        yield from points


def _is_narrow(trial: Trial) -> bool:
    """Whether each interval is short beside its value, or short and around 0."""
    return all(
        e.high - e.low <= _TIE_WIDTH * (0.2 if e.low < 0 < e.high else max(abs(e.low), abs(e.high)))
        for e in trial.estimates
    )


def _climb(problem: Problem, simulation: Simulation, deadline: Deadline) -> Iterator[Values]:
    """Walk towards the points where short simulations find the claim tightest."""
    layers, rng = layers_of(problem.region, frozenset(problem.variables)), simulation.rng
    best, least = np.zeros(len(layers)), math.inf
    for _ in range(_CLIMB_STEPS if layers else 0):
        step = rng.normal(size=len(layers)) * (rng.random(len(layers)) < max(0.4, 1 / len(layers)))
        coordinates = np.clip(best + step, -_REACH, _REACH)
        point = point_at(layers, list(coordinates), bits=7)
        if deadline.left > 0 and problem.region.contains(point):
            trial = simulation.trial(problem.named(point), 0, deadline)
            if trial and simulation.last_margin < least:
                best, least = coordinates, simulation.last_margin
                if least < 0:
                    yield trial.point


def decide_by_simulation(problems: Sequence[Problem], deadline: Deadline, seed: int) -> Evidence:
    simulation, trials = Simulation(problems[0].claim, seed), []
    # The climb only proposes points, so it has a simulation of its own and spends no error rate.
    climb = _climb(problems[0], Simulation(problems[0].claim, seed + 1), deadline)
    for values in chain(islice(_taking_turns(problems, seed), _POINTS), climb):
        if deadline.left < 0:
            break
        if trial := simulation.trial(values, _MOST_DRAWS, deadline):
            if trial.holds is False:
                place = point_text(values) or "its one point"
                return Contradicted(f"simulation disagrees at {place} ({_RATE})", trial)
            trials.append(trial)
    ties = [trial for trial in trials if trial.holds is None]
    if not trials:
        return Undecided("it has no formula, and could not be simulated at any point tried")
    count = f"{len(trials)} point{'s' * (len(trials) > 1)}"
    if simulation.leans_against or not all(map(_is_narrow, ties)):
        return Undecided(f"simulation could not tell the sides apart at {len(ties)} of {count}")
    level = f", at {len(ties)} of them only within the sampling error" if ties else ""
    return Supported(f"simulation agrees at {count}{level} ({_RATE})", trials=trials)


def cross_check(
    problems: Sequence[Problem], first: Iterable[Values], deadline: Deadline, seed: int
) -> list[Trial]:
    """Run the samplers beside the formulas; a disagreement raises `InconsistencyError`."""
    simulation, trials = Simulation(problems[0].claim, seed), []
    for values in (*first, *islice(_taking_turns(problems, seed), 4 * _CROSS_CHECK_POINTS)):
        if len(trials) == _CROSS_CHECK_POINTS or (trials and deadline.left < 0):
            break
        trial = simulation.trial(values, _CROSS_CHECK_DRAWS, deadline, _CROSS_CHECK_DRAWS)
        if trial and trial.estimates and all(trial.point != other.point for other in trials):
            trials.append(trial)
    return trials
