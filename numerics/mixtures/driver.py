"""The one fitting loop: restarts, stopping and guards around any family and optimiser."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from ..compositions.rows import Rows
from .em import estimate, likelihood_and_entropy, responsibilities
from .family import Family, Mixture, Optimiser
from .moves import Moves
from .runs import Run, ranked

# A run is given up if it lacks this many times what the second half of its steps gained.
_HOPE = 20
_SMALL_TABLE = 30_000
_LARGEST_SAMPLE = 8192
# Moves start from this many of the best runs.
_PARENTS = 8
# In classes of up to this many rows, rows are transferred after runs this many nats from the best.
_FEW_ROWS, _NEAR = 40, 30


@dataclass(frozen=True)
class Search:
    """How to fit. Above `search_rows` distinct rows, starts are screened on a sample.

    Starts are compared once they gain less than `screening[0]` nats, or after `screening[1]`
    sweeps, and `finalists` of them are finished. Small tables get up to `most_effort` times the
    usual number of moves. The classes that a `simpler` search finds are a further start.
    A family whose runs are too costly for all that lists its own `starts`. If every run
    collapses, a search that `insists` fits the anchored family instead.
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
    most_failures: float = np.inf
    insists: bool = False
    simpler: "Search | None" = None
    starts: Callable[[Family, int, "Search", np.random.Generator], list[Mixture]] | None = None

    def patience(self, rows: Rows, classes: int) -> float:
        """How many moves in a row may fail before the search ends."""
        # Small tables have more local optima for their size, and are cheap to search.
        effort = np.clip(_SMALL_TABLE / len(rows) / len(rows.layout.columns), 1, self.most_effort)
        return min((self.n_init - 1) * (2 + min(classes, 12)) * effort / 6, self.most_failures)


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
    penalised: bool


