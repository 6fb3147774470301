"""What the classes of a fitted mixture look like, and how much of the table they explain."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from ..compositions.rows import Rows
from .em import indicators
from .estimator import MixtureEstimator, UnsupportedError

_QUANTILES = 256


def _centred_logs(rows: Rows, block: int, chunk: slice) -> np.ndarray:
    logs = np.log(rows.filled_shares(block, chunk))
    return logs - logs.mean(axis=1, keepdims=True)


def _quantile_function(rows: Rows, block: int, chunk: slice) -> np.ndarray:
    """Quantiles on a grid, with the bins as consecutive unit intervals of uniform mass."""
    shares = rows.shares(block, chunk)
    levels = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
    quantiles = np.zeros((len(shares), _QUANTILES))
    for below, share in zip((shares.cumsum(axis=1) - shares).T, shares.T, strict=True):
        quantiles += np.clip((levels - below[:, None]) / np.maximum(share, 1e-300)[:, None], 0, 1)
    return quantiles / shares.shape[1] / np.sqrt(_QUANTILES)


# Each distance is Euclidean in these coordinates, so variance splits into between and within.
DISTANCES: dict[str, Callable[[Rows, int, slice], np.ndarray]] = {
    "euclidean": Rows.shares,
    "hellinger": lambda rows, block, chunk: np.sqrt(rows.shares(block, chunk)),
    "aitchison": _centred_logs,
    "wasserstein": _quantile_function,
}


@dataclass(frozen=True)
class Explanation:
    """Classes as histograms.

    Attributes:
        mean_histograms: The fuzzy mean share of each bin, one row per class.
        overall: The mean share of each bin over all rows.
        quality: The between-class share of the variance, from 0 to 1, for `distance`.
        block_quality: The same for each block alone.
        contrasts: For each class and bin, its mean, the mean of the other classes, and their
            difference in standard deviations of the bin (`effect`); the largest first.
    """

    mean_histograms: pd.DataFrame
    overall: pd.Series
    distance: str
    quality: float
    block_quality: dict[str, float]
    contrasts: pd.DataFrame


@dataclass(frozen=True)
class _Moments:
    """Of the rows that have a block: each class's weight and sum, and the total variance."""

    sizes: np.ndarray
    sums: np.ndarray
    variances: np.ndarray

    @property
    def overall(self) -> np.ndarray:
        return _ratio(self.sums.sum(axis=0), self.sizes.sum())

    @property
    def means(self) -> np.ndarray:
        return _ratio(self.sums, self.sizes[:, None])

    @property
    def between(self) -> float:
        squares = np.nansum(self.sizes[:, None] * (self.means - self.overall) ** 2)
        return float(_ratio(squares, self.sizes.sum())) if len(self.sizes) > 1 else 0.0


def explain(
    model: MixtureEstimator, X: Any, sample_weight: Any = None, *, distance: str = "hellinger"
) -> Explanation:
    """Describe the classes of `model` on the rows `X` (Emilion 2017, II.5).

    `distance` is "euclidean", "hellinger", "aitchison" or, for ordered bins, "wasserstein".

    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> X = np.vstack([Dirichlet([72, 9, 9]).sample(60, 0), Dirichlet([9, 9, 72]).sample(40, 1)])
    >>> explanation = explain(DirichletMixture(2, random_state=0).fit(X), X)
    >>> explanation.mean_histograms.round(1).to_numpy(), explanation.quality > 0.9
    (array([[0.8, 0.1, 0.1],
           [0.1, 0.1, 0.8]]), True)
    """
    check_distance(distance)
    rows, memberships = model.rows(X, sample_weight), model.predict_proba(X).T
    if model.algorithm_ in ("cem", "dc"):
        memberships = indicators(memberships.argmax(axis=0), len(memberships))
    blocks = range(len(rows.layout.blocks))
    shares = [_moments(rows, block, memberships, "euclidean") for block in blocks]
    spread = [_moments(rows, block, memberships, distance) for block in blocks]
    between = np.array([moments.between for moments in spread])
    total = np.array([moments.variances.sum() for moments in spread])
    names = [block.name for block in rows.layout.blocks]
    columns = pd.Index(rows.layout.columns)
    return Explanation(
        pd.DataFrame(np.hstack([moments.means for moments in shares]), columns=columns),
        pd.Series(np.concatenate([moments.overall for moments in shares]), index=columns),
        distance,
        float(_ratio(np.nansum(between), np.nansum(total))),
        dict(zip(names, _ratio(between, total).tolist(), strict=True)),
        _contrasts(rows, shares),
    )


