"""Averages over the stored draws, for scaled rows and numbered groups."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from .densities import Mixtures
from .draws import Draw, evenly
from .state import Scales

_MEMBERSHIP_DRAWS = 100
_ROWS_AT_ONCE = 4096


@dataclass(frozen=True)
class Posterior:
    """Draws, the cluster of each of their atoms, and how the columns are recorded."""

    draws: list[Draw]
    owners: list[np.ndarray]
    scales: Scales

    @classmethod
    def checked(cls, draws: list[Draw], owners: np.ndarray, scales: Scales) -> "Posterior":
        """From a file's owners, which run on from draw to draw."""
        ends = np.cumsum([0, *(len(draw.atoms) for draw in draws)])
        if owners.shape != (ends[-1],) or not draws or np.diff(ends).min() < 1:
            raise ValueError("there must be draws, each with atoms, and an owner for each atom")
        if not 0 <= owners.min() <= owners.max() < len(owners):
            raise ValueError("the owners of the atoms must be clusters, numbered from 0")
        return cls(draws, np.split(owners, ends[1:-1]), scales)

    @property
    def clusters(self) -> int:
        return 1 + max(int(owner.max()) for owner in self.owners)

    @cached_property
    def _realised(self) -> list[Mixtures]:
        rng = np.random.default_rng(0)
        return [draw.realised(rng, self.scales) for draw in self.draws]

    @cached_property
    def _expected(self) -> list[Mixtures]:
        return [draw.expected(self.scales) for draw in self.draws]

    def log_density(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """The posterior predictive log-density of each row."""
        points, groups, places = _distinct(points, groups)
        total = np.full(len(points), -np.inf)
        for mixtures in self._expected:
            np.logaddexp(total, mixtures.log_density(points, groups), out=total)
        return total[places] - np.log(len(self.draws))

    def log_density_draws(
        self, points: np.ndarray, groups: np.ndarray
    ) -> Iterator[tuple[slice, np.ndarray]]:
        """For each run of rows, the log of each draw's random density, indexed by draw and row."""
        for first in range(0, len(points), _ROWS_AT_ONCE):
            part = slice(first, first + _ROWS_AT_ONCE)
            *distinct, places = _distinct(points[part], groups[part])
            yield (
                part,
                np.array([each.log_density(*distinct) for each in self._realised])[:, places],
            )

    def bands(self, points: np.ndarray, groups: np.ndarray, level: float) -> np.ndarray:
        """The mean of its group's density at each point, and the ends of a central interval."""
        tails = [(1 - level) / 2, (1 + level) / 2]
        parts = self.log_density_draws(points, groups)
        ends = np.hstack([np.quantile(np.exp(logs), tails, axis=0) for _, logs in parts])
        return np.column_stack([np.exp(self.log_density(points, groups)), *ends])

    def memberships(self, points: np.ndarray, groups: np.ndarray) -> np.ndarray:
        """Each row's chance of each cluster, averaged over draws."""
        points, groups, places = _distinct(points, groups)
        totals = np.zeros((len(points), self.clusters))
        for each, owner in evenly(
            [*zip(self._expected, self.owners, strict=True)], _MEMBERSHIP_DRAWS
        ):
            each.add_memberships(points, groups, owner, totals)
        return (totals / totals.sum(axis=1, keepdims=True))[places]

    def occupancy(self) -> np.ndarray:
        """By fitted group and cluster: the mean number of rows, and the chance of at least one."""
        totals, indicators = np.zeros(1), np.eye(self.clusters)
        for draw, owner in zip(self.draws, self.owners, strict=True):
            counts = draw.counts[:-1] @ indicators[owner]
            totals = totals + np.array([counts, counts > 0])
        return totals / len(self.draws)

    def centres(self) -> np.ndarray:
        """The mean atom of each cluster's rows, within the ends of a clipped column."""
        sizes = np.concatenate([draw.counts.sum(axis=0) for draw in self.draws])
        atoms, owners = np.vstack([draw.atoms for draw in self.draws]), np.concatenate(self.owners)
        totals = [np.bincount(owners, sizes * column) for column in atoms.T]
        centres = np.transpose(totals / np.maximum(np.bincount(owners, sizes), 1))
        return centres.clip(self.scales.least, self.scales.greatest)

    def sample(self, rng: np.random.Generator, group: int, size: int) -> np.ndarray:
        """Independent rows from a group's posterior predictive law."""
        picks, dimension = rng.integers(len(self.draws), size=size), self.draws[0].atoms.shape[1]
        points = rng.normal(size=(size, dimension))  # These stay where the atom is a new one.
        for pick, rows in pd.Series(picks).groupby(picks).indices.items():
            atoms, weights, covariances, _ = self._expected[pick]  # pyright: ignore
            labels = rng.choice(len(atoms) + 1, len(rows), p=weights[group])
            known = labels < len(atoms)
            points[rows[known]] = atoms[labels[known]]
            noise = rng.normal(size=(len(rows), dimension))
            points[rows] += noise @ np.linalg.cholesky(covariances[group]).T
        return points.clip(self.scales.least, self.scales.greatest)


def _distinct(points: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The distinct rows, with like groups and gaps together, and the place of each row in them."""
    gaps = np.isnan(points)
    keys = np.column_stack([np.where(gaps, 0, points), gaps, groups])
    order = np.lexsort(keys.T)
    new = np.append(True, np.diff(keys[order], axis=0).any(axis=1))
    places = np.empty(len(points), dtype=int)
    places[order] = np.cumsum(new) - 1
    return points[order[new]], groups[order[new]], places
