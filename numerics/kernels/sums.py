"""Weighted sums of kernels, a strip of the kernel matrix at a time."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import logsumexp

from ..threads import in_threads
from .forms import Kernel, scaled
from .points import Points

_STRIP_ENTRIES = 2**20
_FEWEST_STRIP_ROWS = 128
_STRIPS_FOR_THREADS = 8
# A smaller sum may have lost terms to single precision, and is done again in logarithms.
_SMALLEST_SUM = 1e-30

Strip = tuple[np.ndarray, np.ndarray]


@dataclass(frozen=True)
class Pairing:
    """Points and centres. Each point leaves out the centres that have its number in `ties`."""

    points: Points
    centres: Points
    left_out: tuple[np.ndarray, np.ndarray]

    @classmethod
    def of(
        cls, points: Points, centres: Points, ties: tuple[np.ndarray, np.ndarray] | None = None
    ) -> "Pairing":
        if ties is None:
            return cls(points, centres, (np.empty(0, int), np.empty(0, int)))
        order = np.argsort(ties[1])
        first, last = (np.searchsorted(ties[1][order], ties[0], side) for side in ("left", "right"))
        # A point that equals every centre has nothing else to go by.
        counts = np.where(last - first < len(centres), last - first, 0)
        owners = np.repeat(np.arange(len(points)), counts)
        steps = np.arange(len(owners)) - (np.cumsum(counts) - counts)[owners]
        return cls(points, centres, (owners, order[first[owners] + steps]))

    def within(self, start: int, stop: int) -> tuple[np.ndarray, np.ndarray]:
        """The pairs left out by the points from `start` to `stop`, as indices into their strip."""
        owners, others = self.left_out
        first, last = np.searchsorted(owners, [start, stop])
        return owners[first:last] - start, others[first:last]


class KernelSums:
    """The estimate at fixed points for any weights. A matrix that fits in `room` bytes is kept."""

    def __init__(self, kernel: Kernel, pairing: Pairing, *, room: int = 0) -> None:
        self._kernel, self._pairing = kernel, pairing
        self._step = max(_FEWEST_STRIP_ROWS, _STRIP_ENTRIES // len(pairing.centres))
        size = 4 * len(pairing.points) * len(pairing.centres)
        self.kept_bytes = size if size <= room else 0
        self._kept = self._over_strips(self._strip) if self.kept_bytes else None

    def log_density(self, weights: np.ndarray) -> np.ndarray:
        """At each point, for positive weights of the centres."""
        pairing, weights = self._pairing, weights / weights.sum()
        single = weights.astype(np.float32)

        def summed(start: int) -> Strip:
            heights, scales = self._kept[start // self._step] if self._kept else self._strip(start)
            return heights @ single, scales

        parts = self._over_strips(summed)
        sums, scales = (np.concatenate(part) for part in zip(*parts, strict=True))
        logs = np.log(np.maximum(sums, _SMALLEST_SUM), dtype=float) + scales
        lost = np.flatnonzero(~((sums > _SMALLEST_SUM) & np.isfinite(sums)))
        step = max(1, _STRIP_ENTRIES // len(weights))
        for start in range(0, len(lost), step):
            logs[lost[start : start + step]] = logsumexp(
                self._log_matrix(lost[start : start + step]) + np.log(weights), axis=1
            )
        owners, others = pairing.left_out
        remaining = 1 - np.bincount(owners, weights[others], len(logs))
        return logs - np.log(np.maximum(remaining, 1e-12))

    def _over_strips(self, job: Callable[[int], Strip]) -> list[Strip]:
        starts = range(0, len(self._pairing.points), self._step)
        return (
            in_threads(job, starts) if len(starts) >= _STRIPS_FOR_THREADS else [*map(job, starts)]
        )

    def _strip(self, start: int) -> Strip:
        pairing, stop = self._pairing, start + self._step
        points = pairing.points.take(slice(start, stop))
        heights, scales = self._kernel.heights(points, pairing.centres)
        heights[pairing.within(start, stop)] = 0
        # In many dimensions, even the nearest centre can be far below the kernel's peak.
        if len(faint := np.flatnonzero(heights.max(axis=1) < _SMALLEST_SUM**0.5)):
            heights[faint], scales[faint] = scaled(self._log_matrix(start + faint))
        return heights, scales

    def _log_matrix(self, positions: np.ndarray) -> np.ndarray:
        pairing = self._pairing
        logs = self._kernel.log_matrix(pairing.points.take(positions), pairing.centres)
        owners, others = pairing.within(positions[0], positions[-1] + 1)
        rows = np.searchsorted(positions, owners + positions[0])
        inside = positions[rows] == owners + positions[0]
        logs[rows[inside], others[inside]] = -np.inf
        return logs
