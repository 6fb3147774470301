"""One run of an optimiser from one start, and when it has converged."""

import numpy as np

from .family import Family, Mixture, Optimiser
from .guards import has_collapsed

_WINDOW = 3


class Run:
    """One start's optimiser, which can be paused and resumed."""

    def __init__(self, family: Family, start: Mixture, optimiser: Optimiser, seed: int) -> None:
        self._family = family
        self._steps = optimiser(family, start, np.random.default_rng(seed))
        self.mixture = start
        self.trace: list[float] = []
        self.sweeps = 0
        self.converged = False
        self._remaining: float | None = None
        self._ended = False

    @property
    def objective(self) -> float:
        return self.trace[-1]

    def advance(self, tolerance: float, max_sweeps: int) -> bool:
        """Run until level or out of sweeps, and say whether it can gain no more."""
        tolerance *= float(self._family.rows.weights.mean())
        self.converged = self._is_level(tolerance)
        while not (self.converged or self._ended) and self.sweeps < max_sweeps:
            step = next(self._steps, None)
            self._ended = step is None
            if step is not None:
                self.mixture, self._remaining = step.mixture, step.remaining
                self.trace.append(step.objective)
                self.sweeps += step.sweeps
            self.converged = self._is_level(tolerance)
        return self.converged or self._ended

    def _is_level(self, tolerance: float) -> bool:
        if self._remaining is None:
            return self._ended or _has_levelled(self.trace, tolerance)
        return bool(self._remaining <= tolerance)

    def is_sound(self) -> bool:
        return bool(np.isfinite(self.objective)) and not has_collapsed(self._family, self.mixture)


def _has_levelled(trace: list[float], tolerance: float) -> bool:
    """Whether the last few steps gained little, and the gains are dying away.

    On a plateau the gains are small too, but they hold steady or grow.
    """
    if len(trace) > 2 and abs(trace[-1] - trace[-3]) <= 1e-6 * tolerance:
        return tolerance > 0
    if len(trace) <= 2 * _WINDOW:
        return False
    recent = trace[-1] - trace[-1 - _WINDOW]
    earlier = trace[-1 - _WINDOW] - trace[-1 - 2 * _WINDOW]
    if recent <= 1e-3 * tolerance:
        return tolerance > 0
    # If the gains keep shrinking at this rate, recent * earlier / (earlier - recent) are to come.
    return recent < earlier and recent * earlier < tolerance * (earlier - recent)


def ranked(runs: list[Run], tolerance: float) -> list[Run]:
    """Best first, without the runs that reached the same optimum as a better one."""
    kept: list[Run] = []
    for run in sorted((r for r in runs if np.isfinite(r.objective)), key=lambda r: -r.objective):
        if not any(_coincide(run, other, tolerance) for other in kept[-3:]):
            kept.append(run)
    return kept


def _coincide(run: Run, other: Run, tolerance: float) -> bool:
    if abs(run.objective - other.objective) >= tolerance:
        return False
    gaps = np.sort(run.mixture.proportions) - np.sort(other.mixture.proportions)
    return np.abs(gaps).max() < 0.01
