"""The density of a finite mixture of Gaussians."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..compilation import compiled
from ..sampling.dirichlet import Floats
from ..sampling.streams import Seed, check_count

_LARGEST_MEAN, _DEVIATIONS = 1e50, (1e-50, 1e50)
_POINTS_AT_ONCE = 64
_UNDERFLOW = -700.0
# log 2 in two parts, the first so short that its whole multiples are exact.
_LOG2_HEAD, _LOG2_TAIL = 0.693145751953125, 1.4286068203094173e-06
_TAYLOR = tuple(1 / math.factorial(degree) for degree in range(13, -1, -1))


class Components(NamedTuple):
    """A mixture as compiled code reads it."""

    means: Floats
    whiteners: np.ndarray
    log_peaks: Floats  # Of the weighted components.


class GaussianMixtureDensity:
    """The density sum_k weights[k] N(means[k], covariances[k]), in any dimension.

    In one dimension, `means` is a list of numbers and `covariances` a variance or a list of them.
    Otherwise `means` has a row for each component, and `covariances` is a matrix or a list of them.

    >>> density = GaussianMixtureDensity(weights=[0.3, 0.7], means=[-1, 2], covariances=[1, 4])
    >>> density.dimension, density.logpdf([0.0]).round(4), density.sample(5, rng=0).shape
    (1, array([-1.8497]), (5, 1))
    """

    def __init__(self, *, weights: ArrayLike, means: ArrayLike, covariances: ArrayLike) -> None:
        weights = np.atleast_1d(_numbers("weights", weights))
        if weights.ndim != 1 or np.any(weights < 0) or abs(weights.sum() - 1) > 1e-6:
            raise ValueError("weights must be a list of numbers from 0 up that total 1")
        means, count = _numbers("means", means), len(weights)
        if means.ndim < 2:
            means = means.reshape((1, -1) if count == 1 else (-1, 1))
        if means.ndim != 2 or len(means) != count or not means.size:
            raise ValueError(f"expected {count} means, one for each weight, got {len(means)}")
        if np.abs(means).max() > _LARGEST_MEAN:
            raise ValueError(f"means can be at most {_LARGEST_MEAN:g} in size; use larger units")
        covariances = _matrices(_numbers("covariances", covariances), *means.shape)
        self.roots = _cholesky(covariances)[kept := weights > 0]
        self.weights: Floats = weights[kept] / weights.sum()
        self.means: Floats = means[kept]
        self.covariances: Floats = covariances[kept]
        self.dimension: int = means.shape[1]
        logs = np.log(np.diagonal(self.roots, axis1=1, axis2=2) * math.sqrt(2 * math.pi))
        peaks = np.log(self.weights) - logs.sum(axis=1)
        self.components = Components(self.means.copy(), np.linalg.inv(self.roots), peaks)
        for part in (self.weights, self.means, self.covariances):
            part.flags.writeable = False

    def __repr__(self) -> str:
        return f"<mixture of {len(self.weights)} Gaussian(s) in dimension {self.dimension}>"

    def logpdf(self, X: ArrayLike) -> Floats:
        """The log-density of each row of `X`, or in one dimension of each number."""
        points = _numbers("X", X)
        if points.ndim < 2:
            points = points.reshape((-1, 1) if self.dimension == 1 else (1, -1))
        if points.shape[1:] != (self.dimension,):
            raise ValueError(f"expected rows of {self.dimension} value(s), got {points.shape}")
        anchors, factors = np.ascontiguousarray(points), np.ones(len(self.weights))
        return log_densities(self.components, anchors, np.zeros(points.shape), factors)[0]

    def sample(self, size: int, rng: Seed = None) -> Floats:
        """Independent draws, one in each row."""
        rng = np.random.default_rng(rng)
        labels = rng.choice(len(self.weights), check_count("size", size), p=self.weights)
        normals = rng.standard_normal((size, self.dimension))
        return self.means[labels] + coloured(self.roots, labels, normals)


def _numbers(name: str, values: Any) -> Floats:
    try:
        array = np.array(values, dtype=float)
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be an array of numbers") from None
    if not np.isfinite(array).all():
        raise ValueError(f"{name} must be finite")
    return array


def _matrices(given: Floats, count: int, size: int) -> Floats:
    scalars = size == 1 and given.shape in ((), (1,), (count,), (count, 1))
    if not scalars and given.shape not in ((size, size), (count, size, size)):
        one = "a variance" if size == 1 else f"a {size} by {size} matrix"
        raise ValueError(f"covariances must be {one} or {count} of them, got shape {given.shape}")
    return np.broadcast_to(given.reshape(-1, size, size), (count, size, size))


def _cholesky(covariances: Floats) -> np.ndarray:
    try:
        roots = np.linalg.cholesky(covariances)
    except np.linalg.LinAlgError:
        worst = np.linalg.eigvalsh(covariances)[:, 0].argmin()
        raise ValueError(f"the covariance of component {worst} is not positive definite") from None
    deviations, (low, high) = np.sqrt(np.diagonal(covariances, axis1=1, axis2=2)), _DEVIATIONS
    if not low <= deviations.min() <= deviations.max() <= high:
        raise ValueError(f"standard deviations must be from {low:g} to {high:g}; change the units")
    skew = np.abs(covariances - covariances.swapaxes(1, 2))
    for index in np.argwhere(skew > 1e-5 * deviations[:, None] * deviations[:, :, None])[:1, 0]:
        raise ValueError(f"the covariance of component {index} is not symmetric")
    return roots


@compiled
def coloured(roots: Floats, labels: np.ndarray, normals: Floats) -> Floats:
    """Each row of `normals` times the root of its label."""
    offsets = np.zeros(normals.shape)
    for row in range(len(labels)):
        for i in range(normals.shape[1]):
            for j in range(i + 1):
                offsets[row, i] += roots[labels[row], i, j] * normals[row, j]
    return offsets


@compiled
def log_densities(mixture: Components, anchors: Floats, offsets: Floats, factors: Floats) -> Floats:
    """Two rows: the log-density at each anchor + offset, and that with the weights times `factors`.

    The two parts of a point are never added, so that a spike far from 0 keeps its digits.
    """
    means, whiteners, log_peaks = mixture
    (count, size), block = means.shape, min(len(anchors), _POINTS_AT_ONCE)
    logs, terms = np.empty((2, len(anchors))), np.empty((count, block))
    coarse, fine, gaps = np.empty((size, block)), np.empty((size, block)), np.empty((size, block))
    entries, tops = np.empty(block), np.empty(block)
    for first in range(0, len(anchors), _POINTS_AT_ONCE):
        rows = min(block, len(anchors) - first)
        for row in range(rows):
            tops[row] = -1e300
            for i in range(size):
                coarse[i, row], fine[i, row] = anchors[first + row, i], offsets[first + row, i]
        for k in range(count):
            for row in range(rows):
                terms[k, row] = log_peaks[k]
            for i in range(size):
                mean = means[k, i]
                for row in range(rows):
                    gaps[i, row], entries[row] = (coarse[i, row] - mean) + fine[i, row], 0.0
                for j in range(i + 1):
                    whitener = whiteners[k, i, j]
                    for row in range(rows):
                        entries[row] += whitener * gaps[j, row]
                for row in range(rows):
                    terms[k, row] -= 0.5 * entries[row] * entries[row]
            for row in range(rows):
                tops[row] = max(tops[row], terms[k, row])
        plain, scaled = np.zeros(rows), np.zeros(rows)
        for k in range(count):
            for row in range(rows):
                term = _exp(terms[k, row] - tops[row])
                plain[row] += term
                scaled[row] += term * factors[k]
        for row in range(rows):
            logs[0, first + row] = tops[row] + math.log(plain[row])
            logs[1, first + row] = tops[row] + math.log(scaled[row])
    return logs


@compiled
def _exp(x: float) -> float:
    """exp(x) for x <= 0 to the last digit or so, and 0 below 1e-304. It compiles to SIMD."""
    power = np.rint(max(x, _UNDERFLOW) * (1 / math.log(2)))
    rest = (max(x, _UNDERFLOW) - power * _LOG2_HEAD) - power * _LOG2_TAIL
    series = 0.0
    for coefficient in _TAYLOR:
        series = series * rest + coefficient
    two_to_the_power = np.int64((np.int32(power) + 1023) << 52).view(np.float64)
    return series * two_to_the_power if x > _UNDERFLOW else 0.0
