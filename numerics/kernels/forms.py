"""Dirichlet kernels. Each is a density of x for every centre o; over blocks, they multiply."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from typing import ClassVar

import numpy as np
from scipy.linalg import block_diag, helmert
from scipy.special import gammaln, log_softmax, logsumexp

from ..compilation import compiler
from ..compositions.layout import spans
from .points import Points

_FLAT_VARIANCE = np.pi**2 / 6  # Of each log-ratio coordinate of Dirichlet(1, ..., 1).
_LARGEST_EXPONENT = 700
_LOWEST_LOG = -87
_TILE_ENTRIES = 2**16


@dataclass(frozen=True, eq=False)
class Kernel(ABC):
    """A kernel on blocks of the given `sizes`, whose variance is about linear in `bandwidth`."""

    form: ClassVar[str]
    sizes: tuple[int, ...]
    bandwidth: float

    @abstractmethod
    def log_matrix(self, points: Points, centres: Points) -> np.ndarray:
        """Log-densities, points by centres. A block that a point lacks is marginalised out."""

    @abstractmethod
    def draw(self, centres: Points, rng: np.random.Generator) -> np.ndarray:
        """One row of shares around each centre."""

    def precise(self) -> "Kernel":
        """The kernel for densities that are reported, if fitting makes do with a rougher one."""
        return self

    def heights(self, points: Points, centres: Points) -> tuple[np.ndarray, np.ndarray]:
        """The densities in single precision, over a scale for each point, and the log-scales."""
        return scaled(self.log_matrix(points, centres))


class AitchisonLauder(Kernel):
    """Dirichlet(1 + o/bandwidth), whose mode is o (Aitchison and Lauder 1985)."""

    form = "aitchison-lauder"

    def log_matrix(self, points: Points, centres: Points) -> np.ndarray:
        return np.hstack([points.logs, points.present]) @ self.coefficients(centres).T

    def heights(self, points: Points, centres: Points) -> tuple[np.ndarray, np.ndarray]:
        # No kernel is much higher at a point than the one centred there, so that is the scale.
        features = np.hstack([points.logs, points.present])
        scales = np.vecdot(features, self.coefficients(points))
        features = np.column_stack([features, -scales])
        coefficients, step = _at_centres(self, centres), max(1, _TILE_ENTRIES // len(points))
        heights = np.empty((len(points), len(centres)), np.float32)
        for start in range(0, len(centres), step):
            tile = (features @ coefficients[start : start + step].T).astype(np.float32)
            # Below this floor, exp would slow down on subnormal numbers.
            np.exp(
                np.clip(tile, _LOWEST_LOG, np.inf, out=tile), out=heights[:, start : start + step]
            )
        return heights, scales

    def draw(self, centres: Points, rng: np.random.Generator) -> np.ndarray:
        gammas = rng.standard_gamma(1 + np.exp(centres.logs) / self.bandwidth)
        return np.exp(normalised(np.log(gammas), self.sizes))

    def coefficients(self, centres: Points) -> np.ndarray:
        powers = np.exp(centres.logs) / self.bandwidth
        starts = [span.start for span in spans(self.sizes)]
        constants = gammaln(np.add(self.sizes, 1 / self.bandwidth))
        return np.hstack([powers, constants - np.add.reduceat(gammaln(1 + powers), starts, axis=1)])


@lru_cache(maxsize=8)
def _at_centres(kernel: AitchisonLauder, centres: Points) -> np.ndarray:
    """The coefficients and a column of ones, kept from one strip of points to the next."""
    return np.column_stack([kernel.coefficients(centres), np.ones(len(centres))])


@dataclass(frozen=True, eq=False)
class MatrixKernel(Kernel):
    """Dirichlet(1, ..., 1), moved in isometric log-ratios to mean o and covariance H.

    H is `bandwidth` times `shape`, which is block diagonal, in the coordinates of `basis`.
    """

    form = "matrix"
    shape: np.ndarray

    def log_matrix(self, points: Points, centres: Points) -> np.ndarray:
        here, there = points.logs @ self._whitening, centres.logs @ self._whitening
        logs = np.tile(self._log_peaks(points)[:, None], len(centres))
        for block, (size, span) in enumerate(zip(self.sizes, spans(self.sizes), strict=True)):
            drops = np.log(size) - log_sum_ratios(here[:, span], there[:, span])
            logs += size * drops * points.present[:, block, None]
        return logs

    def heights(self, points: Points, centres: Points) -> tuple[np.ndarray, np.ndarray]:
        here, there = points.logs @ self._whitening, centres.logs @ self._whitening
        middle = there.mean(axis=0)
        here, there = here - middle, there - middle
        seen = np.repeat(points.present, self.sizes, axis=1)
        if max(np.abs(here * seen).max(), np.abs(there).max()) > _LARGEST_EXPONENT:
            return super().heights(points, centres)
        heights = np.empty((len(points), len(centres)), np.float32)
        rising, falling = np.exp(here * seen), np.exp(-there.T, order="C")
        _fill_heights(rising, falling, np.array(self.sizes), points.present.copy(), heights)
        return heights, self._log_peaks(points)

    def draw(self, centres: Points, rng: np.random.Generator) -> np.ndarray:
        flat = np.log(rng.standard_exponential(centres.logs.shape))
        axes = basis(self.sizes)
        steps = flat @ axes.T @ np.linalg.solve(axes @ self._whitening @ axes.T, axes)
        return np.exp(normalised(centres.logs + steps, self.sizes))

    @cached_property
    def _spectra(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each block, how far each principal axis of H is stretched, and those axes."""
        parts = (self.shape[s, s] for s in spans(tuple(size - 1 for size in self.sizes)))
        pairs = map(np.linalg.eigh, parts)
        return [(np.sqrt(_FLAT_VARIANCE / self.bandwidth / values), axes) for values, axes in pairs]

    @cached_property
    def _whitening(self) -> np.ndarray:
        """From log-shares to the centred log-shares of the flat Dirichlet."""
        matrix = np.zeros((sum(self.sizes),) * 2)
        for size, span, (stretch, axes) in zip(
            self.sizes, spans(self.sizes), self._spectra, strict=True
        ):
            directions = basis((size,)).T @ axes
            matrix[span, span] = directions * stretch @ directions.T
        return matrix

    def _log_peaks(self, points: Points) -> np.ndarray:
        volumes = [np.log(stretch).sum() for stretch, _ in self._spectra]
        peaks = volumes + gammaln(self.sizes) - self.sizes * np.log(self.sizes)
        return points.present @ peaks - points.logs.sum(axis=1)


