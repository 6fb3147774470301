"""Monte Carlo EM with ascent-based sample sizes (after Caffo, Jank and Jones 2005).

The E step draws each row's totals and zeros by importance sampling. The M step is one scoring
step on the complete-data likelihood (Lange 1995), taken from a point carried ahead by momentum,
since plain EM crawls where the totals hide most of the information.
"""

from collections import deque
from collections.abc import Iterator

import numpy as np

from ..mixtures.em import allocated, to_coordinates
from ..mixtures.family import Mixture, Step
from ..mixtures.quasi_newton import NEGLIGIBLE, Score, move, penalised, preconditioner, score
from .family import CopulaFamily

_FIRST_DRAWS, _MOST_DRAWS = 8, 512
_CONFIDENCE = 1.28  # A step is taken when it is an ascent with 90% confidence.
_TOLERANCE = 5e-5  # Nats a row.
_SHORTEST_STEP = 1 / 16


def monte_carlo_em(
    family: CopulaFamily, start: Mixture, rng: np.random.Generator
) -> Iterator[Step]:
    """Ascend with one sample while that is certain, then draw one twice as large."""
    weight = float(family.rows.weights.sum())
    gains: deque[float] = deque([1e300], maxlen=8)
    current, draws, sweeps = start, _FIRST_DRAWS, 0
    objective = expected = np.nan
    while draws <= _MOST_DRAWS:
        sample = _Sample(family, draws, rng)
        densities, previous, streak = sample.densities(current), current, 0
        while True:
            stride = to_coordinates(current) - to_coordinates(previous)
            ahead = move(family, current, stride * streak / (streak + 3))[0] if streak else current
            sizes, sweeps = family.sizes(current), sweeps + 1
            found = sample.score(ahead)
            gradient = penalised(family, found, sizes)[1]
            # What is left to gain. Noise in the gradient inflates it, which errs on the safe side.
            expected = float(np.vdot(gradient, preconditioner(family, ahead)(gradient))) / 2
            objective = sample.objective(current, densities, sizes)
            step, length = _maximisation(family, found, gradient), 1.0
            while True:
                candidate = move(family, ahead, length * step)[0]
                reached = sample.densities(candidate)
                gain = sample.objective(candidate, reached, sizes) - objective
                margin = _CONFIDENCE * sample.standard_error(reached - densities)
                # A step is shortened only if it is certainly a descent.
                if streak or gain + margin > 0 or (length := length / 2) < _SHORTEST_STEP:
                    break
            if gain > margin:
                previous, current, densities, streak = current, candidate, reached, streak + 1
            elif streak:
                streak = 0
                continue
            gains.append(max(gain, 0) + margin)
            remaining = max(max(expected, sum(gains)) - _TOLERANCE * weight, 0)
            yield Step(current, objective + gain * (gain > margin), sweeps, remaining)
            sweeps = 0
            if not gain > margin:
                break
        draws *= 2
    yield Step(current, objective, 1, 0 if expected < NEGLIGIBLE * weight else np.inf)


class _Sample:
    """Each row's draws, in two independent halves whose difference measures the error."""

    def __init__(self, family: CopulaFamily, draws: int, rng: np.random.Generator) -> None:
        self._family = family
        self._halves = [family.simulated(draws // 2, int(rng.integers(2**63))) for _ in range(2)]

    def densities(self, mixture: Mixture) -> np.ndarray:
        """Halves by rows."""
        return np.array([np.hstack([p[2] for p in allocated(h, mixture)]) for h in self._halves])

    def score(self, mixture: Mixture) -> Score:
        a, b = (score(half, mixture) for half in self._halves)
        pairs = ((a.densities, b.densities), (a.sizes, b.sizes), (a.gradient, b.gradient))
        return Score(mixture, *((first + second) / 2 for first, second in pairs))

    def objective(self, mixture: Mixture, densities: np.ndarray, sizes: np.ndarray) -> float:
        penalty = self._family.penalty(mixture.parameters, sizes)[0]
        return float(densities.mean(axis=0) @ self._family.rows.weights) - penalty

    def standard_error(self, changes: np.ndarray) -> float:
        return float(np.linalg.norm((changes[0] - changes[1]) * self._family.rows.weights)) / 2


def _maximisation(family: CopulaFamily, found: Score, gradient: np.ndarray) -> np.ndarray:
    """The M step, as a change of coordinates."""
    sizes = found.sizes + 1e-6 * family.rows.unit
    solvers = family.solvers(found.mixture.parameters, sizes + family.rows.unit, complete=True)
    steps = [solve(slopes) for solve, slopes in zip(solvers, gradient[:, 1:], strict=True)]
    return np.column_stack([np.log(sizes / family.sizes(found.mixture)), steps])
