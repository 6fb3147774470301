"""Mixtures of shared-gamma Dirichlet distributions."""

from typing import Any

import numpy as np
import pandas as pd

from ..compositions.layout import Layout
from ..compositions.rows import Rows
from ..mixtures.dirichlet import DependentMixture
from ..mixtures.family import Family
from .distribution import SharedGammaDirichlet
from .family import SharedGammaFamily, learn_pattern, to_parameters
from .pattern import Pattern


class SharedGammaMixture(DependentMixture):
    """A mixture whose classes build their blocks from shared gammas (Emilion 2017, model 2).

    The settings are those of `MixtureEstimator`. All classes have one `pattern`, given as in
    `SharedGammaDirichlet` and without a cycle; `None` learns it.

    Attributes:
        weights_, alphas_, log_likelihood_, selection_: As in `DirichletMixture`.
        pattern_: The gamma of each bin, by block.
        components_: Each class as a `SharedGammaDirichlet`.

    >>> X = SharedGammaDirichlet([2, 3, 4, 1], [[0, 1], [2, 0, 3]]).sample(500, rng=0)
    >>> model = SharedGammaMixture(range(1, 3), blocks=[2, 3], random_state=0).fit(X)
    >>> model.n_components_, model.pattern_, model.shared_bins()
    (1, [[0, 1], [2, 0, 3]], [['0', '3']])
    """

    title = "Shared-gamma mixture"
    algorithms = {"quasi-newton": learn_pattern}
    _search_effort = {"screening": (0.5, 30), "most_effort": 2}

    def __init__(
        self,
        n_components: Any = "auto",
        *,
        blocks: Any = None,
        pattern: Any = None,
        algorithm: str | None = None,
        criterion: str = "bic",
        counts: Any = "auto",
        detection_limit: Any = None,
        renormalise: bool = False,
        n_init: int = 4,
        tol: float = 1e-4,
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
        self.pattern = pattern

    def shared_bins(self) -> list[list[str]]:
        """The columns of each gamma that more than one block has."""
        gammas, columns = np.concatenate(self.pattern_), np.array(self.layout_.columns)
        return [columns[gammas == g].tolist() for g in np.flatnonzero(np.bincount(gammas) > 1)]

    def describe_parameters(self) -> dict[str, Any]:
        return super().describe_parameters() | {"pattern": self.pattern_}

    def parameter_table(self) -> pd.DataFrame:
        gammas = np.tile(np.concatenate(self.pattern_), self.n_components_)
        return super().parameter_table().assign(gamma=gammas)

    def _family(self, rows: Rows) -> SharedGammaFamily:
        if len(rows.layout.blocks) < 2:
            raise ValueError("shared gammas join two blocks or more, but there is only one")
        pattern = None if self.pattern is None else _forest(self.pattern, rows.layout)
        return SharedGammaFamily(rows, pattern)

    def _store(self, family: Family, parameters: np.ndarray) -> None:
        assert isinstance(family, SharedGammaFamily)
        pattern, alphas = family.split(parameters)
        self._store_alphas(alphas[:, pattern.gammas])
        self._build(pattern)

    def _restore(self, state: dict[str, Any]) -> None:
        super()._restore(state)
        self._build(_forest(state["pattern"], self.layout_))

    def _build(self, pattern: Pattern) -> None:
        by_bin = np.array([np.concatenate(blocks) for blocks in self.alphas_])
        alphas = by_bin[:, np.unique(pattern.gammas, return_index=True)[1]]
        if np.any(alphas[:, pattern.gammas] != by_bin):
            raise ValueError("bins that share a gamma must have the same alpha")
        limits = [block.detection_limit for block in self.layout_.blocks]
        self.pattern_ = [list(block) for block in pattern.blocks]
        self.components_ = [
            SharedGammaDirichlet(alpha, self.pattern_, detection_limit=limits) for alpha in alphas
        ]

    def _parameters(self) -> np.ndarray:
        alphas = np.array([law.alpha for law in self.components_])
        return to_parameters(Pattern.checked(self.pattern_), alphas)

    def _draw(self, member: int, size: int, rng: np.random.Generator) -> np.ndarray:
        return self.components_[member].sample(size, rng)

    def _draw_given(
        self, member: int, rows: Rows, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        return self.components_[member].sample_given(rows, size, rng)


def _forest(pattern: Any, layout: Layout) -> Pattern:
    checked = Pattern.checked(pattern, layout.sizes)
    checked.trees([repr(block.name) for block in layout.blocks])
    return checked
