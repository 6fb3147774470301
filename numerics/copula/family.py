"""The copula model for the fitting driver: model 1's likelihood times the copula factor."""

import copy
import warnings
from collections.abc import Iterator
from functools import partial
from itertools import cycle
from typing import Any, Self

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
from .shrinkage import Shrinkage, shrink

_SMALLEST_ALPHA = 1e-8
# A class this many nats behind the densest keeps Laplace's approximation for the row.
_IRRELEVANT = 14.0
# Each zero adds an axis to the integral, and its censoring is no more exact than this.
_TOLERANCE_WITH_ZEROS = 5e-3


class CopulaFamily(SmoothFamily):
    """Parameters are log alpha and then the cross-block correlations.

    `shrinkage=None` chooses it. Classes with the very same correlations are tied: they stay so,
    and pay one penalty, so the driver chooses between tied and separate runs by their objective.
    """

    def __init__(self, rows: Rows, shrinkage: float | None = None) -> None:
        super().__init__(rows)
        refuse_counts(rows.layout)
        self.cross = CrossCorrelations(rows.layout.sizes)
        self.margins = DirichletFamily(rows)
        self._refines = False
        self._shrinkage = shrinkage
        self._groups = [group_rows(rows, chunk) for chunk in rows.chunks]
        self._lowest = lowest_logs([g for part in self._groups for g in part], self.cross.width)
        self._pairs = self._pair_weights(rows.weights) / rows.weights.sum()
        self._tolerance: float | None = None
        self._simulation: tuple[int, int] | None = None
        self._copulas: dict[bytes, Copula] = {}
        self._pending: list[tuple[int, Posterior, np.ndarray, Rule, np.ndarray]] = []

    def precise(self, tolerance: float | None = None) -> Self:
        """Refines each row's integral to within `tolerance`, and warns where it cannot."""
        twin = copy.copy(self)
        twin._refines, twin._tolerance = True, tolerance
        twin._copulas = {}
        return twin

    def simulated(self, draws: int, seed: int) -> Self:
        """Integrates by importance sampling, with the same draws at all parameters."""
        twin = copy.copy(self)
        twin._simulation = (draws, seed)
        return twin

    def anchored(self) -> Self:
        twin = super().anchored()
        twin.margins = self.margins.anchored()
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
        found = np.hstack(
            [alphas * in_alpha, 2 * in_matrix[:, self.cross.first, self.cross.second]]
        )
        return self._pooled(found) if self.are_tied(self._parameters) else found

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
        """Chosen shrinkage can have an optimum near independence too, and may tie the classes."""
        if self._shrinkage is not None:
            return [parameters]
        weaker = parameters * np.where(np.arange(parameters.shape[1]) < self.cross.width, 1, 0.2)
        return [parameters, weaker] + [self._pooled(parameters)] * (len(parameters) > 1)

    def are_tied(self, parameters: np.ndarray) -> bool:
        entries = parameters[:, self.cross.width :]
        return len(entries) > 1 and bool(np.all(entries == entries[0]))

    def standard_errors(self, mixture: Mixture) -> np.ndarray:
        """Of the identified correlations, as classes by bins by bins."""
        # Squares, because a row whose class is in doubt says less about each class.
        weights = responsibilities(self, mixture) ** 2 * self.rows.weights
        copulas = self._prepare(mixture.parameters)
        counts = np.array([self._pair_weights(own) for own in weights]) / self.rows.unit
        spreads = np.array(list(map(self._central_covariance, copulas, weights)))
        if self.are_tied(mixture.parameters):
            counts[:], spreads[:] = (
                counts.sum(axis=0),
                np.tensordot(mixture.proportions, spreads, 1),
            )
        log_alphas, correlations = np.split(mixture.parameters, [self.cross.width], axis=1)
        errors = map(self.cross.standard_errors, np.exp(log_alphas), correlations, counts, spreads)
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
        return self._pooled(moved) if self.are_tied(parameters) else moved

    def shrinkages(self, parameters: np.ndarray, sizes: np.ndarray) -> list[Shrinkage]:
        """One for each class, or a single one if they are tied."""
        pairs = zip(parameters[:, self.cross.width :], sizes, strict=True)
        if self.are_tied(parameters):
            pairs = [(parameters[0, self.cross.width :], sizes.sum())]
        share = self.cross.entries(self._pairs).mean() / self.rows.unit
        return [
            shrink(self.cross, entries, size * share, self._shrinkage) for entries, size in pairs
        ]

    def penalty(self, parameters: np.ndarray, sizes: np.ndarray) -> tuple[float, np.ndarray]:
        found, gradient = self.shrinkages(parameters, sizes), np.zeros_like(parameters)
        gradient[:, self.cross.width :] = [own.gradient * len(found) / len(sizes) for own in found]
        return self.rows.unit * sum(own.penalty for own in found), self.rows.unit * gradient

    def n_parameters(self, mixture: Mixture) -> float:
        found = self.shrinkages(mixture.parameters, self.sizes(mixture))
        per_parameter = np.log(max(self.rows.weights.sum() / self.rows.unit, 2)) / 2
        counted = len(mixture.proportions) * self.cross.width + len(found) * (
            self._shrinkage is None
        )
        return float(counted + sum(own.penalty for own in found) / per_parameter)

    def solvers(
        self, parameters: np.ndarray, sizes: np.ndarray, *, complete: bool = False
    ) -> list[Solver]:
        width, unit, found = self.cross.width, self.rows.unit, self.shrinkages(parameters, sizes)
        strengths = np.resize([own.strength for own in found], len(sizes)) * len(found) / len(sizes)
        parts = [
            self.cross.information(
                np.exp(row[:width]),
                row[width:],
                size * self._pairs + 1e-3 * unit,
                strength * unit,
                complete=complete,
            )
            for row, size, strength in zip(parameters, sizes, strengths, strict=True)
        ]
        on_alpha, on_entries = zip(*parts, strict=True)
        if self.are_tied(parameters):
            on_entries = [np.mean(on_entries, axis=0)]
        on_alpha, on_entries = (
            [cho_factor(part + 1e-12 * np.diag(np.diag(part))) for part in kind]
            for kind in (on_alpha, on_entries)
        )

        def solve(factors: Any, gradient: np.ndarray) -> np.ndarray:
            pieces = zip(factors, np.split(gradient, [width]), strict=True)
            return np.concatenate([cho_solve(*piece, check_finite=False) for piece in pieces])

        return [partial(solve, factors) for factors in zip(on_alpha, cycle(on_entries))]

    def concentrations(self, parameters: np.ndarray) -> np.ndarray:
        return self.margins.concentrations(parameters[:, : self.cross.width])

    def _pooled(self, rows: np.ndarray) -> np.ndarray:
        """A matrix laid out like the parameters, with its correlations averaged over classes."""
        return np.where(np.arange(rows.shape[1]) < self.cross.width, rows, rows.mean(axis=0))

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
        bits = 3 if not self._refines else 4 if (self._tolerance or 1) > 1e-6 else 6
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
        if not self._refines:
            if len(rows := np.flatnonzero((lags < _IRRELEVANT) | bool(self.anchor))):
                shares = posterior.integrate(rows, rule)
                self._pending.append((member, posterior, rows, rule, shares))
            return
        axes = posterior.group.axes
        tolerance = limit = self._tolerance or (1e-4 if axes <= 3 else 1e-3)
        if not self._tolerance and axes > len(posterior.group.cohort.blocks):
            tolerance, limit = _TOLERANCE_WITH_ZEROS, 10 * _TOLERANCE_WITH_ZEROS
        slack = np.exp(np.clip(lags - 5, 0, 50))
        if np.any(posterior.refine(tolerance * slack) > limit * slack):
            message = f"for some rows the finest quadrature rules differ by more than {limit:g}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
