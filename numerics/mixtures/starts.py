"""Where runs begin: partitions of the rows.

Every choice goes through distances between rows, so the order of the bins plays no part.
"""

from functools import cached_property

import numpy as np
from scipy.cluster.vq import vq

from .em import estimate, indicators
from .family import Family, Mixture

_LLOYD_STEPS = _POWER_STEPS = 8


class Starts:
    """A source of starting mixtures for one family and its rows."""

    def __init__(self, family: Family, rng: np.random.Generator) -> None:
        self._family = family
        self._rng = rng

    def fresh(self, classes: int, attempt: int) -> Mixture:
        """By turns k-means on square roots, k-means on log-ratios, and cells around random rows."""
        weights = self._family.rows.weights
        if classes == 1:
            return estimate(self._family, np.ones((1, len(weights))))
        points = self._log_ratios if attempt % 2 else self._roots
        labels = self._partition(points, weights, classes, careful=attempt % 4 < 2)
        return estimate(self._family, indicators(labels, classes))

    def halve(self, weights: np.ndarray) -> np.ndarray:
        """Which rows lie on one side of a random cut through a class with these weights."""
        rng, weights = self._rng, weights + 1e-100
        points = self._log_ratios if rng.random() < 0.5 else self._roots
        kind = rng.random()
        if kind < 0.4:
            return self._partition(points, weights, 2, careful=rng.random() < 0.5) == 1
        if kind < 0.8:  # Across the longest axis, which k-means seldom finds among many bins.
            centred = points - weights @ points / weights.sum()
            along = centred @ centred[rng.choice(len(points), p=weights / weights.sum())]
            for _ in range(_POWER_STEPS):
                along = centred @ (weights * along @ centred)
                along /= max(np.abs(along).max(), 1e-300)
            return along > 0
        # A core and its halo: classes may differ in concentration alone.
        distances = _squared_distances(points, weights @ points / weights.sum())
        return distances < weights @ distances / weights.sum() * rng.uniform(0.4, 1.5)

    def _partition(
        self, points: np.ndarray, weights: np.ndarray, classes: int, *, careful: bool
    ) -> np.ndarray:
        """Weighted k-means from greedy k-means++ seeds or, if not `careful`, random cells."""
        nearest, centres = np.ones(len(points)), []
        for position in range(classes):
            odds = np.cumsum(weights * nearest if careful else weights)
            draws = self._rng.random(3 if careful and position else 1) * odds[-1]
            candidates = points[np.searchsorted(odds, draws)]
            gaps = np.array([_squared_distances(points, centre) for centre in candidates])
            gaps = np.minimum(gaps, nearest) if position else gaps
            best = np.argmin(gaps @ weights)
            nearest = gaps[best]
            centres.append(candidates[best])
        centres = np.array(centres)
        for _ in range(_LLOYD_STEPS if careful else 1):
            members = indicators(vq(points, centres, False)[0], classes) * weights
            sizes = members.sum(axis=1, keepdims=True)
            np.divide(members @ points, sizes, out=centres, where=sizes > 0)
        return vq(points, centres, False)[0]

    @cached_property
    def _roots(self) -> np.ndarray:
        rows = self._family.rows
        blocks = range(len(rows.layout.blocks))
        return np.hstack([self._standardised(np.sqrt(rows.shares(b)), b) for b in blocks])

    @cached_property
    def _log_ratios(self) -> np.ndarray:
        rows = self._family.rows
        logs = [np.log(rows.filled_shares(block)) for block in range(len(rows.layout.blocks))]
        centred = (part - part.mean(axis=1, keepdims=True) for part in logs)
        return np.hstack([self._standardised(part, block) for block, part in enumerate(centred)])

    def _standardised(self, points: np.ndarray, block: int) -> np.ndarray:
        """Centred, with missing rows at the centre and a mean variance of one per bin."""
        rows = self._family.rows
        present = rows.present(block)
        weights = rows.weights * present
        total = max(weights.sum(), 1e-300)
        points = (points - weights @ points / total) * present[:, None]
        return points / max(np.sqrt(np.mean(weights @ points**2) / total), 1e-300)


def _squared_distances(points: np.ndarray, centre: np.ndarray) -> np.ndarray:
    gaps = points - centre
    return np.einsum("ij,ij->i", gaps, gaps)
