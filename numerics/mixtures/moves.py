"""Ways out of a local optimum: each turns a mixture into the start of another run."""

import numpy as np
from scipy.special import xlogy

from .em import estimate, indicators, responsibilities, share_out
from .family import Family, Mixture
from .starts import Starts

_TRANSFERS_TRIED = 64


class Moves:
    """Moves for `family`. The `judge`, on the same rows, scores many candidate classes cheaply."""

    def __init__(self, family: Family, judge: Family, rng: np.random.Generator) -> None:
        self._family, self._judge, self._rng = family, judge, rng
        self._weights = family.rows.weights
        self.starts = Starts(family, rng)

    def rearranged(self, mixture: Mixture) -> Mixture:
        """One class is dissolved into the others and one split in two, both chosen at random."""
        family, rng, weights = self._family, self._rng, self._weights
        # A class is cheap to lose if it is small or if others explain its rows as well.
        chances = responsibilities(family, mixture)
        loss = -np.log1p(-np.minimum(chances, 1 - 1e-3)) @ weights + family.rows.unit
        kept = np.arange(len(loss)) != rng.choice(len(loss), p=loss**-2 / np.sum(loss**-2))
        reduced = Mixture(mixture.proportions[kept], mixture.parameters[kept])
        return self.grown(reduced, len(loss))

    def grown(self, mixture: Mixture, classes: int) -> Mixture:
        """Classes are split, the larger more often, until there are this many."""
        chances = responsibilities(self._family, mixture)
        while len(chances) < classes:
            sizes = chances @ self._weights
            split = self._rng.choice(len(sizes), p=sizes / sizes.sum())
            side = self.starts.halve(chances[split] * self._weights)
            chances = np.vstack([chances, chances[split] * side])
            chances[split] *= ~side
        return estimate(self._family, chances)

    def recut(self, mixture: Mixture) -> Mixture:
        """A class and its nearest neighbour are merged, and cut in two another way."""
        chances, nearest = self._neighbours(mixture)
        one = self._rng.integers(len(chances))
        both = chances[one] + chances[nearest[one]]
        side = self.starts.halve(both * self._weights)
        chances[one], chances[nearest[one]] = both * side, both * ~side
        return estimate(self._family, chances)

    def exchanged(self, mixture: Mixture) -> Mixture:
        """The best merger of two neighbouring classes together with the split of a third."""
        every = np.arange(len(mixture.proportions))
        if len(every) < 3:
            return self.rearranged(mixture)
        chances, nearest = self._neighbours(mixture)
        sides = np.array([self.starts.halve(own * self._weights) for own in chances])
        candidates = (chances, chances + chances[nearest], chances * sides, chances * ~sides)
        whole, joined, first, second = map(self._worth, candidates)
        gains = (joined - whole - whole[nearest])[:, None] + (first + second - whole)
        gains[every, every] = gains[every, nearest] = -np.inf
        merged, split = np.unravel_index(gains.argmax(), gains.shape)
        # Sorted, since rounding decides which of two mutual neighbours names their merger.
        kept, freed = sorted([merged, nearest[merged]])
        chances[kept] += chances[freed]
        chances[freed] = chances[split] * sides[split]
        chances[split] *= ~sides[split]
        return estimate(self._family, chances)

    def crossed(self, mixture: Mixture, other: Mixture) -> Mixture:
        """The classes of two mixtures together, less the half whose rows lose least by moving."""
        logs = _log_densities(self._family, np.vstack([mixture.parameters, other.parameters]))
        rows = np.arange(logs.shape[1])
        while len(logs) > len(mixture.proportions):
            own, rival = np.argpartition(-logs, 1, axis=0)[:2]
            margins = self._weights * (logs[own, rows] - logs[rival, rows])
            losses = np.bincount(own, margins, len(logs)) + 1e-3 * self._family.rows.unit
            logs = np.delete(logs, np.argmin(losses * self._rng.uniform(0.5, 1, len(logs))), axis=0)
        return estimate(self._family, share_out(logs, np.ones(len(rows)))[0])

    def shaken(self, mixture: Mixture) -> Mixture:
        """Classes drawn from flattened responsibilities."""
        logs = np.log(responsibilities(self._family, mixture))
        margins = -np.sort(logs, axis=0)[-2]
        temperature = max(np.quantile(margins, self._rng.uniform(0.03, 0.4)), 1)
        labels = np.argmax(logs / temperature + self._rng.gumbel(size=logs.shape), axis=0)
        return estimate(self._family, indicators(labels, len(logs)))

    def transferred(self, mixture: Mixture) -> Mixture | None:
        """Rows move to their second class where that gains once both are refitted; `None` if none.

        A small class with many bins fits each of its rows so well that EM never moves one.
        """
        classes = len(mixture.proportions)
        logs = _log_densities(self._family, mixture.parameters)
        logs += np.log(mixture.proportions)[:, None]
        own, rival = np.argsort(-logs, axis=0)[:2]
        every = np.arange(len(own))
        rows = np.argsort(logs[own, every] - logs[rival, every])[:_TRANSFERS_TRIED]
        members, alone = indicators(own, classes), rows[:, None] == every
        sources, targets = own[rows], rival[rows]
        before = self._worth(members)
        gains = self._worth(members[sources] - alone) - before[sources]
        gains += self._worth(members[targets] + alone) - before[targets]
        # Gains add up only while no class that lost a row takes part in another transfer.
        losers, takers = set(), set()
        for best in np.argsort(-gains)[: np.sum(gains > 0)]:
            if sources[best] not in losers | takers and targets[best] not in losers:
                losers.add(sources[best])
                takers.add(targets[best])
                own[rows[best]] = targets[best]
        return estimate(self._family, indicators(own, classes)) if losers else None

    def _neighbours(self, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
        """The responsibilities, and for each class the one that it would lose least by joining."""
        logs = _log_densities(self._family, mixture.parameters)
        chances = share_out(logs + np.log(mixture.proportions)[:, None], np.ones(logs.shape[1]))[0]
        fits = (chances * self._weights) @ logs.T
        losses = fits.diagonal()[:, None] - fits + np.diag(np.full(len(fits), np.inf))
        return chances, np.minimum(losses, losses.T).argmin(axis=1)

    def _worth(self, memberships: np.ndarray) -> np.ndarray:
        """Each candidate class's term of the classification likelihood; dire if it is too small."""
        weights = memberships * self._weights
        sizes = weights.sum(axis=1)
        logs = _log_densities(self._judge, self._judge.first_estimate(weights))
        worth = np.vecdot(weights, logs) + xlogy(sizes, sizes)
        return np.where(sizes >= self._judge.fewest_rows, worth, -1e6 * self._weights.sum())


def _log_densities(family: Family, parameters: np.ndarray) -> np.ndarray:
    return np.hstack(list(family.log_densities(parameters)))
