"""Mixtures in which, within a class, the blocks are independent Dirichlet vectors."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from ..compositions.layout import Layout
from ..compositions.rows import Rows
from ..compositions.saved import saved_numbers, saved_value
from ..distributions.dirichlet import Dirichlet
from ..distributions.features import BlockFeatures
from .driver import Search
from .em import accelerated_em
from .estimator import MixtureEstimator
from .family import Family, UpdatingFamily


class DirichletFamily(UpdatingFamily):
    """Parameters are log alpha, blocks side by side."""

    def __init__(self, rows: Rows) -> None:
        super().__init__(rows)
        self._blocks = [BlockFeatures(rows, block) for block in range(len(rows.layout.blocks))]
        self._spans = rows.layout.slices

    def log_densities(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        alphas = np.exp(parameters)
        terms = [
            (block, block.likelihood.coefficients(alphas[:, span]))
            for block, span in zip(self._blocks, self._spans, strict=True)
        ]
        for chunk in range(len(self.rows.chunks)):
            parts = (block.log_density(coefficients, chunk) for block, coefficients in terms)
            total = next(parts)
            for part in parts:
                total += part
            yield total

    def summarise(self, weights: np.ndarray, chunk: int) -> np.ndarray:
        return np.concatenate([block.summarise(weights, chunk) for block in self._blocks], axis=1)

    def update(self, parameters: np.ndarray | None, statistics: np.ndarray) -> np.ndarray:
        first = parameters is None
        alphas = np.tile(self._pooled, (len(statistics), 1)) if first else np.exp(parameters)
        start = 0
        for block, span in zip(self._blocks, self._spans, strict=True):
            model = block.likelihood
            sums = statistics[:, start : (start := start + model.width)]
            # A class that has seen too little of a block keeps its alpha, which cannot collapse.
            seen = model.observed(sums) > self.fewest_rows
            # For counts a Newton step costs as much as a sweep, so one is taken per sweep.
            steps = 30 if first else 1 if model.levels.size else 6
            alphas[seen, span] = model.improve(alphas[seen, span], sums[seen], steps)
        return np.log(alphas)

    def off_plateau(self, parameters: np.ndarray) -> np.ndarray:
        """Counts are all but multinomial once the sum of alpha is 1,000 times their total."""
        parameters = parameters.copy()
        for block, span in zip(self._blocks, self._spans, strict=True):
            if (levels := block.likelihood.levels).size:
                excess = np.exp(parameters[:, span]).sum(axis=1) / (1000 * levels.max())
                parameters[:, span] -= np.log(np.maximum(excess, 1))[:, None]
        return parameters

    def gradient(self, alphas: np.ndarray, weights: np.ndarray, chunk: int) -> np.ndarray:
        """Of each class's weighted log-likelihood in a chunk, in alpha."""
        parts = [
            list(map(block.likelihood.gradient, alphas[:, span], block.summarise(weights, chunk)))
            for block, span in zip(self._blocks, self._spans, strict=True)
        ]
        return np.hstack(parts)

    def concentrations(self, parameters: np.ndarray) -> np.ndarray:
        totals = np.add.reduceat(np.exp(parameters), [span.start for span in self._spans], axis=1)
        return np.where([block.counts for block in self.rows.layout.blocks], np.nan, totals)

    @cached_property
    def _pooled(self) -> np.ndarray:
        """The alpha of a single class."""
        return np.concatenate([block.likelihood.estimate(block.pooled()) for block in self._blocks])


def refuse_counts(layout: Layout) -> None:
    """For the models of dependence, which have no multinomial form."""
    for block in layout.blocks:
        if block.counts:
            raise ValueError(
                f"block {block.name!r} is read as multinomial counts, which only the Dirichlet "
                "mixture models; pass --counts none (counts=False) to read it as shares, "
                "though small counts then bias alpha and the dependence downwards"
            )


class ParametricMixture(MixtureEstimator):
    """A mixture in which each block of each class is Dirichlet, with its alpha in `alphas_`."""

    def _store_alphas(self, alphas: np.ndarray) -> None:
        self.alphas_ = [[row[span] for span in self.layout_.slices] for row in alphas]

    def describe_parameters(self) -> dict[str, Any]:
        return {"alphas": [[alpha.tolist() for alpha in blocks] for blocks in self.alphas_]}

    def _restore(self, state: dict[str, Any]) -> None:
        found = [[len(alpha) for alpha in row] for row in saved_value(state, "alphas", list)]
        if found != [list(self.layout_.sizes)] * self.n_components_:
            raise ValueError("the alphas do not match the weights and the blocks")
        joined = {"alphas": [[*chain(*row)] for row in state["alphas"]]}
        self._store_alphas(saved_numbers(joined, "alphas", (None, None), 1e-100, 1e100))

    def parameter_table(self) -> pd.DataFrame:
        records = [
            (member, weight, block.name, column, value, value / alpha.sum())
            for member, weight in enumerate(self.weights_)
            for block, alpha in zip(self.layout_.blocks, self.alphas_[member], strict=True)
            for column, value in zip(block.columns, alpha, strict=True)
        ]
        return pd.DataFrame(records, columns=["class", "weight", "block", "bin", "alpha", "mean"])


class DependentMixture(ParametricMixture):
    """A mixture that has model 1 as a special case, and also starts from that model's classes."""

    def _search(self, seed: int) -> Search:
        own = super()._search(seed)
        simpler = Search(DirichletFamily, accelerated_em, 10, 0.05, 1000, seed, finalists=1)
        return replace(own, simpler=replace(simpler, insists=own.insists))


class DirichletMixture(ParametricMixture):
    """A mixture of Dirichlet distributions, for one block or several (Emilion 2017, model 1).

    Rows may be proportions, percentages or counts. A zero is a share below a detection limit,
    and a block that is all NaN or all zero in a row is marginalised out. The settings are those
    of `MixtureEstimator`; `algorithm` is "em", "sem", "cem" or "dc" (dynamic clustering).

    Attributes:
        weights_: The class proportions, largest first.
        alphas_: `alphas_[k][j]` is the alpha of class k in block j.
        log_likelihood_: The weighted, unpenalised log-likelihood of the training rows.
        selection_: The log-likelihood and the criteria for each K tried; NaN if unsupported.
        layout_: The blocks, with how each was read.

    >>> X = np.vstack([Dirichlet([20, 5, 5]).sample(150, 0), Dirichlet([5, 5, 20]).sample(50, 1)])
    >>> model = DirichletMixture(random_state=0).fit(X)
    >>> model.n_components_, model.weights_.round(2)
    (2, array([0.75, 0.25]))
    >>> model.predict([[0.7, 0.2, 0.1], [0.0, 0.2, 0.8]])
    array([0, 1])
    """

    title = "Dirichlet mixture"

    def _family(self, rows: Rows) -> Family:
        return DirichletFamily(rows)

    def _store(self, family: Family, parameters: np.ndarray) -> None:
        self._store_alphas(np.exp(parameters))

    def _parameters(self) -> np.ndarray:
        return np.log([np.concatenate(blocks) for blocks in self.alphas_])

    def _draw(self, member: int, size: int, rng: np.random.Generator) -> np.ndarray:
        return np.hstack([Dirichlet(alpha).sample(size, rng) for alpha in self.alphas_[member]])
