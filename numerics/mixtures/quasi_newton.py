"""Limited-memory BFGS on a mixture's penalised likelihood, for families with no closed M step."""

from abc import abstractmethod
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from .em import allocated
from .family import Family, Mixture, Step

_MEMORY = 10
_REFRESH = 2
_LONGEST_STEP = 2.0
_HALVINGS = 12
_STALL = 6
# Nats a row by which quadrature can set a likelihood and its gradient at odds.
_NOISE = 1e-5
# An optimiser that can find no way up has converged if it expects less than this a row.
NEGLIGIBLE = 5e-4

Solver = Callable[[np.ndarray], np.ndarray]


class SmoothFamily(Family):
    """A family whose statistics are the gradient of each class's weighted log-likelihood."""

    @abstractmethod
    def solvers(self, parameters: np.ndarray, sizes: np.ndarray) -> list[Solver]:
        """For classes of these weights, multiplication by a guess at each inverse information."""

    @abstractmethod
    def allows(self, parameters: np.ndarray) -> bool:
        """Whether every class has a density."""

    def advanced(self, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
        """The parameters after a step: their sum, at least to first order."""
        return parameters + step

    def penalty(self, parameters: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
        """What is taken off the log-likelihood of classes of these weights, and its gradient."""
        return 0.0, np.zeros_like(parameters)

    def sizes(self, mixture: Mixture) -> np.ndarray:
        return mixture.proportions * self.rows.weights.sum()


@dataclass(frozen=True)
class Score:
    """An E step: the rows' log-densities, the classes' weights and the likelihood's gradient."""

    mixture: Mixture
    densities: np.ndarray
    sizes: np.ndarray
    gradient: np.ndarray


def score(family: Family, mixture: Mixture) -> Score:
    densities = np.empty(len(family.rows))
    sizes, gradient = np.zeros_like(mixture.proportions), np.zeros_like(mixture.parameters)
    for position, (chunk, weights, part) in enumerate(allocated(family, mixture)):
        densities[chunk] = part
        sizes += weights.sum(axis=1)
        gradient += family.summarise(weights, position)
    return Score(mixture, densities, sizes, gradient)


def penalised(family: SmoothFamily, at: Score, sizes: np.ndarray) -> tuple[float, np.ndarray]:
    """The objective and its gradient, with the log-proportions in the first column."""
    penalty, slopes = family.penalty(at.mixture.parameters, sizes)
    in_proportions = at.sizes - at.mixture.proportions * at.sizes.sum()
    gradient = np.column_stack([in_proportions, at.gradient - slopes])
    return float(at.densities @ family.rows.weights) - penalty, gradient


def preconditioner(family: SmoothFamily, mixture: Mixture) -> Solver:
    """The family's solvers side by side, in the coordinates of `penalised`."""
    sizes = family.sizes(mixture) + family.rows.unit
    solvers = family.solvers(mixture.parameters, sizes)

    def solve(gradient: np.ndarray) -> np.ndarray:
        steps = [solver(row[1:]) for solver, row in zip(solvers, gradient, strict=True)]
        return np.column_stack([gradient[:, 0] / sizes, steps])

    return solve


def move(family: SmoothFamily, mixture: Mixture, step: np.ndarray) -> tuple[Mixture, np.ndarray]:
    """The mixture after a step, and that step, shortened until it is within the model."""
    step = np.nan_to_num(step)
    step = step / max(1.0, np.abs(step).max() / _LONGEST_STEP)
    for _ in range(40):
        if family.allows(parameters := family.advanced(mixture.parameters, step[:, 1:])):
            sizes = np.maximum(mixture.proportions * np.exp(step[:, 0]), 1e-100)
            return Mixture(sizes / sizes.sum(), parameters), step
        step = step / 2
    return mixture, 0 * step


def quasi_newton(family: SmoothFamily, start: Mixture, rng: np.random.Generator) -> Iterator[Step]:
    """L-BFGS (Nocedal 1980), with the family's information as its first guess at the Hessian."""
    weight = float(family.rows.weights.sum())
    current, sweeps = score(family, start), 1
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_MEMORY)
    gains = deque([1e300], maxlen=_STALL)
    solve, age, stuck = preconditioner(family, start), 0, False
    while True:
        # Held through the step, so that the penalty does not pull on the proportions.
        sizes = family.sizes(current.mixture)
        objective, gradient = penalised(family, current, sizes)
        direction = _direction(gradient, history, solve)
        expected = float(np.vdot(gradient, direction)) / 2
        remaining = (
            expected if expected < 1e-10 * weight else max(expected, sum(map(abs, [*gains][-3:])))
        )
        if stuck or sum(gains) < min(_NOISE * weight, expected / 10):
            remaining = 0 if expected < NEGLIGIBLE * weight else np.inf
            yield Step(current.mixture, objective, sweeps, remaining)
            return
        yield Step(current.mixture, objective, sweeps, remaining)
        for sweeps in range(1, _HALVINGS + 1):  # noqa: B007
            mixture, step = move(family, current.mixture, direction)
            trial = score(family, mixture)
            reached, slopes = penalised(family, trial, sizes)
            promised, gain = np.vdot(gradient, step), reached - objective
            by_slopes = np.vdot(gradient + slopes, step) / 2
            if gain > 1e-4 * promised or (gain > -_NOISE * weight and by_slopes > 0.1 * promised):
                if np.vdot(gradient - slopes, step) > 1e-3 * promised:
                    history.append((step, gradient - slopes))
                current, age = trial, age + 1
                gains.append(gain)
                break
            direction = step / 3
        else:
            stuck, age = not history, 0
            history.clear()
        if age % _REFRESH == 0:
            solve = preconditioner(family, current.mixture)


def _direction(
    gradient: np.ndarray, history: deque[tuple[np.ndarray, np.ndarray]], solve: Solver
) -> np.ndarray:
    """The two-loop recursion; SciPy's takes no preconditioner, and its optimiser cannot pause."""
    factors = []
    for step, change in reversed(history):
        factors.append(np.vdot(step, gradient) / np.vdot(step, change))
        gradient = gradient - factors[-1] * change
    direction = solve(gradient)
    if history:  # Real classes are not the model's, so its information is rescaled.
        step, change = history[-1]
        direction *= np.vdot(step, change) / np.vdot(change, solve(change))
    for (step, change), factor in zip(history, reversed(factors), strict=True):
        direction += (factor - np.vdot(change, direction) / np.vdot(step, change)) * step
    return direction