def fit_mixture(
    family: Family,
    classes: int,
    search: Search,
    shortfall: Callable[[Fit], float] | None = None,
    known: Fit | None = None,
) -> Fit | None:
    """The best mixture of `classes` classes found, or `None` if every run collapses.

    `shortfall` says how many nats a fit lacks to be of use. A run that would not make them up
    is left unfinished, since with too many classes the last fraction of a nat comes slowly.
    A `known` fit, with as many classes or fewer, is a further start.
    """
    rows = family.rows
    if classes > len(rows):
        return None
    rng = np.random.default_rng([search.seed, classes])
    sample = family
    if len(rows) > search.search_rows:
        size = max(search.search_rows, min(len(rows) // 8, _LARGEST_SAMPLE))
        sample = search.family(sample_rows(rows, size, rng))
    screening = _Screening(sample, classes, search, rng)
    screening.explore(known)
    candidates = screening.sound
    if sample is not family:
        # A class that is too small for a sample may be well supported by all the rows.
        spare = ranked(screening.collapsed, search.screening[0])[:1]
        candidates = ranked(candidates + spare, search.screening[0])
    finished: list[Run] = []
    for run in candidates:
        if len(finished) == search.finalists:
            break
        if sample is not family:
            if finished and run.objective < candidates[0].objective - _sampling_margin(run, sample):
                break
            run = Run(family, run.mixture, search.optimiser, search.seed)
        rival = max((other.objective for other in finished), default=-np.inf)
        stage = search.screening[1]
        while not run.advance(search.tol, min(run.sweeps + stage, search.max_iter)):
            lacking = shortfall(_conclude(family, run)) if shortfall else 0
            hope = _HOPE * (run.objective - run.trace[len(run.trace) // 2])
            if run.sweeps >= search.max_iter or max(lacking, rival - run.objective) > hope:
                break
        if run.is_sound():
            finished.append(run)
    if finished:
        return _conclude(family.precise(), max(finished, key=lambda run: run.objective))
    if search.insists and not family.anchor and classes > 1 and len(rows) >= 2.5 * classes:
        anchored = replace(search, family=lambda rows: search.family(rows).anchored())
        return fit_mixture(family.anchored(), classes, anchored)
    return None


class _Screening:
    """Short runs, from fresh starts and then from moves, sorted into sound and collapsed."""

    def __init__(
        self, family: Family, classes: int, search: Search, rng: np.random.Generator
    ) -> None:
        self._family, self._classes, self._search, self._rng = family, classes, search, rng
        self._judge = search.simpler.family(family.rows) if search.simpler else family
        self._moves = Moves(family, self._judge, rng)
        self._scale = float(family.rows.weights.mean())
        self._margin = 2 * search.screening[0] * self._scale
        self.sound: list[Run] = []
        self.collapsed: list[Run] = []

    def explore(self, known: Fit | None) -> None:
        family, classes, search = self._family, self._classes, self._search
        if search.starts is not None:
            for start in search.starts(family, classes, search, self._rng):
                self._attempt(start)
            return
        fresh = search.n_init if classes > 1 else 1
        if known and len(known.mixture.proportions) > 1:
            self._attempt(self._moves.grown(known.mixture, classes))
            fresh = (fresh + 1) // 2
        for number in range(fresh):
            self._attempt(self._moves.starts.fresh(classes, number))
        simpler = search.simpler if search.n_init > 1 else None
        if simpler and (fit := fit_mixture(self._judge, classes, simpler)):
            start = estimate(family, responsibilities(self._judge, fit.mixture))
            # With one class, the first variant is the run that was just made.
            for parameters in family.variants(start.parameters)[classes == 1 :]:
                self._attempt(Mixture(start.proportions, parameters))
        if classes > 1:
            self._improve()

    def _improve(self) -> None:
        """Try moves until so many in a row have failed to better the best run."""
        rows = self._family.rows
        patience = self._search.patience(rows, self._classes)
        transfers = len(rows) <= _FEW_ROWS * self._classes
        failures = number = 0
        while failures < (patience if self.sound else max(patience, 20)):
            record = self._record()
            run = self._attempt(self._moved(number))
            gap = run.objective - record if run else -np.inf
            if run and transfers and gap > -_NEAR * self._scale and abs(gap) > self._margin:
                self._transfer(run)
            failures = 0 if self._record() > record + self._margin else failures + 1
            number += 1

    def _moved(self, number: int) -> Mixture:
        moves, rng, sound = self._moves, self._rng, self.sound

        def fresh(_: Mixture) -> Mixture:
            return moves.starts.fresh(self._classes, int(rng.integers(4)))

        def crossed(parent: Mixture) -> Mixture:
            return moves.crossed(parent, sound[rng.integers(len(sound))].mixture)

        if not sound:
            return (moves.rearranged, fresh)[number % 2](self.collapsed[-1].mixture)
        turns = (
            moves.exchanged,
            moves.shaken,
            moves.rearranged,
            fresh,
            *(crossed, moves.recut) * 2,
        )
        parent = sound[min(rng.integers(min(len(sound), _PARENTS), size=3))]
        return turns[number % len(turns)](parent.mixture)

    def _transfer(self, run: Run) -> None:
        while start := self._moves.transferred(run.mixture):
            following = self._attempt(start)
            if not following or following.objective < run.objective + self._margin:
                break
            run = following

    def _attempt(self, start: Mixture) -> Run | None:
        """A short run, if it is sound."""
        (tolerance, sweeps), search = self._search.screening, self._search
        run = Run(self._family, start, search.optimiser, int(self._rng.integers(2**63)))
        run.advance(tolerance, min(sweeps, search.max_iter))
        if not run.is_sound():
            self.collapsed.append(run)
            return None
        # Between two runs to one optimum, rounding error must not decide.
        if all(abs(run.objective - other.objective) > 1e-3 * tolerance for other in self.sound):
            self.sound = ranked([*self.sound, run], tolerance)
        return run

    def _record(self) -> float:
        return self.sound[0].objective if self.sound else -np.inf


def _sampling_margin(run: Run, sample: Family) -> float:
    """How far behind a run can be on a sample and still win on all the rows."""
    return run.mixture.parameters.size * float(sample.rows.weights.mean())


def sample_rows(rows: Rows, size: int, rng: np.random.Generator) -> Rows:
    """A systematic sample in proportion to weight, so that heavy rows are always in it."""
    cumulative = np.cumsum(rows.weights)
    points = (np.arange(size) + rng.random(size)) * cumulative[-1] / size
    positions, copies = np.unique(np.searchsorted(cumulative, points), return_counts=True)
    return Rows(rows.layout, rows.source, rows.order[positions], copies.astype(float))


def _conclude(family: Family, run: Run) -> Fit:
    proportions, parameters = run.mixture.proportions, run.mixture.parameters
    # Classes of one size are ordered by a figure that does not depend on the order of the bins.
    order = np.lexsort((parameters.sum(axis=1), -proportions.round(9)))
    mixture = Mixture(proportions[order], parameters[order])
    n_parameters = len(order) - 1 + family.n_parameters(mixture)
    totals = likelihood_and_entropy(family, mixture)
    progress = (tuple(run.trace), run.sweeps, run.converged)
    return Fit(mixture, *totals, n_parameters, *progress, bool(family.anchor))
