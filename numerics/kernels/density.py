"""Kernel density estimation for probability vectors."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, DensityMixin
from sklearn.utils.validation import check_is_fitted

from ..compositions.cells import as_frame, row_weights
from ..compositions.layout import learn_layout
from ..compositions.rows import Rows
from ..mixtures.estimator import one_thread
from ..sampling.streams import check_count
from .factor import Factor
from .smoothing import Smoothing

_PROBES = 2000
_JOINT_PROBES = 300


class DirichletKernelDensity(DensityMixin, BaseEstimator):
    """A weighted mean of Dirichlet kernels, one centred on each row (Emilion 2017, part IV).

    Args:
        bandwidth: "cv" chooses it by leave-one-out likelihood. A number is b of the
            Aitchison–Lauder kernel, or h if `kernel` or `method` names another. A matrix is H.
        kernel: "aitchison-lauder" is Dirichlet(1 + row/b). "matrix" is a flat Dirichlet with
            covariance H in Helmert log-ratios, by default h times that of the rows. "auto"
            lets cross-validation choose.
        method: With several blocks, the kernel is 1, a product over them; 2, a
            `CopulaDirichlet`; or 3, a `SharedGammaDirichlet`, with its covariance times h.
        base: That distribution for methods 2 and 3; by default it is fitted to the rows.
        blocks, detection_limit, renormalise: As in `DirichletMixture`.

    Attributes:
        kernel_, bandwidth_: The form and the bandwidth in use.
        cv_scores_: The leave-one-out log-likelihood per row of each form tried.
        base_: The base distribution, or `None` for method 1.

    >>> from stickbreak.numerics import Dirichlet
    >>> law = Dirichlet([0.3, 0.5, 2])
    >>> density = DirichletKernelDensity().fit(law.sample(1000, rng=0))
    >>> new = law.sample(1000, rng=1)
    >>> density.kernel_, bool(law.logpdf(new).mean() - density.score(new) < 0.1)
    ('matrix', True)
    >>> density.sample(5, random_state=0).shape
    (5, 3)
    """

    def __init__(
        self,
        bandwidth: Any = "cv",
        *,
        kernel: str = "auto",
        blocks: Any = None,
        method: int = 1,
        base: Any = None,
        detection_limit: Any = None,
        renormalise: bool = False,
    ) -> None:
        self.bandwidth = bandwidth
        self.kernel = kernel
        self.blocks = blocks
        self.method = method
        self.base = base
        self.detection_limit = detection_limit
        self.renormalise = renormalise

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Centre a kernel on each row. A weight counts as that many copies."""
        weights = row_weights(sample_weight, as_frame(X).index)
        layout, cells = learn_layout(
            X,
            blocks=self.blocks,
            detection_limit=self.detection_limit,
            renormalise=self.renormalise,
            sample_weight=weights,
        )
        settings = (self.method, self.kernel, self.bandwidth, self.base)
        smoothing = Smoothing.checked(layout.sizes, *settings)
        rows = Rows.of(layout, cells.values, weights).merged().detached()
        factor = Factor(rows, range(len(layout.blocks)))
        factor.require_support(smoothing)
        with one_thread():
            smoothing = smoothing.with_base(rows)
            probes = _PROBES if self.method == 1 else _JOINT_PROBES
            self._kernel, self.cv_scores_ = factor.choose(smoothing, rows.weights, probes)
        self._factor, self.layout_, self.base_ = factor, layout, smoothing.base
        self.kernel_, self.bandwidth_ = self._kernel.form, self._kernel.bandwidth
        self.n_features_in_ = len(layout.columns)
        return self

    def score_samples(self, X: Any) -> np.ndarray:
        """The log-density of the first m − 1 shares of each block that a row has."""
        check_is_fitted(self)
        rows = Rows.of(self.layout_, self.layout_.read(X, renormalise=self.renormalise).values)
        with one_thread():
            return self._factor.log_density(self._kernel, self._factor.rows.weights, rows)

    def score(self, X: Any, y: Any = None, sample_weight: Any = None) -> float:  # pyright: ignore[reportIncompatibleMethodOverride]
        """The mean log-density of the rows."""
        weights = row_weights(sample_weight, as_frame(X).index)
        return float(np.average(self.score_samples(X), weights=weights))

    def sample(self, n_samples: int = 1, random_state: Any = None) -> np.ndarray:
        """Rows of shares, blocks side by side."""
        check_is_fitted(self)
        size, rng = check_count("n_samples", n_samples, 1), np.random.default_rng(random_state)
        return self._factor.draw(self._kernel, self._factor.rows.weights, size, rng)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.positive_only = tags.input_tags.allow_nan = True
        return tags
