"""The one fitting loop: restarts, stopping and guards around any family and optimiser."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..compositions.rows import Rows
from .em import estimate, likelihood_and_entropy, responsibilities
from .family import Family, Mixture, Optimiser
from .guards import has_collapsed
from .starts import Starts

# A run is given up if it lacks this many times what the second half of its steps gained.
_HOPE = 20
_WINDOW = 3
_SMALL_TABLE = 30_000
_LARGEST_SAMPLE = 8192


@dataclass(frozen=True)
class Search:
    """How to fit. Above `search_rows` distinct rows, starts are screened on a sample.

    Starts are compared once they gain less than `screening[0]` nats, or after `screening[1]`
    sweeps, and `finalists` of them are finished. Small tables get up to `most_effort` times the
    usual number of rearrangements. The classes that a `simpler` search finds are a further start.
    A family whose runs are too costly for all that lists its own `starts`.
    """

    family: Callable[[Rows], Family]
    optimiser: Optimiser
    n_init: int
    tol: float
    max_iter: int
    seed: int
    search_rows: int = _LARGEST_SAMPLE
    screening: tuple[float, int] = (0.05, 60)
    finalists: int = 3
    most_effort: float = 4
    simpler: "Search | None" = None
    starts: Callable[[Family, int, "Search", np.random.Generator], list[Mixture]] | None = None


@dataclass(frozen=True)
class Fit:
    """A mixture with its classes from largest to smallest, and how it was reached."""

    mixture: Mixture
    log_likelihood: float
    entropy: float
    n_parameters: float
    trace: tuple[float, ...]
    sweeps: int
    converged: bool


class _Run:
    """One start's optimiser, which can be paused and resumed."""

    def __init__(self, family: Family, start: Mixture, search: Search, seed: int) -> None:
        self._family = family
        self._steps = search.optimiser(family, start, np.random.default_rng(seed))
        self.mixture = start
        self.trace: list[float] = []
        self.sweeps = 0
        self.converged = False
        self.screening_tolerance = search.screening[0]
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


