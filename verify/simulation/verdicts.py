"""What simulation alone can say of a claim, and the cross-check of one that formulas decide."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice

from ..budget import Deadline
from ..problem import Problem
from ..result import Contradicted, Evidence, Supported, Trial, Undecided, Values, point_text
from .trials import FALSE_ALARM_RATE, Simulation, trial_points

_POINTS = 30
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
    return all(
        e.high - e.low <= _TIE_WIDTH * max(abs(e.low), abs(e.high))
        or e.high - e.low < 0.02
        and e.low < 0 < e.high
        for e in trial.estimates
    )


def decide_by_simulation(problems: Sequence[Problem], deadline: Deadline, seed: int) -> Evidence:
    simulation, trials = Simulation(problems[0].claim, seed), []
    for values in islice(_taking_turns(problems, seed), _POINTS):
        if deadline.left < 0:
            break
        if trial := simulation.trial(values, _MOST_DRAWS, deadline):
            if trial.holds is False:
                return Contradicted(
                    f"simulation disagrees at {point_text(values) or 'its one point'} ({_RATE})",
                    trial,
                )
            trials.append(trial)
    ties = [trial for trial in trials if trial.holds is None]
    if not trials:
        return Undecided("it has no formula, and could not be simulated at any point tried")
    if simulation.leans_against or not all(map(_is_narrow, ties)):
        return Undecided(
            f"simulation could not tell the sides apart at {len(ties)} of {len(trials)} points"
        )
    level = f", at {len(ties)} of them only within the sampling error" if ties else ""
    count = f"{len(trials)} point{'s' * (len(trials) > 1)}"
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
