"""Stochastic EM on a mixture of Dirichlet processes, seen through ever finer partitions.

Slide II.6 of Emilion, "Estimating a Mixture of Dependent Dirichlet Distributions" (SDA 2017),
cites its consistency as the number of bins grows.
"""

from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, model_validator
from scipy.optimize import linear_sum_assignment
from scipy.special import betainc, gammaln  # pyright: ignore[reportAttributeAccessIssue]

from ... import numerics
from .case import Case, Measure, Outcome, Table, fitting

_MOST_CELLS = 20_000_000
_SMALLEST_SHARE = 1e-300


class Process(Table):
    """A Dirichlet process on [0, 1] whose base measure is a beta law."""

    weight: Annotated[float, Field(gt=0, le=1)]
    concentration: Annotated[float, Field(ge=0.1, le=1e6)]
    base: list[Annotated[float, Field(ge=0.01, le=100)]] = Field(min_length=2, max_length=2)

    def alpha(self, bins: int) -> np.ndarray:
        """The parameters of its masses of equal bins, each from the nearer tail."""
        (a, b), edges = self.base, np.linspace(0, 1, bins + 1)
        below, above = betainc(a, b, edges), betainc(b, a, 1 - edges)
        masses = np.where(below[1:] < 0.5, np.diff(below), -np.diff(above))
        return self.concentration * np.maximum(masses, 1e-100)


class Refinement(Case):
    """Each row is a draw from one of the `classes`, recorded as a histogram."""

    rows: Annotated[int, Field(ge=10)]
    classes: list[Process] = Field(min_length=2, max_length=20)
    algorithm: Literal["sem", "em", "cem", "dc"] = "sem"

    title = "Refining the partition"
    size_name = "bins"
    size_meaning = "equal bins in the partition"
    measures = (
        Measure("misclassified", "misclassified", "Share of rows put in the wrong class"),
        Measure("oracle", "misclassified", "Share of rows that the true parameters misclassify"),
        Measure("weights", "gap", "Largest gap between fitted and drawn class shares"),
        Measure("base", "distance", "Largest Kolmogorov distance of a class's base measure"),
        Measure("concentration", "relative error", "Largest relative error of a concentration"),
    )

    @model_validator(mode="after")
    def _check_weights(self) -> Self:
        if abs((total := sum(each.weight for each in self.classes)) - 1) > 1e-6:
            raise ValueError(f"the weights of the classes must total 1, not {total:g}")
        return self

    def check_size(self, size: int) -> None:
        if not 2 <= size <= _MOST_CELLS // self.rows:
            raise ValueError(f"there must be 2 bins or more, and {_MOST_CELLS:,} cells at most")

    @fitting()
    def simulate(self, size: int, rng: np.random.Generator) -> Outcome:
        from ...numerics.sampling.dirichlet import sample_log_dirichlet

        weights = np.array([each.weight for each in self.classes])
        alphas, count = np.array([each.alpha(size) for each in self.classes]), len(weights)
        members = rng.multinomial(self.rows, weights / weights.sum())
        labels = np.repeat(np.arange(count), members)
        logs = np.vstack(
            [sample_log_dirichlet(*each, rng) for each in zip(alphas, members, strict=True)]
        )
        normalisers = gammaln(alphas.sum(axis=1)) - gammaln(alphas).sum(axis=1)
        oracle = np.argmax(logs @ alphas.T + normalisers + np.log(weights), axis=1)
        X = np.where(logs < np.log(_SMALLEST_SHARE), 0.0, np.exp(logs))
        model = numerics.DirichletMixture(
            count, algorithm=self.algorithm, counts=False, random_state=rng
        ).fit(X)
        agreement = np.eye(count)[labels].T @ np.eye(count)[model.predict(X)]
        true, fitted = linear_sum_assignment(agreement, maximize=True)
        estimates = np.array([model.alphas_[member][0] for member in fitted])
        totals, true_totals = estimates.sum(axis=1), alphas.sum(axis=1)
        gaps = estimates / totals[:, None] - alphas / true_totals[:, None]
        values = {
            "misclassified": 1 - agreement[true, fitted].sum() / self.rows,
            "oracle": np.mean(oracle != labels),
            "weights": np.abs(model.weights_[fitted] - members / self.rows).max(),
            "base": np.abs(gaps.cumsum(axis=1)).max(),
            "concentration": np.abs(totals / true_totals - 1).max(),
        }
        return Outcome({name: float(value) for name, value in values.items()}, model.converged_)
