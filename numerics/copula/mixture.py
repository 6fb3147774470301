"""Mixtures of copula Dirichlet distributions."""

from collections.abc import Iterator
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from ..compositions.rows import Rows
from ..compositions.saved import saved_numbers
from ..mixtures.dirichlet import DependentMixture
from ..mixtures.family import Family, Mixture, Step
from ..mixtures.quasi_newton import quasi_newton
from .correlation import MOST_CORRELATIONS, CrossCorrelations
from .distribution import CopulaDirichlet
from .family import CopulaFamily
from .mcem import monte_carlo_em


def by_quadrature(family: CopulaFamily, start: Mixture, rng: np.random.Generator) -> Iterator[Step]:
    """Quasi-Newton steps. Where many zeros make their quadrature too rough, MCEM takes over."""
    for step in quasi_newton(family, start, rng):
        if step.remaining == np.inf:
            yield from monte_carlo_em(family, step.mixture, rng)
        else:
            yield step


class CopulaMixture(DependentMixture):
    """A mixture whose classes join Dirichlet blocks by a Gaussian copula (Emilion 2017, model 3).

    The settings are those of `MixtureEstimator`, with `algorithm` "quasi-newton" or "mcem".
    `shrinkage` is the number of imagined rows with independent blocks that each class gets;
    "auto" chooses it by marginal likelihood, and also whether the classes share one matrix.

    Attributes:
        weights_, alphas_, log_likelihood_, selection_: As in `DirichletMixture`.
        components_: Each class as a `CopulaDirichlet`.
        correlations_: Each class's whole matrix. Shares reveal little of some directions in it,
            so interpret `identified_correlations_` instead.
        identified_correlations_, correlation_standard_errors_: Class by bin by bin.
        shrinkage_: What each class got.
        tied_: Whether several classes share one matrix.

    >>> sigma = np.eye(4)
    >>> sigma[0, 2] = sigma[2, 0] = sigma[1, 3] = sigma[3, 1] = 0.8
    >>> X = CopulaDirichlet([[4, 4], [6, 6]], sigma).sample(2000, rng=0)
    >>> model = CopulaMixture(1, blocks=[2, 2]).fit(X)
    >>> model.identified_correlations_[0, :2, 2:].round(1)
    array([[ 0.4, -0.4],
           [-0.4,  0.4]])
    """

    title = "Copula mixture"
    algorithms = {"quasi-newton": by_quadrature, "mcem": monte_carlo_em}
    # A sweep costs a hundred times model 1's.
    _search_effort = {"search_rows": 1024, "screening": (1.0, 25), "finalists": 1, "most_effort": 2}

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        blocks: Any = None,
        algorithm: str | None = None,
        criterion: str = "bic",
        shrinkage: Any = "auto",
        counts: Any = "auto",
        detection_limit: Any = None,
        renormalise: bool = False,
        n_init: int = 2,
        tol: float = 0.05,
        max_iter: int = 10_000,
        random_state: Any = None,
    ) -> None:
        super().__init__(
            n_components,
            blocks=blocks,
            algorithm=algorithm,
            criterion=criterion,
            counts=counts,
            detection_limit=detection_limit,
            renormalise=renormalise,
            n_init=n_init,
            tol=tol,
            max_iter=max_iter,
            random_state=random_state,
        )
        self.shrinkage = shrinkage

    @property
    def correlations_(self) -> np.ndarray:
        return np.array([law.correlation for law in self.components_])

    @property
    def identified_correlations_(self) -> np.ndarray:
        return np.array([law.identified_correlation for law in self.components_])

    @property
    def tied_(self) -> bool:
        return self.n_components_ > 1 and not np.ptp(self.correlations_, axis=0).any()

    def correlation_table(self) -> pd.DataFrame:
        """The identified correlations and their standard errors, a row for each class and pair."""
        cross, columns = CrossCorrelations(self.layout_.sizes), np.array(self.layout_.columns)
        pairs = zip(self.identified_correlations_, self.correlation_standard_errors_, strict=True)
        table = partial(dict, bin=columns[cross.first], other_bin=columns[cross.second])
        parts = [
            {"class": member}
            | table(correlation=cross.entries(values), standard_error=cross.entries(errors))
            for member, (values, errors) in enumerate(pairs)
        ]
        return pd.concat(map(pd.DataFrame, parts), ignore_index=True)

    def describe_parameters(self) -> dict[str, Any]:
        return super().describe_parameters() | {
            "identified_correlations": self.identified_correlations_.tolist(),
            "correlation_standard_errors": self.correlation_standard_errors_.tolist(),
            "tied": self.tied_,
            "shrinkage": self.shrinkage_.tolist(),
        }

    def to_state(self) -> dict[str, Any]:
        state = super().to_state() | {"correlations": self.correlations_.tolist()}
        del state["identified_correlations"], state["tied"]
        return state

    def _family(self, rows: Rows) -> CopulaFamily:
        automatic = isinstance(self.shrinkage, str) and self.shrinkage == "auto"
        if not (
            automatic or (isinstance(self.shrinkage, Real) and 0 <= float(self.shrinkage) < np.inf)
        ):
            raise ValueError(f"shrinkage must be 'auto' or at least 0, got {self.shrinkage!r}")
        sizes = rows.layout.sizes
        if len(sizes) < 2:
            raise ValueError("the copula model joins two blocks or more, but there is only one")
        if (count := (sum(sizes) ** 2 - np.dot(sizes, sizes)) // 2) > MOST_CORRELATIONS:
            raise ValueError(
                f"these blocks have {count:,} pairs of bins, and the copula model takes at most "
                f"{MOST_CORRELATIONS:,}; merge some bins"
            )
        return CopulaFamily(rows, None if automatic else float(self.shrinkage))

    def _store(self, family: Family, parameters: np.ndarray) -> None:
        assert isinstance(family, CopulaFamily)
        cross = family.cross
        alphas, entries = np.exp(parameters[:, : cross.width]), parameters[:, cross.width :]
        self._store_alphas(alphas)
        self._build([cross.matrix(row) for row in entries])
        self.correlation_standard_errors_ = family.standard_errors(self._mixture())
        chosen = family.shrinkages(parameters, family.sizes(self._mixture()))
        self.shrinkage_ = np.resize([own.strength for own in chosen], len(parameters))

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        shape = (self.n_components_, self.n_features_in_, self.n_features_in_)
        self._build(list(saved_numbers(state, "correlations", shape, -1, 1)))
        errors = saved_numbers(state, "correlation_standard_errors", shape, 0)
        self.correlation_standard_errors_ = errors
        self.shrinkage_ = saved_numbers(state, "shrinkage", shape[:1], 0)

    def _build(self, correlations: list[Any]) -> None:
        limits = [block.detection_limit for block in self.layout_.blocks]
        self.components_ = [
            CopulaDirichlet(alphas, correlation, detection_limit=limits)
            for alphas, correlation in zip(self.alphas_, correlations, strict=True)
        ]

    def _parameters(self) -> np.ndarray:
        return np.array([law.parameters for law in self.components_])

    def _draw(self, member: int, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.components_[member].sample(size, rng)

    def _draw_given(
        self, member: int, rows: Rows, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self.components_[member].sample_given(rows, size, rng)
