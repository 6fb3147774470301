"""Choosing a kernel's bandwidth and form by leave-one-out likelihood."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
from scipy.special import polygamma

from ..compositions.layout import spans
from .forms import AitchisonLauder, Kernel, MatrixKernel, basis
from .joint import JointKernel
from .points import Points
from .sums import KernelSums, Pairing

# A kernel of one form that suits weighted points, with the bandwidth that a normal law would need.
Guess = Callable[[Points, np.ndarray], Kernel]

SMALLEST_BANDWIDTH = 1e-9
LARGEST_BANDWIDTH = 64.0
_NEGLIGIBLE = 1e-4
_FOLDS = 5
_ROWS_PER_COVARIANCE = 10


def guess_aitchison_lauder(points: Points, weights: np.ndarray) -> Kernel:
    shares = np.exp(points.logs)
    variance = np.sum(weights @ (shares - weights @ shares) ** 2)
    ratio = variance / max(np.sum(weights @ (shares * (1 - shares))), 1e-300)
    return AitchisonLauder(points.sizes, _normal_reference(points, weights, ratio))


def guess_matrix(points: Points, weights: np.ndarray) -> Kernel:
    """Its shape is each block's covariance, with one imagined row of independent bins."""
    axes, rows = basis(points.sizes), 1 / (weights @ weights)
    centred = _centred_ratios(points, weights)
    variances = weights @ (centred @ axes) ** 2 + 1e-12
    shape = (rows * (centred.T * weights) @ centred + (axes * variances) @ axes.T) / (rows + 1)
    within = np.zeros_like(shape)
    for span in spans(tuple(size - 1 for size in points.sizes)):
        within[span, span] = (shape[span, span] + shape[span, span].T) / 2
    return MatrixKernel(points.sizes, _normal_reference(points, weights, 1), within)


def guess_joint(kernel: JointKernel, points: Points, weights: np.ndarray) -> Kernel:
    own = basis(points.sizes) ** 2 @ polygamma(1, np.concatenate(kernel.base.alphas))
    ratio = np.sum(weights @ _centred_ratios(points, weights) ** 2) / own.sum()
    # On a common grid, classes share the costly matrices of these kernels.
    steps = np.rint(np.log2(_normal_reference(points, weights, ratio)))
    return replace(kernel, bandwidth=float(2**steps))


def choose_kernel(
    guesses: Sequence[Guess],
    points: Points,
    weights: np.ndarray,
    *,
    probes: int,
    bandwidth: float | None = None,
) -> tuple[Kernel, dict[str, float]]:
    """The best kernel for weighted points, and each form's score in nats a row.

    Up to `probes` points are scored, each without the centres that equal it,
    since copies and rounded rows would drive the bandwidth to zero. A given `bandwidth` is kept.
    """
    kept = np.flatnonzero(weights >= _NEGLIGIBLE * np.sort(weights)[-_FOLDS:][0])
    points, weights = points.take(kept), weights[kept] / weights[kept].sum()
    scored, copies = _spread(weights, probes)
    dimension = len(basis(points.sizes))
    # With few rows, a covariance that has seen a probe flatters it.
    few = 1 / (weights @ weights) < _ROWS_PER_COVARIANCE * dimension * (dimension + 1) / 2
    found = []
    for guess in guesses:
        kernel = guess(points, weights)
        folds = _FOLDS if few and guess is guess_matrix and len(scored) >= _FOLDS else 1
        trials = []
        for fold in range(folds):
            own, others = points.take(scored[fold::folds]), weights.copy()
            others[scored[fold::folds]] *= 1e-9 if folds > 1 else 1
            trial = guess(points, others / others.sum()) if folds > 1 else kernel
            pairing = Pairing.of(own, points, (own.ties, points.ties))
            trials.append(_Trial(trial, pairing, weights, copies[fold::folds]))

        def score(width: float, trials: list[_Trial] = trials) -> float:
            return sum(trial.score(width) for trial in trials)

        if bandwidth is None:
            best, height = _climb(score, kernel.bandwidth, not isinstance(kernel, JointKernel))
        else:
            best, height = bandwidth, score(bandwidth)
        found.append((replace(kernel, bandwidth=best), height))
    return max(found, key=lambda pair: pair[1])[0], {k.form: height for k, height in found}


@dataclass(frozen=True)
class _Trial:
    kernel: Kernel
    pairing: Pairing
    weights: np.ndarray
    copies: np.ndarray

    def score(self, bandwidth: float) -> float:
        sums = KernelSums(replace(self.kernel, bandwidth=bandwidth), self.pairing)
        return float(self.copies @ sums.log_density(self.weights))


def _climb(score: Callable[[float], float], start: float, refine: bool) -> tuple[float, float]:
    """The nearest maximum, by doubling or halving and then a parabola.

    Rows that nearly repeat make a false maximum at a tiny bandwidth, which this does not reach.
    """
    height = cache(lambda step: score(start * 2.0**step))
    step = 0
    direction = -1 if height(-1) > height(0) else 1
    while height(step + direction) > height(step):
        step += direction
        if not SMALLEST_BANDWIDTH < start * 2.0**step < LARGEST_BANDWIDTH:
            return start * 2.0**step, height(step)
    below, top, above = height(step - 1), height(step), height(step + 1)
    shift = (above - below) / (2 * max(2 * top - above - below, 1e-300)) if refine else 0
    return start * 2.0 ** (step + shift), top + shift * (above - below) / 4


def _spread(weights: np.ndarray, size: int) -> tuple[np.ndarray, np.ndarray]:
    """All points if they are few, or else a systematic sample; with weights that add up to 1."""
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    marks = (np.arange(size) + 0.5) / size
    positions, copies = np.unique(np.searchsorted(np.cumsum(weights), marks), return_counts=True)
    return positions, copies / size


def _centred_ratios(points: Points, weights: np.ndarray) -> np.ndarray:
    return (points.logs - weights @ points.logs) @ basis(points.sizes).T


def _normal_reference(points: Points, weights: np.ndarray, variance: float) -> float:
    """Scott's rule, as a variance."""
    shrinkage = (weights @ weights) ** (2 / (len(basis(points.sizes)) + 4))
    return float(np.clip(variance * shrinkage, SMALLEST_BANDWIDTH, LARGEST_BANDWIDTH))
