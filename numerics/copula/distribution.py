"""The copula Dirichlet distribution."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy.special import softmax

from ..compositions.rows import Rows
from ..distributions.dirichlet import Dirichlet, simplex_rows
from .correlation import CrossCorrelations, check_correlation
from .factor import Copula, Posterior, group_rows, lowest_logs
from .family import CopulaFamily
from .rules import random_rule
from .splines import log_quantiles

_ALPHA_RANGE = (1e-9, 1e11)


class CopulaDirichlet:
    """Dirichlet blocks whose gammas are joined by a Gaussian copula (Emilion 2017, model 3).

    `correlation` is that of the gammas' normal scores, and is the identity within each block.
    Rows hold the blocks side by side. A block that is all NaN is marginalised out, and with a
    `detection_limit` (one, or one for each block) a zero stands for a share below it.

    >>> sigma = np.eye(4)
    >>> sigma[0, 2] = sigma[2, 0] = 0.7
    >>> law = CopulaDirichlet(alphas=[[2, 3], [4, 2]], correlation=sigma)
    >>> law.logpdf([[0.6, 0.4, 0.8, 0.2], [0.6, 0.4, 0.3, 0.7]]).round(2)
    array([ 1.06, -1.89])
    >>> fitted = CopulaDirichlet.fit(law.sample(20_000, rng=0), blocks=[2, 2])
    >>> np.abs(fitted.identified_correlation - law.identified_correlation).max() < 0.02
    np.True_
    """

    def __init__(self, alphas: Any, correlation: Any, *, detection_limit: Any = None) -> None:
        self.alphas = [Dirichlet(alpha).alpha for alpha in alphas]
        self.sizes = tuple(len(alpha) for alpha in self.alphas)
        if len(self.sizes) < 1:
            raise ValueError("alphas must list one vector for each block")
        self._alpha = np.concatenate(self.alphas)
        if not _ALPHA_RANGE[0] <= self._alpha.min() <= self._alpha.max() <= _ALPHA_RANGE[1]:
            raise ValueError("every alpha must be from {:g} to {:g}".format(*_ALPHA_RANGE))
        self.correlation = check_correlation(correlation, self.sizes)
        self.detection_limit = detection_limit
        self._cross = CrossCorrelations(self.sizes)

    def __repr__(self) -> str:
        alphas = [alpha.tolist() for alpha in self.alphas]
        return f"CopulaDirichlet({alphas}, {self.correlation.tolist()})"

    @property
    def identified_correlation(self) -> np.ndarray:
        """The part of the cross-block correlation that shares reveal; 0 within blocks."""
        projector = self._cross.projector(self._alpha)
        return projector @ (self.correlation - np.eye(len(projector))) @ projector

    @property
    def parameters(self) -> np.ndarray:
        """As `CopulaFamily` lays them out."""
        return np.append(np.log(self._alpha), self._cross.entries(self.correlation))

    def logpdf(self, X: Any, *, tol: float | None = None) -> np.ndarray:
        """The log-density of the first m − 1 shares of each block, for one vector or each row.

        Quadrature is refined until it settles within `tol`: by default 1e-4, or 1e-3 beyond
        three blocks, or 5e-3 for a row with zeros. A warning says if it does not (for zeros,
        if it is ten times off).
        """
        if np.ndim(X) == 1:
            return self.logpdf(np.asarray(X)[None], tol=tol)[0]
        if not (tol is None or (isinstance(tol, Real) and 0 < tol < 1)):
            raise ValueError(f"tol must be between 0 and 1, got {tol!r}")
        family = CopulaFamily(simplex_rows(X, self.sizes, self.detection_limit)).precise(tol)
        return np.hstack(list(family.log_densities(self.parameters[None])))[0]

    def simulate_logpdf(
        self, X: Any, draws: int = 10_000, rng: Any = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """The plain simulation estimate of slide III.8 for each row, and its standard error.

        The totals are drawn as if the blocks were independent. This cross-checks `logpdf`, but
        far in the tails few draws count and the standard error is too small.
        """
        if not isinstance(draws, Integral) or draws < 2:
            raise ValueError(f"draws must be a whole number of at least 2, got {draws!r}")
        rows = simplex_rows(
            np.atleast_2d(X) if np.ndim(X) == 1 else X, self.sizes, self.detection_limit
        )
        rng = np.random.default_rng(rng)
        margins = CopulaFamily(rows).margins.log_densities(np.log(self._alpha)[None])
        estimates, errors = np.hstack(list(margins))[0], np.zeros(len(rows))
        groups = group_rows(rows, slice(None))
        copula = self._copula(groups)
        for group in groups:
            posterior = Posterior(copula, group)
            for row, position in enumerate(group.positions):
                logs = posterior.log_ratios(row, rng.standard_normal((draws, group.axes)))
                ratios = np.exp(logs - logs.max())
                estimates[position] += logs.max() + np.log(ratios.mean())
                errors[position] = ratios.std(ddof=1) / ratios.mean() / np.sqrt(draws)
        return estimates, errors

    def sample(self, size: int = 1, rng: Any = None) -> np.ndarray:
        """`size` rows; `rng` is a seed or a NumPy generator."""
        normals = np.random.default_rng(rng).standard_normal((size, len(self._alpha)))
        return self._shares(normals @ np.linalg.cholesky(self.correlation).T)

    def sample_given(self, rows: Rows, size: int, rng: np.random.Generator) -> np.ndarray:
        """Rows by draws by bins, of the blocks that each row lacks given those that it has."""
        root = np.linalg.cholesky(self.correlation)
        scores = rng.standard_normal((len(rows), size, len(root))) @ root.T
        groups = group_rows(rows, slice(None), fewest_blocks=1)
        copula = self._copula(groups)
        for group in groups:
            posterior, bins = Posterior(copula, group), group.cohort.bins
            every = np.arange(len(group.positions))
            rule = random_rule(group.axes, len(every), size + size % 2, rng)
            picks = np.array(
                [rng.choice(len(p), size, p=p) for p in posterior.integrate(every, rule)]
            )
            known = posterior.scores(every, rule)[every[:, None], picks]
            # Matheron's rule turns a draw from the joint law into one from the conditional.
            own = scores[group.positions]
            own += (known - own[..., bins]) @ posterior.precision @ self.correlation[bins]
            scores[group.positions] = own
        return self._shares(scores.reshape(-1, len(root))).reshape(scores.shape)

    @staticmethod
    def fit(
        X: Any, sample_weight: Any = None, *, blocks: Any, **settings: Any
    ) -> "CopulaDirichlet":
        """The fit of a `CopulaMixture` with one class and these settings."""
        from .mixture import CopulaMixture

        mixture = CopulaMixture(1, blocks=blocks, **settings)
        return mixture.fit(X, sample_weight=sample_weight).components_[0]

    def _copula(self, groups: list[Any]) -> Copula:
        lowest = lowest_logs(groups, len(self._alpha))
        return Copula(self._alpha, self.correlation, self.sizes, lowest, bits=4)

    def _shares(self, scores: np.ndarray) -> np.ndarray:
        logs = np.split(log_quantiles(scores, self._alpha), np.cumsum(self.sizes)[:-1], axis=1)
        return np.hstack([softmax(block, axis=1) for block in logs])
