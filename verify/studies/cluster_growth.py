"""How the number of clusters grows under a DP, an HDP and a boosted HDP prior."""

from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.special import digamma  # pyright: ignore[reportAttributeAccessIssue]

from ... import numerics
from ...theory.clusters import MOST_TABLES, mean_clusters
from .case import Case, Measure, Outcome, Table

_MOST_DRAWS = 20_000_000
# A parent this strong gives two tables the same dish with a chance of 1e-15.
_NO_PARENT = {"discount": 0.0, "strength": 1e15}


class Parent(Table):
    discount: Annotated[float, Field(ge=0, lt=1)] = 0.0
    strength: Annotated[float, Field(ge=1e-6, le=1e6)]


class ClusterGrowth(Case):
    """Groups of n draws from Dirichlet processes, which are independent if there is no parent."""

    concentration: Annotated[float, Field(ge=1e-6, le=1e4)]
    groups: Annotated[int, Field(ge=1, le=1000)] = 1
    parent: Parent | None = None

    title = "Cluster growth"
    size_meaning = "draws in each group"
    measures = (Measure("clusters", "clusters", "Number of clusters in all groups"),)

    def check_size(self, size: int) -> None:
        if (draws := size * self.groups) > _MOST_DRAWS:
            raise ValueError(f"that makes {draws:,} draws, and the most is {_MOST_DRAWS:,}")

    def simulate(self, size: int, rng: np.random.Generator) -> Outcome:
        parent = _NO_PARENT if self.parent is None else self.parent.model_dump()
        prior = numerics.BoostedHDP(concentration=self.concentration, **parent)
        labels = prior.sample_partition([size] * self.groups, rng=rng)
        return Outcome({"clusters": float(labels.max() + 1)})

    def exact_means(self, size: int) -> dict[str, float]:
        theta = self.concentration
        tables = self.groups * theta * float(digamma(theta + size) - digamma(theta))
        if self.parent is None:
            return {"clusters": tables}
        if tables > MOST_TABLES / 2:
            return {}
        parent, sizes = self.parent.model_dump(), [size] * self.groups
        return {"clusters": mean_clusters(concentration=theta, sizes=sizes, **parent)}
