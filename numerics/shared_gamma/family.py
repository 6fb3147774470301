"""The shared-gamma model for the fitting driver."""

from collections.abc import Iterator
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import zeta

from ..compositions.rows import Rows
from ..distributions.likelihood import LARGEST_CONCENTRATION, SMALLEST_ALPHA
from ..mixtures.dirichlet import DirichletFamily, refuse_counts
from ..mixtures.em import responsibilities
from ..mixtures.family import Mixture, Step
from ..mixtures.quasi_newton import SmoothFamily, Solver, quasi_newton
from .likelihood import ForestLikelihood
from .pattern import Pattern
from .search import link_price, propose_pattern

# A pattern is judged once its fit has this many nats left to gain, or after this many steps.
_SETTLED, _MOST_STEPS = 0.5, 15


def to_parameters(pattern: Pattern, alphas: np.ndarray) -> np.ndarray:
    """The gammas' log alpha, padded to the number of bins, and then each bin's gamma."""
    padded = np.pad(np.log(alphas), ((0, 0), (0, pattern.links)))
    return np.hstack([padded, np.tile(pattern.gammas, (len(alphas), 1))])


class SharedGammaFamily(SmoothFamily):
    """All classes have one pattern: the given one, or else one that `learn_pattern` finds."""

    def __init__(self, rows: Rows, pattern: Pattern | None) -> None:
        super().__init__(rows)
        refuse_counts(rows.layout)
        self.learns = pattern is None
        self._unshared = Pattern.joining([], rows.layout.sizes)
        self._first = pattern or self._unshared
        self._rounded = any(block.rounding_unit for block in rows.layout.blocks)
        self._likelihoods = lru_cache(4)(
            lambda pattern: [ForestLikelihood(pattern, rows, chunk) for chunk in rows.chunks]
        )

    def split(self, parameters: np.ndarray) -> tuple[Pattern, np.ndarray]:
        """The pattern and alpha, for one class or several."""
        sizes = self.rows.layout.sizes
        labels = iter(np.atleast_2d(parameters)[0, sum(sizes) :].astype(int).tolist())
        pattern = Pattern(tuple(tuple(next(labels) for _ in range(size)) for size in sizes))
        return pattern, np.exp(parameters[..., : pattern.count])

    def log_densities(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        self._current = pattern, alphas = self.split(parameters)
        by_bin = alphas[:, pattern.gammas]
        rounded = self._margins.log_densities(np.log(by_bin)) if self._rounded else None
        for chunk, likelihood in enumerate(self._likelihoods(pattern)):
            densities = likelihood.log_densities(alphas)
            if rounded:  # What model 1 adds for shares of a few rounding units.
                exact = self._likelihoods(self._unshared)[chunk].log_densities(by_bin)
                densities += next(rounded) - exact
            yield densities

    def summarise(self, weights: np.ndarray, chunk: int) -> np.ndarray:
        pattern, alphas = self._current
        gradient = self._likelihoods(pattern)[chunk].gradient(alphas, weights)
        if self._rounded:
            by_bin = alphas[:, pattern.gammas]
            exact = self._likelihoods(self._unshared)[chunk].gradient(by_bin, weights)
            rounded = self._margins.gradient(by_bin, weights, chunk)
            gradient += (rounded - exact) @ np.eye(pattern.count)[pattern.gammas]
        return np.pad(alphas * gradient, ((0, 0), (0, pattern.links + len(pattern.gammas))))

    def first_estimate(self, weights: np.ndarray, pattern: Pattern | None = None) -> np.ndarray:
        """Each block's own fit, with the geometric mean where a gamma is shared."""
        pattern = pattern or self._first
        owners = np.eye(pattern.count)[pattern.gammas]
        log_alphas = np.maximum(self._margins.first_estimate(weights), np.log(1e-6))
        return to_parameters(pattern, np.exp(log_alphas @ owners / owners.sum(axis=0)))

    def allows(self, parameters: np.ndarray) -> bool:
        alphas = self.split(parameters)[1]
        return bool(alphas.min() > SMALLEST_ALPHA and alphas.max() < 2 * LARGEST_CONCENTRATION)

    def solvers(self, parameters: np.ndarray, sizes: np.ndarray) -> list[Solver]:
        return list(map(self._solver, parameters, sizes))

    def _solver(self, parameters: np.ndarray, size: float) -> Solver:
        pattern, alpha = self.split(parameters)
        information = np.diag((1 + 1e-11) * alpha**2 * zeta(2, alpha))
        for tree in pattern.trees():
            own = np.unique(np.concatenate([pattern.blocks[block] for block in tree]))
            information[own[:, None], own] -= zeta(2, alpha[own].sum()) * np.outer(
                *[alpha[own]] * 2
            )
        inverse = np.zeros((len(parameters), len(parameters)))
        inverse[: len(alpha), : len(alpha)] = np.linalg.inv(size * information)
        return inverse.dot

    def penalty(self, parameters: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
        pattern = self.split(parameters)[0]
        price = link_price(pattern.sizes) * self.rows.unit * self.learns
        return price * pattern.links, np.zeros_like(parameters)

    def n_parameters(self, mixture: Mixture) -> float:
        pattern, alphas = self.split(mixture.parameters)
        return alphas.size + pattern.links * self.learns

    def concentrations(self, parameters: np.ndarray) -> np.ndarray:
        pattern, alphas = self.split(parameters)
        return self._margins.concentrations(np.log(alphas[:, pattern.gammas]))

    @cached_property
    def _margins(self) -> DirichletFamily:
        return DirichletFamily(self.rows)


def learn_pattern(
    family: SharedGammaFamily, start: Mixture, rng: np.random.Generator
) -> Iterator[Step]:
    """Quasi-Newton steps, by turns with a new pattern for as long as one does better."""
    steps = quasi_newton(family, start, rng)
    if family.learns:
        best, tried = _settle(steps), {family.split(start.parameters)[0]}
        while True:
            weights = responsibilities(family, best.mixture) * family.rows.weights
            if (pattern := propose_pattern(family.rows, weights / family.rows.unit)) in tried:
                break
            tried.add(pattern)
            restart = Mixture(best.mixture.proportions, family.first_estimate(weights, pattern))
            rival = quasi_newton(family, restart, rng)
            if not (reached := _settle(rival)).objective > best.objective:
                break
            best, steps = reached, rival
        yield best
    yield from steps


def _settle(steps: Iterator[Step]) -> Step:
    step = next(steps)
    for _ in range(_MOST_STEPS):
        if (step.remaining or 0) < _SETTLED:
            break
        step = next(steps, step)
    return step
