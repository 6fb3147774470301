"""How fast the posterior of a boosted HDP mixture closes in on the true densities."""

import math
from fractions import Fraction
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from ... import numerics
from .case import Bound, Case, Measure, Outcome, fitting

_MOST_ROWS, _MOST_DIMENSIONS = 10_000_000, 10
_FEWEST_SWEEPS, _MOST_SWEEPS = 2_000, 64_000
_DRAWS = 50
_SOLVER_SECONDS = 60
_LIGHTEST_SCALE = 1e-12
_SMOOTHNESS = (0.25, 8)


class Contraction(Case):
    """Each group's truth is a mixture of one kernel, moved to each of the `centres`.

    The kernel of a supersmooth truth is N(0, I). That of a beta-smooth one mixes N(0, s^2 I) over
    s = 1, 1/2, 1/4, ... with weights in proportion to s^(beta + d). Its term at scale s has height
    s^beta, which makes a cusp of order beta, and its tails are Gaussian.
    """

    smoothness: Any
    centres: list[list[Annotated[float, Field(ge=-1e6, le=1e6)]]] = Field(
        min_length=1, max_length=100
    )
    weights: list[list[Annotated[float, Field(ge=0)]]] = Field(min_length=1, max_length=100)
    growth: Annotated[float, Field(ge=1, le=4)] = 1.0
    s: Annotated[float, Field(ge=1)] = 2.0
    concentration: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    discount: Annotated[float, Field(ge=0, lt=1)] | None = None
    strength: Annotated[float, Field(ge=1e-6, le=1e6)] | None = None
    chains: Annotated[int, Field(ge=2, le=64)] = 2
    max_rhat: Annotated[float, Field(ge=1)] = 1.05
    min_ess: Annotated[float, Field(ge=0)] = 100.0
    effort: Annotated[float, Field(gt=0)] = 1.0

    title = "Posterior contraction"
    size_meaning = "rows in the smallest group"
    measures = (
        Measure("distance", "d_s", "Posterior mean of the product Hellinger distance", True),
        Measure("estimate", "d_s", "Product distance of the posterior mean densities", True),
        Measure("first_group", "d_H", "Posterior mean distance in the first group", True),
        Measure("atoms", "atoms", "Posterior mean number of occupied atoms"),
    )

    @field_validator("smoothness")
    @classmethod
    def _check_smoothness(cls, value: Any) -> str | float:
        low, high = _SMOOTHNESS
        if value == "supersmooth":
            return value
        if type(value) not in (int, float) or not low <= value <= high:
            raise ValueError(f'must be "supersmooth" or a number from {low} to {high}')
        return float(value)

    @field_validator("centres", mode="before")
    @classmethod
    def _points(cls, value: Any) -> Any:
        if not isinstance(value, list):
            return value
        return [centre if isinstance(centre, list) else [centre] for centre in value]

    @model_validator(mode="after")
    def _check_truth(self) -> Self:
        lengths = {len(centre) for centre in self.centres}
        if len(lengths) > 1 or not 1 <= self.dimension <= _MOST_DIMENSIONS:
            raise ValueError(f"centres must all have one length, from 1 to {_MOST_DIMENSIONS}")
        for group, row in enumerate(self.weights, start=1):
            if len(row) != len(self.centres) or abs(sum(row) - 1) > 1e-6:
                raise ValueError(
                    f"row {group} of weights needs {len(self.centres)} numbers that total 1, "
                    "one for each centre"
                )
        if self.growth > 1 and len(self.weights) == 1:
            raise ValueError("a growth above 1 needs a second group, that is a row of weights")
        return self

    @property
    def dimension(self) -> int:
        return len(self.centres[0])

    def group_sizes(self, size: int) -> list[int]:
        return [size] * (len(self.weights) - 1) + [round(size**self.growth)]

    def check_size(self, size: int) -> None:
        if size < 10:
            raise ValueError("a group needs at least 10 rows")
        if (rows := sum(self.group_sizes(size))) > _MOST_ROWS:
            raise ValueError(f"that makes {rows:,} rows, and the most is {_MOST_ROWS:,}")

    def truths(self) -> "list[numerics.GaussianMixtureDensity]":
        scales = shares = np.ones(1)
        if self.smoothness != "supersmooth":
            order = self.smoothness + self.dimension
            scales = 0.5 ** np.arange(math.ceil(-math.log2(_LIGHTEST_SCALE) / order) + 1)
            shares = scales**order / np.sum(scales**order)
        variances = np.tile(scales**2, len(self.centres))
        return [
            numerics.GaussianMixtureDensity(
                weights=np.outer(row, shares).ravel(),
                means=np.repeat(self.centres, len(scales), axis=0),
                covariances=variances[:, None, None] * np.eye(self.dimension),
            )
            for row in self.weights
        ]

    @fitting()
    def simulate(self, size: int, rng: np.random.Generator) -> Outcome:
        from ...numerics.distances.metrics import product_norm

        truths, sizes = self.truths(), self.group_sizes(size)
        X = np.vstack([truth.sample(rows, rng) for truth, rows in zip(truths, sizes, strict=True)])
        sweeps = self.effort * np.clip(1e8 / X.size, _FEWEST_SWEEPS, _MOST_SWEEPS)
        model = numerics.BoostedHDPMixture(
            concentration=self.concentration,
            discount=self.discount,
            strength=self.strength,
            resolution=0,
            n_chains=self.chains,
            max_rhat=self.max_rhat,
            min_ess=self.min_ess,
            max_sweeps=int(np.clip(sweeps, 20, 1e12)),
            random_state=rng,
        ).fit(X, groups=np.repeat(np.arange(len(sizes)), sizes))
        options = {"tolerance": 1e-4 if self.dimension == 1 else 0.02, "rng": rng}
        distances = [
            [
                numerics.hellinger(density, truth, **options).value
                for density in numerics.posterior_densities(model, group, size=_DRAWS, rng=rng)
            ]
            for group, truth in enumerate(truths)
        ]
        estimate = numerics.product_distance(model, dict(enumerate(truths)), s=self.s, **options)
        values = {
            "distance": np.mean([product_norm(draw, self.s) for draw in np.transpose(distances)]),
            "estimate": estimate.value,
            "first_group": np.mean(distances[0]),
            "atoms": model.trace_["n_clusters"].mean(),
        }
        return Outcome({name: float(value) for name, value in values.items()}, model.converged_)

    def bound(self) -> Bound | None:
        from ...theory.errors import ClaimError
        from ..rates.gaussian_mixtures import mixture_rate

        # Finitely many centres have no tail at all; a cusp's kernel has a Gaussian one.
        supersmooth = self.smoothness == "supersmooth"
        try:
            rate = mixture_rate(
                smoothness=self.smoothness if supersmooth else str(Fraction(str(self.smoothness))),
                dimension=self.dimension,
                tails="inf" if supersmooth else 2,
                largest_group=f"n^({Fraction(str(self.growth))})",
                budget=_SOLVER_SECONDS,
            )
        except ClaimError:
            return None  # The simulations stand without it, and the report says that it is missing.
        if rate.power is None or rate.log_power is None or not rate.is_proved:
            return None
        return Bound(float(rate.power), float(rate.log_power), str(rate.expression))
