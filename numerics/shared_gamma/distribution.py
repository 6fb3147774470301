"""The shared-gamma Dirichlet distribution."""

from typing import Any

import numpy as np
from scipy.special import gammainc, gammaincinv, softmax

from ..compositions.rows import Rows
from ..distributions.dirichlet import simplex_rows
from ..sampling.dirichlet import check_alpha, sample_log_dirichlet
from .likelihood import ForestLikelihood, Islands
from .pattern import Pattern


class SharedGammaDirichlet:
    """Dirichlet blocks made from one pool of independent gammas (Emilion 2017, model 2).

    `pattern[j][l]` is the gamma of bin l in block j, and `alpha` has one shape for each gamma.
    Any pattern can be sampled, but one with a cycle has no density. Missing blocks and zeros
    are treated as in `CopulaDirichlet`.

    >>> law = SharedGammaDirichlet(alpha=[2, 3, 4], pattern=[[0, 1], [1, 2]])
    >>> round(float(law.logpdf([0.3, 0.7, 0.6, 0.4])), 6)
    1.133999
    >>> fitted = SharedGammaDirichlet.fit(law.sample(50_000, rng=0), blocks=[2, 2])
    >>> fitted.pattern, fitted.alpha.round(1)
    ([[0, 1], [1, 2]], array([2., 3., 4.]))
    """

    def __init__(self, alpha: Any, pattern: Any, *, detection_limit: Any = None) -> None:
        self._pattern = Pattern.checked(pattern)
        self.pattern = [list(block) for block in self._pattern.blocks]
        self.alpha = check_alpha(alpha)
        if len(self.alpha) != self._pattern.count:
            raise ValueError(
                f"the pattern has {self._pattern.count} gammas, but alpha has {len(self.alpha)}"
            )
        self.detection_limit = detection_limit

    def __repr__(self) -> str:
        return f"SharedGammaDirichlet({self.alpha.tolist()}, {self.pattern})"

    @property
    def alphas(self) -> list[np.ndarray]:
        """The alpha of each block's Dirichlet margin."""
        return [self.alpha[block] for block in self.pattern]

    def logpdf(self, X: Any) -> np.ndarray:
        """The log-density of the first m − 1 shares of each block, for one vector or each row."""
        if np.ndim(X) == 1:
            return self.logpdf(np.asarray(X)[None])[0]
        self._pattern.trees()
        rows = simplex_rows(X, self._pattern.sizes, self.detection_limit)
        parts = (ForestLikelihood(self._pattern, rows, chunk) for chunk in rows.chunks)
        return np.hstack([part.log_densities(self.alpha[None])[0] for part in parts])

    def sample(self, size: int = 1, rng: Any = None) -> np.ndarray:
        """`size` rows; `rng` is a seed or a NumPy generator."""
        return self._shares(sample_log_dirichlet(self.alpha, size, np.random.default_rng(rng)))

    def sample_given(self, rows: Rows, size: int, rng: np.random.Generator) -> np.ndarray:
        """Rows by draws by bins, of the blocks that each row lacks given those that it has."""
        islands, count = Islands(self._pattern, rows, slice(None)), len(rows)
        logs = sample_log_dirichlet(self.alpha, count * size, rng).reshape(count, size, -1)
        logs += np.log(rng.gamma(self.alpha.sum(), size=(count, size, 1)) + 1e-300)
        ceilings = np.full(logs.shape, np.inf)
        for island in range(len(self.pattern)):
            members = (islands.of_gamma == island)[:, None]
            inside = islands.zeros & (islands.of_block == island)[..., None]
            # An island's total is independent of its shares, so the one just drawn will do.
            counted = members | (inside.any(axis=1) & (islands.of_gamma < 0))[:, None]
            total = np.logaddexp.reduce(np.where(counted, logs, -np.inf), axis=2, keepdims=True)
            logs = np.where(members, islands.log_shares[:, None] + total, logs)
            limit = np.where(inside, islands.log_limits[..., None], np.inf).min(axis=1)[:, None]
            ceilings = np.minimum(ceilings, limit + np.nan_to_num(total, neginf=0))
        hidden = np.isfinite(ceilings) & (islands.of_gamma < 0)[:, None]
        shapes = np.broadcast_to(self.alpha, logs.shape)[hidden]
        levels = gammainc(shapes, np.exp(ceilings[hidden])) * rng.random(len(shapes))
        logs[hidden] = np.log(gammaincinv(shapes, levels) + 1e-300)
        return self._shares(logs)

    @staticmethod
    def fit(
        X: Any, sample_weight: Any = None, *, blocks: Any = None, **settings: Any
    ) -> "SharedGammaDirichlet":
        """The fit of a `SharedGammaMixture` with one class and these settings."""
        from .mixture import SharedGammaMixture

        mixture = SharedGammaMixture(1, blocks=blocks, **settings)
        return mixture.fit(X, sample_weight=sample_weight).components_[0]

    def _shares(self, logs: np.ndarray) -> np.ndarray:
        return np.concatenate([softmax(logs[..., own], axis=-1) for own in self.pattern], axis=-1)
