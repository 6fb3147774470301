"""Correlation matrices with identity blocks: their free entries, shrinkage and information."""

from typing import Any

import numpy as np
from scipy.linalg import cho_factor, cho_solve
from scipy.special import zeta

MOST_CORRELATIONS = 5000
SMALLEST_EIGENVALUE = 1e-7


def check_correlation(correlation: Any, sizes: tuple[int, ...]) -> np.ndarray:
    """A copy of a matrix that the model allows, or an error that says what is wrong with it."""
    matrix, width = np.array(correlation, dtype=float), sum(sizes)
    if matrix.shape != (width, width):
        raise ValueError(f"the correlation must be {width} by {width}, got shape {matrix.shape}")
    owners = np.repeat(np.arange(len(sizes)), sizes)
    within = owners[:, None] == owners
    expected = np.where(within, np.eye(width), (matrix + matrix.T) / 2)
    for i, j in np.argwhere(~(np.abs(matrix - expected) < 1e-8)):
        rule = "the identity within each block" if within[i, j] else "finite and symmetric"
        raise ValueError(f"the correlation must be {rule}, but entry ({i}, {j}) is {matrix[i, j]}")
    if (smallest := np.linalg.eigvalsh(expected)[0]) < SMALLEST_EIGENVALUE / 10:
        raise ValueError(
            f"the correlation must be positive definite, but has the eigenvalue {smallest:.3g}"
        )
    return expected


class CrossCorrelations:
    """The entries above the diagonal blocks, for blocks of these sizes."""

    def __init__(self, sizes: tuple[int, ...]) -> None:
        self.sizes, self.width = sizes, sum(sizes)
        self.owners = np.repeat(np.arange(len(sizes)), sizes)
        self.first, self.second = np.nonzero(self.owners[:, None] < self.owners)
        self._within = self.owners[:, None] == self.owners
        free = np.array(sizes) - 1
        self.identified = int(free.sum() ** 2 - free @ free) // 2

    def matrix(self, entries: np.ndarray, diagonal: float = 1.0) -> np.ndarray:
        matrix = diagonal * np.eye(self.width)
        matrix[self.first, self.second] = matrix[self.second, self.first] = entries
        return matrix

    def entries(self, matrix: np.ndarray) -> np.ndarray:
        return matrix[self.first, self.second]

    def standardised(self, covariance: np.ndarray) -> np.ndarray:
        """The entries once each block of a covariance matrix has been whitened."""
        values, vectors = np.linalg.eigh(covariance * self._within)
        whitener = (vectors / np.sqrt(values)) @ vectors.T
        return self.entries(whitener @ covariance @ whitener)

    def projector(self, alpha: np.ndarray) -> np.ndarray:
        """I − aa′ in each block, where a = √(α/A) is the direction that normalising removes."""
        return np.eye(self.width) - self._along(np.sqrt(alpha))

    def distance(self, entries: np.ndarray) -> tuple[float, np.ndarray]:
        """D = (log |Σ| + tr Σ⁻¹ − r)/2, which shrinkage multiplies, and its gradient."""
        values, vectors = np.linalg.eigh(self.matrix(entries))
        slopes = self.entries((vectors * (1 / values - 1 / values**2)) @ vectors.T)
        return max(float(np.sum(np.log(values) + 1 / values - 1)) / 2, 0.0), slopes

    def information(
        self,
        alpha: np.ndarray,
        entries: np.ndarray,
        counts: np.ndarray,
        shrinkage: float,
        *,
        complete: bool = False,
        covariance: np.ndarray | None = None,
    ) -> tuple[np.ndarray, np.ndarray]:
        """The information on log alpha and on the entries, taking v as linear in the totals.

        `counts` is the weight of the rows that have both of two bins. With `complete`, the
        totals count as observed. `covariance` is that of the scores, if not the model's.
        """
        correlation = self.matrix(entries)
        values, vectors = np.linalg.eigh(correlation)
        precision = (vectors / values) @ vectors.T
        totals = self._within @ alpha
        roots = np.sqrt(zeta(2, alpha))
        along = self._along(1 / roots)
        across = np.eye(self.width) - along
        shares = np.sqrt(self.entries(counts))
        if complete:
            seen, data = across @ precision @ across, self._pair(precision, precision)
        else:
            seen = np.linalg.inv(across @ correlation @ across + along) - along
            # The skew of the gammas reveals a little of the directions that normalising removes.
            weak = precision * np.mean(1 / (2 * totals + 2))
            strong = seen
            if covariance is not None:
                pulls, axes = np.linalg.eigh(seen @ covariance @ seen)
                strong = (axes * np.maximum(pulls, 0)) @ axes.T
            data = self._pair(strong, strong) + self._pair(
                weak, precision if covariance is None else strong + along
            )
        barrier = (vectors * (np.maximum(2 / values - 1, 0.5) / values)) @ vectors.T
        on_entries = data * np.outer(shares, shares) + shrinkage * self._pair(precision, barrier)
        spread = np.maximum(1 - zeta(2, totals) * (self._within @ roots**-2), 1e-11)
        scales = alpha * roots * np.sqrt(np.diag(counts))
        return (seen + along * spread) * np.outer(scales, scales), on_entries

    def standard_errors(
        self, alpha: np.ndarray, entries: np.ndarray, counts: np.ndarray, covariance: np.ndarray
    ) -> np.ndarray:
        """Of the projected entries. Shrinkage is left out, so that it cannot feign certainty.

        Real rows vary little in some directions, and say less there than the model expects. So
        each is the larger of the model's figure and that from the scores' own `covariance`.
        """
        projector, variances = self.projector(alpha), []
        rows = projector[self.first][:, self.first] * projector[self.second][:, self.second]
        for spread in (None, covariance):
            information = self.information(alpha, entries, counts, 0.0, covariance=spread)[1]
            # The identity says only that a correlation lies between -1 and 1.
            factor = cho_factor(
                information + np.eye(len(entries)) * (1 + 1e-12 * information.max())
            )
            variances.append(np.einsum("ij,ji->i", rows, cho_solve(factor, rows.T)))
        return np.sqrt(np.max(variances, axis=0))

    def _along(self, direction: np.ndarray) -> np.ndarray:
        """The projector onto a direction in each block."""
        return self._within * np.outer(direction, direction) / (self._within @ direction**2)

    def _pair(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """The matrix of the quadratic form tr(a dΣ b dΣ)/2."""
        i, j = self.first, self.second
        a_i, a_j, b_i, b_j = a[i], a[j], b[i], b[j]
        crossed = a_i.take(j, axis=1) * b_j.take(i, axis=1)
        direct = a_i.take(i, axis=1) * b_j.take(j, axis=1)
        swapped = direct if a is b else a_j.take(j, axis=1) * b_i.take(i, axis=1)
        return (direct + swapped + crossed + crossed.T) / 2
