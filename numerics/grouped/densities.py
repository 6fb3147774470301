"""The densities of one draw's mixtures, for rows that may be rounded or have gaps.

The density of a rounded value is its interval's probability over its width. That, and not the
density at a point, is what rounded data determine. It is exact for one column and for diagonal
covariances. Otherwise each coordinate's exact factor corrects a Gaussian of the right covariance.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compilation import compiled
from .clipped import clipped_log_densities
from .kernels import decay, invert_root, vectorised
from .state import Scales


class Mixtures(NamedTuple):
    """A mixture for each group. Its last weight is on new atoms, which are integrated out."""

    atoms: np.ndarray
    weights: np.ndarray
    covariances: np.ndarray
    scales: Scales

    def log_density(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Of what is not NaN in each row. Fastest if like groups and gaps are together."""
        return self.add_memberships(points, groups, np.zeros(0, np.int64), np.zeros((0, 0)))

    def add_memberships(
        self, points: np.ndarray, groups: np.ndarray, columns: np.ndarray, totals: np.ndarray
    ) -> np.ndarray:
        """`log_density`; it adds each row's chance of atom k to `totals[row, columns[k]]`."""
        gaps = np.ascontiguousarray(np.isnan(points))
        filled = np.ascontiguousarray(np.where(gaps, 0.0, points))
        if np.isfinite(self.scales[1:]).any():
            return clipped_log_densities(filled, gaps, groups, *self, columns, totals)
        return _log_densities(filled, gaps, groups, self, columns, totals)


@compiled
def _marginal_root(
    mixtures: Mixtures, group: int, extra: float, gaps: np.ndarray, root: np.ndarray
) -> float:
    """Whiten the entries outside `gaps`, with `extra` variance; return the log-normaliser."""
    covariance, matrix, present = mixtures.covariances[group], np.zeros(root.shape), 0
    for i in range(len(gaps)):
        for j in range(i):
            matrix[i, j] = 0.0 if gaps[i] or gaps[j] else covariance[i, j]
        matrix[i, i] = (
            1.0 if gaps[i] else covariance[i, i] + mixtures.scales.steps[i] ** 2 / 12 + extra
        )
    log_determinant = invert_root(matrix, root)
    for i in range(len(gaps)):
        root[i, i] *= not gaps[i]
        present += not gaps[i]
    return log_determinant + present * math.log(2 * math.pi)


@compiled
def _interval_factor(distance: float, variance: float, step: float) -> float:
    """The mean of a Gaussian density over an interval, over the Gaussian that stands in for it."""
    widened, scale = variance + step**2 / 12, math.sqrt(2 * variance)
    distance = min(distance, 20 * math.sqrt(widened))
    mass = math.erfc((distance - step / 2) / scale) - math.erfc((distance + step / 2) / scale)
    normal = math.exp(-(distance**2) / (2 * widened)) / math.sqrt(2 * math.pi * widened)
    return max(mass / (2 * step * normal), 1e-30)


@vectorised
def _log_densities(
    points: np.ndarray,
    gaps: np.ndarray,
    groups: np.ndarray,
    mixtures: Mixtures,
    columns: np.ndarray,
    totals: np.ndarray,
) -> np.ndarray:
    (clusters, size), weights, steps = mixtures.atoms.shape, mixtures.weights, mixtures.scales.steps
    root, wide = np.zeros((size, size)), np.zeros((size, size))
    atoms, terms, logs = np.zeros((size, clusters)), np.zeros(clusters), np.zeros(len(points))
    normaliser = wide_normaliser = 0.0
    for row in range(len(points)):
        group = groups[row]
        changed = row == 0 or group != groups[row - 1]
        for i in range(size):
            changed |= gaps[row, i] != gaps[row - 1, i]
        if changed:
            normaliser = _marginal_root(mixtures, group, 0.0, gaps[row], root)
            wide_normaliser = _marginal_root(mixtures, group, 1.0, gaps[row], wide)
            for i in range(size):
                for k in range(clusters):
                    atoms[i, k] = 0.0
                    for j in range(i + 1):
                        atoms[i, k] += root[i, j] * mixtures.atoms[k, j]
        fresh = wide_normaliser
        for i in range(size):
            entry = spread = 0.0
            for j in range(i + 1):
                entry += root[i, j] * points[row, j]
                spread += wide[i, j] * points[row, j]
            fresh += spread * spread
            for k in range(clusters):
                terms[k] = (terms[k] if i else normaliser) + (entry - atoms[i, k]) ** 2
        nearest, total = terms[0], 0.0
        for k in range(clusters):
            nearest = min(nearest, terms[k])
        for k in range(clusters):
            terms[k] = weights[group, k] * decay(0.5 * (terms[k] - nearest))
        for i in range(size):
            variance = mixtures.covariances[group, i, i]
            # For a finer step, the factor is within 6e-4 of 1 up to two deviations out.
            if 2 * steps[i] ** 2 > variance and not gaps[row, i]:
                for k in range(clusters):
                    distance = abs(points[row, i] - mixtures.atoms[k, i])
                    terms[k] *= _interval_factor(distance, variance, steps[i])
        for k in range(clusters):
            terms[k] += 1e-300
            total += terms[k]
        for k in range(len(columns)):
            totals[row, columns[k]] += terms[k] / total
        least = min(nearest, fresh)
        total *= decay(0.5 * (nearest - least))
        total += weights[group, clusters] * decay(0.5 * (fresh - least))
        logs[row] = math.log(total) - 0.5 * least
    return logs
