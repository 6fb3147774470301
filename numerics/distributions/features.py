"""One block of rows as the features in which its log-likelihood is linear."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import gammaln

from ..compositions.rows import Rows
from . import likelihood

_STEPS_TO_CONVERGE = 300
_THIN_PRODUCT = 100
# Shares of up to this many rounding units are treated as intervals, and larger ones as exact.
_COARSE_UNITS = 4


@dataclass(frozen=True)
class BlockLikelihood:
    """The Dirichlet likelihood of a block, as `likelihood` defines it; `levels` marks counts."""

    bins: int
    width: int
    resolution: likelihood.Resolution = (0.0, 0.0)
    levels: np.ndarray = field(default_factory=lambda: np.empty(0))
    owners: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))

    def coefficients(self, alphas: np.ndarray) -> np.ndarray:
        alphas = np.array(alphas, order="C")
        return likelihood.coefficients(
            alphas, self.width, self.resolution, self.levels, self.owners
        )

    def observed(self, sums: np.ndarray) -> np.ndarray:
        """The weight of the rows, in each row of `sums`, that have this block."""
        return sums @ (self.owners == self.bins) if self.levels.size else sums[:, self.bins]

    def gradient(self, alpha: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """Of the log-likelihood of one vector of feature sums, in alpha."""
        _, slopes = likelihood.expand(alpha.copy(), sums, self.resolution, self.levels, self.owners)
        return slopes[0, :-1] + slopes[0, -1]

    def improve(
        self, alphas: np.ndarray, sums: np.ndarray, steps: int = _STEPS_TO_CONVERGE
    ) -> np.ndarray:
        """Newton steps from each row of `alphas` on the matching row of `sums`."""
        alphas = np.array(alphas, order="C")
        means = np.ascontiguousarray(sums / self.observed(sums)[:, None])
        likelihood.maximise(alphas, means, self.resolution, self.levels, self.owners, steps)
        return alphas

    def estimate(self, sums: np.ndarray) -> np.ndarray:
        """The maximum-likelihood alpha for one vector of feature sums."""
        return self.improve(np.ones((1, self.bins)), sums[None])[0]

    def standard_errors(self, alpha: np.ndarray, sums: np.ndarray) -> np.ndarray:
        """From the observed information, diagonal plus rank two, by Woodbury's identity.

        A bin that is always zero has its alpha on the boundary, and gets NaN.
        """
        _, slopes = likelihood.expand(alpha.copy(), sums, self.resolution, self.levels, self.owners)
        inside = alpha > 1e3 * likelihood.SMALLEST_ALPHA
        diagonal = slopes[1, :-1][inside]
        sides = np.column_stack([np.ones(self.bins), slopes[2, :-1]])[inside]
        scaled = sides / diagonal[:, None]
        core = np.linalg.inv(np.array([[0, -1], [-1, -slopes[1, -1]]]) + sides.T @ scaled)
        variances = np.full(self.bins, np.nan)
        variances[inside] = 1 / diagonal - np.sum(scaled @ core * scaled, axis=1)
        return np.sqrt(np.where(variances > 0, variances, np.nan))


class BlockFeatures:
    """The features of one block, a matrix for each chunk of rows. A missing block's are all 0."""

    def __init__(self, rows: Rows, block: int) -> None:
        spec = rows.layout.blocks[block]
        bins = len(spec.columns)
        self._rows = rows
        self._offsets: list[np.ndarray] = []
        self._matrices: list[Any] = []
        if spec.counts:
            self.likelihood = self._tabulate_counts(rows.values(block))
            return
        unit = spec.rounding_unit or 0.0
        self._matrices = [_share_features(rows.shares(block, c), unit) for c in rows.chunks]
        width = max(len(matrix) for matrix in self._matrices)
        self.likelihood = BlockLikelihood(bins, width, (spec.detection_limit, unit))

    def log_density(self, coefficients: np.ndarray, chunk: int) -> np.ndarray:
        """Classes by rows."""
        matrix = self._matrices[chunk]
        if self._offsets:
            return np.ascontiguousarray((matrix[0] @ coefficients.T).T) + self._offsets[chunk]
        return coefficients[:, : len(matrix)] @ matrix

    def summarise(self, weights: np.ndarray, chunk: int) -> np.ndarray:
        """Classes by features, from weights that are classes by rows."""
        matrix = self._matrices[chunk]
        if self._offsets:
            return (matrix[1] @ weights.T).T
        sums = np.zeros((len(weights), self.likelihood.width))
        # For so thin a product, separate dot products beat BLAS's matrix kernel.
        thin = sums.size <= _THIN_PRODUCT
        sums[:, : len(matrix)] = np.vecdot(weights[:, None], matrix) if thin else weights @ matrix.T
        return sums

    def pooled(self) -> np.ndarray:
        """The feature sums of all rows."""
        rows = self._rows
        parts = (self.summarise(rows.weights[None, c], i) for i, c in enumerate(rows.chunks))
        return sum(parts, np.zeros((1, self.likelihood.width)))[0]

    def constant(self) -> float:
        """The part of the log-likelihood that does not depend on alpha."""
        return float(self._rows.weights @ np.concatenate(self._offsets)) if self._offsets else 0.0

    def _tabulate_counts(self, counts: np.ndarray) -> BlockLikelihood:
        bins = counts.shape[1]
        counts = np.rint(np.column_stack([counts, counts.sum(axis=1)]))
        levels, features, width = [], [], 0
        for column in counts.T:
            # Level 1 is always listed, so that a block of missing rows still reads as counts.
            values = np.union1d(column[column > 0], [1.0])
            features.append(width + np.searchsorted(values, column))
            levels.append(values)
            width += len(values)
        rows, columns = np.nonzero(counts)
        places = (rows, np.array(features)[columns, rows])
        matrix = csr_array((np.ones(len(rows)), places), shape=(len(counts), width))
        factorials = gammaln(counts + 1)
        offsets = factorials[:, -1] - factorials[:, :-1].sum(axis=1)
        for chunk in self._rows.chunks:
            self._matrices.append((matrix[chunk], matrix[chunk].T))
            self._offsets.append(offsets[chunk])
        owners = np.repeat(np.arange(bins + 1, dtype=np.int64), [len(v) for v in levels])
        return BlockLikelihood(bins, width, levels=np.concatenate(levels), owners=owners)


def _share_features(shares: np.ndarray, unit: float) -> np.ndarray:
    """Features by rows; the indicators are left off where nothing is zero or rounded."""
    shares = np.ascontiguousarray(shares.T)
    empty = shares == 0
    present = ~empty.all(axis=0)
    indicators = [empty & present]
    if unit:
        indicators += [np.abs(shares / unit - k) < 0.5 for k in range(1, _COARSE_UNITS + 1)]
    elif not indicators[0].any():
        indicators = []
    shares[empty] = 1
    return np.vstack([np.log(shares), present, *indicators])