@cache
def basis(sizes: tuple[int, ...]) -> np.ndarray:
    """Helmert contrasts, block by block: log-shares times the transpose are log-ratios."""
    return np.asarray(block_diag(*(helmert(size) for size in sizes)))


def scaled(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each row's exponentials over the largest, in single precision, and the log of that."""
    scales = logs.max(axis=1)
    return np.exp(logs - scales[:, None], dtype=np.float32), scales


def normalised(logs: np.ndarray, sizes: tuple[int, ...]) -> np.ndarray:
    """Logarithms shifted so that the shares of each block add up to 1."""
    return np.hstack([log_softmax(logs[:, span], axis=1) for span in spans(sizes)])


def log_sum_ratios(here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """log Σ exp(a − b) for every row a of `here` and b of `there`, by one matrix product."""
    tops, bottoms = here.max(axis=1, keepdims=True), there.min(axis=1, keepdims=True)
    sums = np.exp(here - tops) @ np.exp(bottoms - there).T
    logs = np.log(np.maximum(sums, 1e-290)) + tops - bottoms.T
    if sums.min() < 1e-290:
        rows, columns = np.nonzero(sums < 1e-290)
        logs[rows, columns] = logsumexp(here[rows] - there[columns], axis=1)
    return logs


@compiler(fastmath={"contract"})
def _fill_heights(
    rising: np.ndarray, falling: np.ndarray, sizes: np.ndarray, present: np.ndarray, out: np.ndarray
) -> None:
    """The product over blocks of (m / Σ rising·falling)^m, which needs no logarithm."""
    count = falling.shape[1]
    sums, ratios = np.empty(count), np.empty(count, np.float32)
    for point in range(len(rising)):
        row, start = out[point], 0
        for k in range(count):
            row[k] = 1
        for block in range(len(sizes)):
            size = sizes[block]
            if present[point, block]:
                for k in range(count):
                    sums[k] = 0
                for column in range(start, start + size):
                    factor, others = rising[point, column] / size, falling[column]
                    for k in range(count):
                        sums[k] += factor * others[k]
                for k in range(count):
                    ratios[k] = np.float32(1) / np.float32(sums[k])
                for _ in range(size):
                    for k in range(count):
                        row[k] *= ratios[k]
            start += size
