"""The Dirichlet distribution."""

from collections.abc import Sequence
from itertools import count, islice
from typing import Any

import numpy as np
from scipy.special import gammaln, xlogy

from ..compositions.cells import as_frame, row_weights
from ..compositions.layout import Block, Layout, checked_limit, learn_layout, per_block
from ..compositions.rows import CHUNK_ROWS, Rows
from ..compositions.totals import TOLERANCE
from ..sampling.dirichlet import check_alpha, sample_log_dirichlet
from .features import BlockFeatures, BlockLikelihood
from .likelihood import LARGEST_CONCENTRATION


class Dirichlet:
    """The law of independent Gamma(alpha_l) variables divided by their sum.

    Rows are observations, in `logpdf` as in `sample`. With a `detection_limit`, a zero stands
    for a share below that limit; without one it is a point of the boundary.

    >>> law = Dirichlet([2, 3, 5])
    >>> round(float(law.logpdf([0.2, 0.3, 0.5])), 4)
    2.1407
    >>> Dirichlet.fit(law.sample(100_000, rng=0)).alpha.round(1)
    array([2., 3., 5.])
    """

    rounding_unit: float | None = None

    def __init__(self, alpha: Any, *, detection_limit: float | None = None) -> None:
        self.alpha = check_alpha(alpha)
        if self.alpha.size < 2:
            raise ValueError(f"alpha must list at least two numbers, got {alpha!r}")
        self.detection_limit = None if detection_limit is None else checked_limit(detection_limit)

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.alpha.tolist()})"

    @property
    def mean(self) -> np.ndarray:
        return self.alpha / self.alpha.sum()

    def logpdf(self, X: Any) -> np.ndarray:
        """The log-density of the first m − 1 shares of one vector or of each row; 0 if missing."""
        if np.ndim(X) == 1:
            return self.logpdf(np.asarray(X)[None])[0]
        layout = _plain_layout([len(self.alpha)], [self.detection_limit], self.rounding_unit)
        rows = Rows.of(layout, layout.read(X).values)
        if self.detection_limit is None:
            shares = rows.shares(0)
            constant = gammaln(self.alpha.sum()) - gammaln(self.alpha).sum()
            terms = xlogy(self.alpha - 1, shares)
            with np.errstate(invalid="ignore"):
                return np.where(shares.any(axis=1), constant + terms.sum(axis=1), 0)
        features = BlockFeatures(rows, 0)
        coefficients = features.likelihood.coefficients(self.alpha[None])
        return np.hstack([features.log_density(coefficients, i) for i in range(len(rows.chunks))])[
            0
        ]

    def sample(self, size: int = 1, rng: Any = None) -> np.ndarray:
        """`size` rows; `rng` is a seed or a NumPy generator."""
        return np.exp(sample_log_dirichlet(self.alpha, size, np.random.default_rng(rng)))

    @staticmethod
    def fit(
        X: Any,
        sample_weight: Any = None,
        *,
        detection_limit: float | None = None,
        counts: bool | str = "auto",
        renormalise: bool = False,
    ) -> "FittedDirichlet":
        """The unpenalised maximum-likelihood fit. A weight counts as that many copies of its row.

        Rows, zeros and the options are treated as in `DirichletMixture`.
        """
        sums = None
        if counts in ("auto", False) and detection_limit is None:
            sums = _positive_share_sums(X, sample_weight)
        if sums is not None:
            model = BlockLikelihood(len(sums) - 1, len(sums))
            offset = 0.0
        else:
            weights = row_weights(sample_weight, as_frame(X).index)
            layout, cells = learn_layout(
                X,
                counts=counts,
                detection_limit=detection_limit,
                renormalise=renormalise,
                sample_weight=weights,
            )
            features = BlockFeatures(Rows.of(layout, cells.values, weights), 0)
            model, sums, offset = features.likelihood, features.pooled(), features.constant()
        alpha = model.estimate(sums)
        if not model.levels.size and alpha.sum() > LARGEST_CONCENTRATION / 2:
            raise ValueError(
                "the rows are identical or nearly so, and the likelihood has no maximum "
                f"with a sum of alpha below {LARGEST_CONCENTRATION / 2:g}"
            )
        limit, unit = model.resolution
        censored = model.width > model.bins + 1
        return FittedDirichlet(
            alpha,
            detection_limit=(limit if censored else detection_limit) or None,
            rounding_unit=unit or None,
            standard_errors=model.standard_errors(alpha, sums),
            log_likelihood=float(model.coefficients(alpha[None])[0] @ sums + offset),
            counts=bool(model.levels.size),
        )


class FittedDirichlet(Dirichlet):
    """A maximum-likelihood fit. With `counts`, the likelihood was the Dirichlet-multinomial."""

    def __init__(
        self,
        alpha: np.ndarray,
        *,
        detection_limit: float | None,
        rounding_unit: float | None,
        standard_errors: np.ndarray,
        log_likelihood: float,
        counts: bool,
    ) -> None:
        super().__init__(alpha, detection_limit=detection_limit)
        self.rounding_unit = rounding_unit
        self.standard_errors = standard_errors
        self.log_likelihood = log_likelihood
        self.counts = counts


def simplex_rows(X: Any, sizes: Sequence[int], detection_limit: Any) -> Rows:
    """Checked rows for a law of several blocks, where a zero needs its block's detection limit."""
    names = [f"block{position + 1}" for position in range(len(sizes))]
    limits = per_block(detection_limit, names, "detection_limit", default=None)
    layout = _plain_layout(sizes, limits)
    cells = layout.read(X)
    for limit, span in zip(limits, layout.slices, strict=True):
        if limit is None and not (part := cells.take(span)).values.all():
            part.refuse(
                (part.values == 0) & part.values.any(axis=1, keepdims=True),
                "a share of 0 has no density; give a detection_limit to read it as a small share",
            )
    return Rows.of(layout, cells.values)


def _plain_layout(sizes: Sequence[int], limits: list[Any], unit: float | None = None) -> Layout:
    columns, blocks = map(str, count()), []
    for position, (size, limit) in enumerate(zip(sizes, limits, strict=True), start=1):
        limit = 0.0 if limit is None else checked_limit(limit)
        blocks.append(
            Block(f"block{position}", tuple(islice(columns, size)), False, limit, 1, unit)
        )
    return Layout(tuple(blocks), named=False)


def _positive_share_sums(X: Any, sample_weight: Any) -> np.ndarray | None:
    """The feature sums of positive rows with one total, in one pass; `None` for anything else."""
    values = np.asarray(X)
    if values.dtype != np.float64 or values.ndim != 2 or values.shape[1] < 2 or not values.size:
        return None
    weights = np.ones(len(values))
    if sample_weight is not None:
        weights = row_weights(sample_weight, as_frame(X).index)
    ones, logs = np.ones(values.shape[1]), np.zeros(values.shape[1])
    total = values[0].sum()
    with np.errstate(all="ignore"):
        for start in range(0, len(values), CHUNK_ROWS):
            part, weight = values[start : start + CHUNK_ROWS], weights[start : start + CHUNK_ROWS]
            totals = part @ ones
            if not (1 - TOLERANCE / 2) * total < totals.min() <= totals.max():
                return None
            if not totals.max() < (1 + TOLERANCE / 2) * total:
                return None
            logs += weight @ np.log(part) - weight @ np.log(totals)
    return np.append(logs, weights.sum()) if np.isfinite(logs).all() else None