def compare_algorithms(
    model: MixtureEstimator, X: Any, sample_weight: Any = None, *, distance: str = "hellinger"
) -> pd.DataFrame:
    """Refit with each algorithm at the fitted K: mixture log-likelihood and explanatory quality.

    An algorithm whose every run collapses gets NaN.

    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> X = np.vstack([Dirichlet([9, 3, 3]).sample(60, 0), Dirichlet([3, 3, 9]).sample(40, 1)])
    >>> table = compare_algorithms(DirichletMixture(2, random_state=0).fit(X), X)
    >>> list(table.index), table["log_likelihood"].idxmax()
    (['em', 'sem', 'cem', 'dc'], 'em')
    """
    check_distance(distance)
    model.rows(X, sample_weight)
    results = {}
    for algorithm in model.algorithms:
        rival: Any = model
        if algorithm != model.algorithm_:
            rival = clone(model)
            rival.set_params(n_components=model.n_components_, algorithm=algorithm, criterion="bic")
            try:
                rival.fit(X, sample_weight=sample_weight)
            except UnsupportedError:
                results[algorithm] = (np.nan, np.nan)
                continue
        quality = explain(rival, X, sample_weight, distance=distance).quality
        results[algorithm] = (rival.log_likelihood_, quality)
    return pd.DataFrame(results, index=pd.Index(["log_likelihood", "quality"])).T


def check_distance(distance: str) -> None:
    if distance not in DISTANCES:
        raise ValueError(f"distance must be one of {', '.join(DISTANCES)}, got {distance!r}")


def _ratio(top: Any, bottom: Any) -> np.ndarray:
    return top / np.where(bottom > 1e-30, bottom, np.nan)


def _moments(rows: Rows, block: int, memberships: np.ndarray, distance: str) -> _Moments:
    sizes = sums = squares = np.zeros(())
    for chunk in rows.chunks:
        points = DISTANCES[distance](rows, block, chunk)
        weights = rows.weights[chunk] * rows.present(block, chunk)
        members = memberships[:, chunk] * weights
        sizes, sums = sizes + members.sum(axis=1), sums + members @ points
        squares = squares + weights @ points**2
    variances = _ratio(squares, sizes.sum()) - _ratio(sums.sum(axis=0), sizes.sum()) ** 2
    return _Moments(sizes, sums, np.maximum(variances, 0))


def _contrasts(rows: Rows, shares: list[_Moments]) -> pd.DataFrame:
    records = []
    for block, moments in zip(rows.layout.blocks, shares, strict=True):
        rest = (moments.sizes.sum() - moments.sizes)[:, None]
        others = _ratio(moments.sums.sum(axis=0) - moments.sums, rest * (rest > 1e-9 * rows.unit))
        means = moments.means
        effects = _ratio(means - others, np.sqrt(moments.variances) * (moments.variances > 1e-14))
        records += [
            (at[0], block.name, block.columns[at[1]], means[at], others[at], effects[at])
            for at in zip(*np.nonzero(np.isfinite(effects)), strict=True)
        ]
    records.sort(key=lambda record: (record[0], -abs(record[-1])))
    return pd.DataFrame(records, columns=["class", "block", "bin", "mean", "others", "effect"])