def fit_mixture(
    family: Family, classes: int, search: Search, shortfall: Callable[[Fit], float] | None = None
) -> Fit | None:
    """The best mixture of `classes` classes found, or `None` if every run collapses.

    `shortfall` says how many nats a fit lacks to be of use. A run that would not make them up
    is left unfinished, since with too many classes the last fraction of a nat comes slowly.
    """
    rows = family.rows
    if classes > len(rows):
        return None
    rng = np.random.default_rng([search.seed, classes])
    sample = family
    if len(rows) > search.search_rows:
        size = max(search.search_rows, min(len(rows) // 8, _LARGEST_SAMPLE))
        sample = search.family(sample_rows(rows, size, rng))
    sound, collapsed = _screen(sample, classes, search, rng)
    # A class that is too small for a sample may be well supported by all the rows.
    candidates = sound if sample is family else _ranked(sound + collapsed[:1])
    finished: list[_Run] = []
    for run in candidates:
        if len(finished) == search.finalists:
            break
        if sample is not family:
            if finished and run.objective < candidates[0].objective - _sampling_margin(run, sample):
                break
            run = _Run(family, run.mixture, search, search.seed)
        rival = max((other.objective for other in finished), default=-np.inf)
        stage = search.screening[1]
        while not run.advance(search.tol, min(run.sweeps + stage, search.max_iter)):
            lacking = shortfall(_conclude(family, run)) if shortfall else 0
            hope = _HOPE * (run.objective - run.trace[len(run.trace) // 2])
            if run.sweeps >= search.max_iter or max(lacking, rival - run.objective) > hope:
                break
        if run.is_sound():
            finished.append(run)
    best = max(finished, key=lambda run: run.objective, default=None)
    return best and _conclude(family.precise(), best)


def _screen(
    family: Family, classes: int, search: Search, rng: np.random.Generator
) -> tuple[list[_Run], list[_Run]]:
    """Short runs from fresh starts, then from rearrangements of the best: sound and collapsed."""
    starts = Starts(family, rng)
    sound: list[_Run] = []
    collapsed: list[_Run] = []

    def attempt(start: Mixture) -> None:
        run = _Run(family, start, search, int(rng.integers(2**63)))
        run.advance(search.screening[0], min(search.screening[1], search.max_iter))
        (sound if run.is_sound() else collapsed).append(run)

    def leader() -> _Run:
        return max(sound, key=lambda run: run.objective) if sound else collapsed[-1]

    if search.starts is not None:
        for start in search.starts(family, classes, search, rng):
            attempt(start)
        return _ranked(sound), _ranked(collapsed)
    for number in range(search.n_init if classes > 1 else 1):
        attempt(starts.fresh(classes, number))
    if search.simpler and search.n_init > 1:
        simpler = search.simpler.family(family.rows)
        if fit := fit_mixture(simpler, classes, search.simpler):
            start = estimate(family, responsibilities(simpler, fit.mixture))
            # With one class, the first variant is the run that was just made.
            for parameters in family.variants(start.parameters)[classes == 1 :]:
                attempt(Mixture(start.proportions, parameters))
    if classes == 1:
        return _ranked(sound), collapsed
    # Small tables have more local optima for their size, and are cheap to search.
    cells = len(family.rows) * len(family.rows.layout.columns)
    effort = np.clip(_SMALL_TABLE / cells, 1, search.most_effort)
    patience = (search.n_init - 1) * (2 + classes) * effort / 6
    margin = 2 * search.screening[0] * float(family.rows.weights.mean())
    failures, number = 0, search.n_init
    while failures < (patience if sound else max(patience, 20)):
        before = leader().objective if sound else -np.inf
        number += 1
        if number % (5 if sound else 2) == 0:
            attempt(starts.fresh(classes, int(rng.integers(4))))
        else:
            move = starts.shaken if sound and number % 5 == 3 else starts.rearranged
            attempt(move(leader().mixture))
        failures = 0 if sound and leader().objective > before + margin else failures + 1
    return _ranked(sound), _ranked(collapsed)


def _ranked(runs: list[_Run]) -> list[_Run]:
    """Best first, without the runs that reached the same optimum as a better one."""
    kept: list[_Run] = []
    for run in sorted((r for r in runs if np.isfinite(r.objective)), key=lambda r: -r.objective):
        if not any(_coincide(run, other) for other in kept[-3:]):
            kept.append(run)
    return kept


def _coincide(run: _Run, other: _Run) -> bool:
    gaps = np.sort(run.mixture.proportions) - np.sort(other.mixture.proportions)
    return (
        abs(run.objective - other.objective) < run.screening_tolerance and np.abs(gaps).max() < 0.01
    )


def _sampling_margin(run: _Run, sample: Family) -> float:
    """How far behind a run can be on a sample and still win on all the rows."""
    return run.mixture.parameters.size * float(sample.rows.weights.mean())


def sample_rows(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """A systematic sample in proportion to weight, so that heavy rows are always in it."""
    cumulative = np.cumsum(rows.weights)
    points = (np.arange(size) + rng.random(size)) * cumulative[-1] / size
    positions, copies = np.unique(np.searchsorted(cumulative, points), return_counts=True)
    return Rows(rows.layout, rows.source, rows.order[positions], copies.astype(float))


def _conclude(family: Family, run: _Run) -> Fit:
    proportions, parameters = run.mixture.proportions, run.mixture.parameters
    # Classes of one size are ordered by a figure that does not depend on the order of the bins.
    order = np.lexsort((parameters.sum(axis=1), -proportions.round(9)))
    mixture = Mixture(proportions[order], parameters[order])
    n_parameters = len(order) - 1 + family.n_parameters(mixture)
    totals = likelihood_and_entropy(family, mixture)
    return Fit(mixture, *totals, n_parameters, tuple(run.trace), run.sweeps, run.converged)
