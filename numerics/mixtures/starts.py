"""Where runs begin: partitions of the rows, and rearrangements of a fit that has stalled.

Every choice goes through distances between rows, so the order of the bins plays no part.
"""

from functools import cached_property

import numpy as np
from scipy.cluster.vq import vq

from .em import estimate, responsibilities
from .family import Family, Mixture

_LLOYD_STEPS = 8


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
        return estimate(self._family, (labels == np.arange(classes)[:, None]).astype(float))

    def rearranged(self, mixture: Mixture) -> Mixture:
        """`mixture` with one class dissolved into the others and one split in two."""
        family, rng = self._family, self._rng
        weights = family.rows.weights
        # A class is cheap to lose if it is small or if others explain its rows as well.
        chances = responsibilities(family, mixture)
        loss = -np.log1p(-np.minimum(chances, 1 - 1e-3)) @ weights + family.rows.unit
        kept = np.arange(len(loss)) != rng.choice(len(loss), p=loss**-2 / np.sum(loss**-2))
        reduced = Mixture(mixture.proportions[kept], mixture.parameters[kept])
        chances = responsibilities(family, reduced)
        sizes = chances @ weights
        split = rng.choice(len(sizes), p=sizes / sizes.sum())
        members = chances[split] * weights
        points = self._log_ratios if rng.random() < 0.5 else self._roots
        if rng.random() < 0.75:
            side = self._partition(points, members, 2, careful=rng.random() < 0.5) == 1
        else:  # A core and its halo: classes may differ in concentration alone.
            distances = _squared_distances(points, members @ points / members.sum())
            side = distances < members @ distances / members.sum() * rng.uniform(0.4, 1.5)
        memberships = np.vstack([chances, chances[split] * side])
        memberships[split] *= ~side
        return estimate(family, memberships)

    def shaken(self, mixture: Mixture) -> Mixture:
        """`mixture` refitted to classes drawn from flattened responsibilities.

        With many bins responsibilities are all but 0 or 1, and EM alone never moves a row.
        """
        logs = np.log(responsibilities(self._family, mixture))
        margins = -np.sort(logs, axis=0)[-2]
        temperature = max(np.quantile(margins, self._rng.uniform(0.03, 0.4)), 1)
        labels = np.argmax(logs / temperature + self._rng.gumbel(size=logs.shape), axis=0)
        return estimate(self._family, (labels == np.arange(len(logs))[:, None]).astype(float))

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
            members = (vq(points, centres, False)[0] == np.arange(classes)[:, None]) * weights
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
