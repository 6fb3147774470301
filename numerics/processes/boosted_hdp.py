"""The boosted hierarchical Dirichlet process prior: masses of sets, and partitions."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ..compilation import compiled
from ..sampling.dirichlet import Floats, draw_log_dirichlet
from ..sampling.streams import Seed, check_count, draw_rows
from .pitman_yor import (
    LARGEST_STRENGTH,
    SMALLEST_PARAMETER,
    PitmanYor,
    complete_partition,
    fill_log_masses,
)

Integers = NDArray[np.int64]


@dataclass(frozen=True, kw_only=True)
class BoostedHDP:
    """Groups F_i ~ DP(concentration, P), independent given P ~ PitmanYor(discount, strength).

    This is model (2) of Catalano, De Blasi, Lijoi and Prünster (JMLR 23, 2022), where the three
    parameters are theta, alpha* and theta*. Discount 0 is the hierarchical Dirichlet process.

    >>> prior = BoostedHDP(concentration=1.0, discount=0.5, strength=1.0)
    >>> prior.sample_masses([0.2, 0.3], groups=3, size=10, rng=0).shape
    (10, 3, 2)
    """

    concentration: float
    discount: float
    strength: float

    def __post_init__(self) -> None:
        if not SMALLEST_PARAMETER <= self.concentration <= LARGEST_STRENGTH:
            raise ValueError(
                f"concentration must be positive (from {SMALLEST_PARAMETER} to "
                f"{LARGEST_STRENGTH:g}), not {self.concentration}"
            )
        parent = self.parent
        object.__setattr__(self, "concentration", float(self.concentration))
        object.__setattr__(self, "discount", parent.discount)
        object.__setattr__(self, "strength", parent.strength)

    @property
    def parent(self) -> PitmanYor:
        """The law of the measure that the groups share."""
        return PitmanYor(discount=self.discount, strength=self.strength)

    def sample_masses(
        self, base_masses: ArrayLike, *, groups: int, size: int = 1, rng: Seed = None
    ) -> Floats:
        """Draw each group's masses of disjoint sets exactly, with shape (size, groups, sets).

        `base_masses` are the sets' masses under the base measure. They may total less than 1.
        """
        logs = self.sample_log_masses(base_masses, groups=groups, size=size, rng=rng)
        return np.exp(logs, out=logs)

    def sample_log_masses(
        self, base_masses: ArrayLike, *, groups: int, size: int = 1, rng: Seed = None
    ) -> Floats:
        """The logarithms of `sample_masses`; -inf only where even the logarithm overflows."""
        base, sets = complete_partition(base_masses)
        groups = check_count("groups", groups, minimum=1)
        arguments = self.concentration, self.discount, self.strength, base
        variates = (groups + 1) * base.size
        return draw_rows(
            _fill_groups, *arguments, size=size, shape=(groups, sets), variates=variates, rng=rng
        )

    def sample_partition(
        self, group_sizes: Sequence[int] | NDArray[np.integer], *, size: int = 1, rng: Seed = None
    ) -> Integers:
        """Draw cluster labels exactly, for a base measure without atoms.

        Each row holds the observations of the first group, then of the second, and so on.
        Clusters are shared by the groups and numbered from 0 in order of appearance.

        >>> prior = BoostedHDP(concentration=1.0, discount=0.5, strength=1.0)
        >>> labels = prior.sample_partition([5, 5], size=100_000, rng=0)
        >>> print(round((labels.max(axis=1) + 1).mean(), 1))
        3.2
        """
        if np.ndim(group_sizes) != 1:
            raise ValueError(f"group_sizes must be a list of integers, not {group_sizes!r}")
        counts = [check_count(f"group_sizes[{i}]", count) for i, count in enumerate(group_sizes)]
        total = sum(counts)
        arguments = self.concentration, self.discount, self.strength, np.array(counts, dtype=float)
        return draw_rows(
            _fill_labels,
            *arguments,
            size=size,
            shape=(total,),
            variates=total,
            rng=rng,
            dtype=np.int64,
        )


@compiled
def _fill_groups(
    rng: np.random.Generator,
    rows: Floats,
    concentration: float,
    discount: float,
    strength: float,
    base: Floats,
) -> None:
    parents = np.empty((len(rows), base.size))
    fill_log_masses(rng, parents, discount, strength, base)
    alpha, logs = np.empty(base.size), np.empty(base.size)
    for row in range(len(rows)):
        for i in range(base.size):
            alpha[i] = math.exp(math.log(concentration) + parents[row, i])
        for group in range(rows.shape[1]):
            draw_log_dirichlet(rng, alpha, logs)
            for i in range(rows.shape[2]):
                rows[row, group, i] = logs[i]


@compiled
def _fill_labels(
    rng: np.random.Generator,
    rows: Integers,
    concentration: float,
    discount: float,
    strength: float,
    group_sizes: Floats,
) -> None:
    """The Chinese restaurant franchise, at constant cost for each observation."""
    # A cluster of m tables draws a new one with weight m - discount. That is 1 - discount for
    # the cluster itself, and 1 for each of its tables but the first, which are listed here.
    repeats = np.empty(rows.shape[1], np.int64)
    for row in range(len(rows)):
        first = clusters = repeated = 0
        for group in range(group_sizes.size):
            count = int(group_sizes[group])
            for seated in range(count):
                position = rng.random() * (seated + concentration)
                if position < seated:
                    rows[row, first + seated] = rows[row, first + int(position)]
                    continue
                position = rng.random() * (clusters + repeated + strength)
                beyond = (position - repeated) / (1.0 - discount)
                if clusters == 0 or beyond >= clusters:
                    label = clusters
                    clusters += 1
                else:
                    label = repeats[int(position)] if position < repeated else int(beyond)
                    repeats[repeated] = label
                    repeated += 1
                rows[row, first + seated] = label
            first += count
