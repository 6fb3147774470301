"""The copula model for the fitting driver: model 1's likelihood times the copula factor."""

import copy
from collections.abc import Iterator
from typing import Self

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from ..compositions.rows import Rows
from ..distributions.likelihood import LARGEST_CONCENTRATION
from ..mixtures.dirichlet import DirichletFamily, refuse_counts
from ..mixtures.em import responsibilities
from ..mixtures.family import Mixture
from ..mixtures.quasi_newton import SmoothFamily, Solver
from .correlation import SMALLEST_EIGENVALUE, CrossCorrelations
from .factor import Copula, Posterior, group_rows, lowest_logs
from .rules import Rule, fitting_rule, random_rule

_SMALLEST_ALPHA = 1e-8
# Chosen shrinkage is at least this many rows, and at most this many times the rows.
_LEAST_SHRINKAGE, _MOST_SHRINKAGE = 2.0, 20.0
# Even without shrinkage, this much keeps the correlation positive definite.
_BARRIER = 0.05
# A class this many nats behind the densest keeps Laplace's approximation for the row.
_IRRELEVANT = 14.0


class CopulaFamily(SmoothFamily):
    """Parameters are log alpha and then the cross-block correlations.

    Shrinkage λ takes λD (see `CrossCorrelations.distance`) off a class's log-likelihood. For q
    identified correlations and n rows, taking off (q/2) log(1 + n/λ) as well leaves Laplace's
    approximation to the likelihood with the correlations integrated out. `shrinkage=None`
    chooses the λ that maximises it, and the same figure stands for the correlations in BIC.
    """

    def __init__(self, rows: Rows, shrinkage: float | None = None) -> None:
        super().__init__(rows)
        refuse_counts(rows.layout)
        self.cross = CrossCorrelations(rows.layout.sizes)
        self.margins = DirichletFamily(rows)
        self.largest_gap = 0.0
        self._shrinkage = shrinkage
        self._groups = [group_rows(rows, chunk) for chunk in rows.chunks]
        self._lowest = lowest_logs([g for part in self._groups for g in part], self.cross.width)
        self._pairs = self._pair_weights(rows.weights) / rows.weights.sum()
        self._tolerance: float | None = None
        self._simulation: tuple[int, int] | None = None
        self._copulas: dict[bytes, Copula] = {}
        self._pending: list[tuple[int, Posterior, np.ndarray, Rule, np.ndarray]] = []

    def precise(self, tolerance: float | None = None) -> Self:
        """Refines each row's integral; `largest_gap` is the worst error so far, in tolerances."""
        twin = copy.copy(self)
        twin._tolerance = tolerance or (1e-4 if len(self.cross.sizes) <= 3 else 1e-3)
        twin._copulas = {}
        return twin

    def simulated(self, draws: int, seed: int) -> Self:
        """Integrates by importance sampling, with the same draws at all parameters."""
        twin = copy.copy(self)
        twin._simulation = (draws, seed)
        return twin

    def log_densities(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        copulas = self._prepare(parameters)
        independent = self.margins.log_densities(parameters[:, : self.cross.width])
        for chunk, densities in enumerate(independent):
            self._pending = []
            for number, group in enumerate(self._groups[chunk]):
                posteriors = [Posterior(copula, group) for copula in copulas]
                rough = densities[:, group.positions] + [p.log_factors for p in posteriors]
                rule = fitting_rule(group.axes)
                if self._simulation:
                    rng = np.random.default_rng([self._simulation[1], chunk, number])
                    rule = random_rule(group.axes, len(group.positions), self._simulation[0], rng)
                for member, lags in enumerate(rough.max(axis=0) - rough):
                    self._improve(member, posteriors[member], rule, lags)
                    densities[member, group.positions] += posteriors[member].log_factors
            yield densities

    def summarise(self, weights: np.ndarray, chunk: int) -> np.ndarray:
        width, alphas = self.cross.width, np.exp(self._parameters[:, : self.cross.width])
        in_alpha = self.margins.gradient(alphas, weights, chunk)
        in_matrix = np.zeros((len(weights), width, width))
        for member, posterior, rows, rule, shares in self._pending:
            bins, own = posterior.group.cohort.bins, posterior.group.positions[rows]
            slopes = posterior.gradient(rows, rule, shares * weights[member, own, None])
            in_alpha[member, bins] += slopes[0]
            in_matrix[member, bins[:, None], bins] += slopes[1]
        return np.hstack([alphas * in_alpha, 2 * in_matrix[:, self.cross.first, self.cross.second]])

    def first_estimate(self, weights: np.ndarray) -> np.ndarray:
        """Alpha as if the blocks were independent, and the correlation of the central scores."""
        cross = self.cross
        log_alphas = np.maximum(self.margins.first_estimate(weights), np.log(1e-5))
        parameters = np.pad(log_alphas, ((0, 0), (0, len(cross.first))))
        for own, row, copula in zip(weights, parameters, self._prepare(parameters), strict=True):
            projector = cross.projector(copula.alpha)
            covariance = projector @ self._central_covariance(copula, own) @ projector
            entries = cross.standardised(covariance + (1 + 1e-3) * np.eye(cross.width) - projector)
            deficit = -np.linalg.eigvalsh(cross.matrix(entries, diagonal=0))[0]
            row[cross.width :] = entries / max(1, deficit / 0.95)
        return parameters

    def variants(self, parameters: np.ndarray) -> list[np.ndarray]:
        """Chosen shrinkage can have one optimum near the estimate and one near independence."""
        correlations = np.arange(parameters.shape[1]) >= self.cross.width
        return [parameters, parameters * np.where(correlations, 0.2, 1)]

    def standard_errors(self, mixture: Mixture) -> np.ndarray:
        """Of the identified correlations, as classes by bins by bins."""
        # Squares, because a row whose class is in doubt says less about each class.
        weights = responsibilities(self, mixture) ** 2 * self.rows.weights
        errors = [
            self.cross.standard_errors(
                copula.alpha,
                self.cross.entries(copula.correlation),
                self._pair_weights(own),
                self._central_covariance(copula, own),
            )
            for copula, own in zip(self._prepare(mixture.parameters), weights, strict=True)
        ]
        return np.array([self.cross.matrix(entries, diagonal=0) for entries in errors])

    def allows(self, parameters: np.ndarray) -> bool:
        log_alphas, entries = np.split(parameters, [self.cross.width], axis=1)
        bounds = np.log([_SMALLEST_ALPHA, 2 * LARGEST_CONCENTRATION])
        return bool(bounds[0] < log_alphas.min() and log_alphas.max() < bounds[1]) and all(
            np.linalg.eigvalsh(self.cross.matrix(row))[0] > SMALLEST_EIGENVALUE for row in entries
        )

    def advanced(self, parameters: np.ndarray, step: np.ndarray) -> np.ndarray:
        """Curves the step in Σ, which stays positive definite however long that is."""
        moved, width = parameters + step, self.cross.width
        for row, old, change in zip(moved, parameters[:, width:], step[:, width:], strict=True):
            matrix, change = self.cross.matrix(old), self.cross.matrix(change, diagonal=0)
            curved = matrix + change + change @ np.linalg.solve(matrix, change) / 2
            row[width:] = self.cross.standardised(curved)
        return moved

    def shrinkage(self, parameters: np.ndarray, size: float) -> tuple[float, float, np.ndarray]:
        """For one class: λ, the penalty, and its gradient in the correlations."""
        distance, slopes = self.cross.distance(parameters[self.cross.width :])
        count, paired = self.cross.identified, size * self.cross.entries(self._pairs).mean()
        if self._shrinkage is None:
            best = np.sqrt(paired**2 / 4 + count * paired / max(2 * distance, 1e-100)) - paired / 2
            strength = max(min(best, _MOST_SHRINKAGE * paired), _LEAST_SHRINKAGE * self.rows.unit)
        else:
            strength = max(self._shrinkage, _BARRIER * self.rows.unit)
        complexity = count / 2 * np.log1p(paired / max(strength, self.rows.unit))
        return strength, strength * distance + complexity, strength * slopes

    def penalty(self, parameters: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
        total, gradient = 0.0, np.zeros_like(parameters)
        for member, size in enumerate(sizes):
            _, value, gradient[member, self.cross.width :] = self.shrinkage(
                parameters[member], size
            )
            total += value
        return total, gradient

    def n_parameters(self, mixture: Mixture) -> float:
        penalty = self.penalty(mixture.parameters, self.sizes(mixture))[0]
        per_parameter = np.log(max(self.rows.weights.sum(), 2)) / 2
        chosen = self._shrinkage is None
        return len(mixture.proportions) * (self.cross.width + chosen) + penalty / per_parameter

    def solver(self, parameters: np.ndarray, size: float, *, complete: bool = False) -> Solver:
        log_alpha, entries = np.split(parameters, [self.cross.width])
        counts, strength = size * self._pairs + 1e-3, self.shrinkage(parameters, size)[0]
        parts = self.cross.information(
            np.exp(log_alpha), entries, counts, strength, complete=complete
        )
        factors = [cho_factor(part + 1e-12 * np.diag(np.diag(part))) for part in parts]

        def solve(gradient: np.ndarray) -> np.ndarray:
            pieces = zip(factors, np.split(gradient, [self.cross.width]), strict=True)
            return np.concatenate([cho_solve(*piece, check_finite=False) for piece in pieces])

        return solve

    def concentrations(self, parameters: np.ndarray) -> np.ndarray:
        return self.margins.concentrations(parameters[:, : self.cross.width])

    def _central_covariance(self, copula: Copula, weights: np.ndarray) -> np.ndarray:
        """Of the scores, with what is unobserved at its median, over the rows with both bins."""
        scatter = np.zeros_like(copula.correlation)
        for chunk, groups in zip(self.rows.chunks, self._groups, strict=True):
            for group in groups:
                v, bins = copula.central_scores(group).clip(-6, 6), group.cohort.bins
                scatter[bins[:, None], bins] += (v.T * weights[chunk][group.positions]) @ v
        counts = self._pair_weights(weights * (self.rows.presence.sum(axis=0) > 1))
        return scatter / (counts + self.rows.unit)

    def _pair_weights(self, weights: np.ndarray) -> np.ndarray:
        """The weight of the rows that have both of two bins."""
        present, owners = self.rows.presence, self.cross.owners
        return ((present * weights) @ present.T)[owners[:, None], owners]

    def _prepare(self, parameters: np.ndarray) -> list[Copula]:
        """The splines of each class, reusing those of the last call."""
        self._parameters, width = parameters, self.cross.width
        bits = 3 if self._tolerance is None else 4 if self._tolerance > 1e-6 else 6
        known = dict(self._copulas)
        self._copulas.clear()
        for row in parameters:
            self._copulas[row.tobytes()] = known.get(row.tobytes()) or Copula(
                np.exp(row[:width]),
                self.cross.matrix(row[width:]),
                self.cross.sizes,
                self._lowest,
                bits,
            )
        return [self._copulas[row.tobytes()] for row in parameters]

    def _improve(self, member: int, posterior: Posterior, rule: Rule, lags: np.ndarray) -> None:
        """Go beyond Laplace's approximation, for the rows in which the class does not lag far."""
        if self._tolerance is None:
            if len(rows := np.flatnonzero(lags < _IRRELEVANT)):
                shares = posterior.integrate(rows, rule)
                self._pending.append((member, posterior, rows, rule, shares))
        else:
            slack = np.exp(np.clip(lags - 5, 0, 50))
            gaps = posterior.refine(self._tolerance * slack) / (self._tolerance * slack)
            self.largest_gap = max(self.largest_gap, float(gaps.max()))
