"""Dependent Dirichlet densities as kernels over several blocks: methods 2 and 3.

In log-ratios the base density is moved to have its mean at the centre, and shrunk so that its
covariance is `bandwidth` times its own. That keeps its dependence, and a margin of the kernel
is the kernel of the margin. Each block is Dirichlet, so the mean comes from digamma.
"""

from abc import abstractmethod
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln

from ..compositions.layout import spans
from ..copula.factor import Copula, Group, Posterior
from ..copula.latent import Cohort
from ..distributions.dirichlet import simplex_rows
from ..shared_gamma.pattern import Pattern
from .forms import Kernel, log_sum_ratios, normalised
from .points import Points

_PAIRS_AT_ONCE = 2**16
_TINY = 1e-300
_TOLERANCE = 1e-3


@dataclass(frozen=True, eq=False)
class JointKernel(Kernel):
    base: Any

    def log_matrix(self, points: Points, centres: Points) -> np.ndarray:
        stretch = self.bandwidth**-0.5
        here = self._mean + stretch * points.logs
        logs = np.zeros((len(points), len(centres)))
        for present in np.unique(points.present[points.present.any(axis=1)], axis=0):
            rows = np.flatnonzero((points.present == present).all(axis=1))
            blocks, bins = np.flatnonzero(present), np.flatnonzero(np.repeat(present, self.sizes))
            logs[rows] = self._log_base(
                here[rows[:, None], bins], stretch * centres.logs[:, bins], blocks, bins
            ) + (len(bins) - len(blocks)) * np.log(stretch)
        return logs - points.logs.sum(axis=1, keepdims=True)

    def draw(self, centres: Points, rng: np.random.Generator) -> np.ndarray:
        return self._moved(self.base.sample(len(centres), rng), centres)

    def draw_given(self, points: Points, centres: Points, rng: np.random.Generator) -> np.ndarray:
        """Around each centre, one draw of the blocks that the matching point lacks."""
        logs = self._mean + (points.logs - centres.logs) / self.bandwidth**0.5
        shares = np.maximum(np.exp(normalised(logs, self.sizes)), _TINY)
        shares[~np.repeat(points.present, self.sizes, axis=1)] = np.nan
        rows = simplex_rows(shares, self.sizes, None)
        return self._moved(self.base.sample_given(rows, 1, rng)[:, 0], centres)

    @property
    def _mean(self) -> np.ndarray:
        return digamma(np.concatenate(self.base.alphas))

    def _moved(self, shares: np.ndarray, centres: Points) -> np.ndarray:
        steps = np.log(np.maximum(shares, _TINY)) - self._mean
        return np.exp(normalised(centres.logs + self.bandwidth**0.5 * steps, self.sizes))

    @abstractmethod
    def _log_base(
        self, here: np.ndarray, there: np.ndarray, blocks: np.ndarray, bins: np.ndarray
    ) -> np.ndarray:
        """The base's log-density in the log-ratios of some blocks, at each `here` − `there`."""


class SharedGammaKernel(JointKernel):
    """Method 3. The log-gammas of a tree are linear in the log-shares, and are Dirichlet."""

    form = "shared-gamma"

    def _log_base(
        self, here: np.ndarray, there: np.ndarray, blocks: np.ndarray, bins: np.ndarray
    ) -> np.ndarray:
        sizes = [self.sizes[block] for block in blocks]
        pattern = Pattern.of(np.concatenate(self.base.pattern)[bins].tolist(), sizes)
        alpha = np.empty(pattern.count)
        alpha[pattern.gammas] = np.concatenate(self.base.alphas)[bins]
        # A log-share is its log-gamma less the log-total of its block.
        totals = np.repeat(np.eye(len(sizes)), sizes, axis=0)
        to_gammas = np.linalg.pinv(np.hstack([np.eye(pattern.count)[pattern.gammas], totals])).T
        logs = np.zeros((len(here), len(there)))
        for tree in pattern.trees():
            own = np.unique(np.concatenate([pattern.blocks[block] for block in tree]))
            logs += _log_dirichlet(alpha[own], here @ to_gammas[:, own], there @ to_gammas[:, own])
        return logs


@dataclass(frozen=True, eq=False)
class CopulaKernel(JointKernel):
    """Method 2. Each pair costs a quadrature, or Laplace's rule if `tolerance` is 1."""

    form = "copula"
    tolerance: float = 1.0

    def precise(self) -> Kernel:
        return replace(self, tolerance=_TOLERANCE)

    def _log_base(
        self, here: np.ndarray, there: np.ndarray, blocks: np.ndarray, bins: np.ndarray
    ) -> np.ndarray:
        sizes = tuple(self.sizes[block] for block in blocks)
        alpha = np.concatenate(self.base.alphas)
        logs = np.zeros((len(here), len(there)))
        lowest = np.zeros(len(alpha))
        for span in spans(sizes):
            logs += _log_dirichlet(alpha[bins[span]], here[:, span], there[:, span])
            gaps = here[:, span].min(axis=0) - there[:, span].max(axis=0)
            top = np.max(here[:, span].max(axis=0) - there[:, span].min(axis=0))
            lowest[bins[span]] = gaps - top - np.log(len(gaps))
        if len(blocks) == 1:
            return logs
        copula = Copula(alpha, self.base.correlation, self.sizes, lowest, bits=4)
        starts, step = np.append(0, np.cumsum(sizes)), max(1, _PAIRS_AT_ONCE // len(there))
        for start in range(0, len(here), step):
            part, strip = here[start : start + step], logs[start : start + step]
            shares = part[:, None] - there
            for span in spans(sizes):
                shares[..., span] -= log_sum_ratios(part[:, span], there[:, span])[..., None]
            shares = shares.reshape(-1, len(bins))
            cohort = Cohort(shares, np.zeros(shares.shape, np.int64), bins, blocks, starts)
            posterior = Posterior(copula, Group(cohort, np.arange(len(shares)), len(blocks)))
            if self.tolerance < 1:
                rough = strip + posterior.log_factors.reshape(strip.shape)
                drops = np.minimum(rough.max(axis=1, keepdims=True) - rough, 50)
                posterior.refine(self.tolerance * np.exp(drops).ravel())
            strip += posterior.log_factors.reshape(strip.shape)
        return logs


def _log_dirichlet(alpha: np.ndarray, here: np.ndarray, there: np.ndarray) -> np.ndarray:
    """The density of the log-ratios of a Dirichlet vector, at each `here` − `there`."""
    constant = gammaln(alpha.sum()) - gammaln(alpha).sum()
    linear = (here @ alpha + constant)[:, None] - there @ alpha
    return linear - alpha.sum() * log_sum_ratios(here, there)
