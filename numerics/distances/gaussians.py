"""Closed forms for two single Gaussians."""

import numpy as np
from scipy.linalg import solve_triangular

from .integrands import DIVERGENCE, SQUARED_HELLINGER
from .mixture import GaussianMixtureDensity


def closed_form(
    kind: int, p: GaussianMixtureDensity, q: GaussianMixtureDensity
) -> tuple[float, float]:
    """Any integral but the total variation, and an estimate of its rounding error."""
    # In these coordinates q is standard, and p has independent entries.
    axes, scales, _ = np.linalg.svd(solve_triangular(q.roots[0], p.roots[0], lower=True))
    shifts = np.abs(axes.T @ solve_triangular(q.roots[0], p.means[0] - q.means[0], lower=True))
    rounding = 4 * p.dimension * 2.0**-52 * (_conditioning(p) + _conditioning(q))
    value = _independent(kind, shifts, scales)
    outwards = np.where(scales < 1, -1, 1) * np.minimum(rounding * scales.max(), scales / 2)
    moved = _independent(kind, shifts + rounding * shifts.max(), scales + outwards)
    return value, abs(moved - value) + rounding * value


def _conditioning(density: GaussianMixtureDensity) -> float:
    """The condition number of the correlations, which the columns' units do not change."""
    root = density.roots[0]
    return float(np.linalg.cond(root / np.linalg.norm(root, axis=1, keepdims=True))) ** 2


def _independent(kind: int, shifts: np.ndarray, scales: np.ndarray) -> float:
    excess = (scales - 1) * (scales + 1)
    if kind == SQUARED_HELLINGER:
        logs = np.log1p((scales - 1) ** 2 / (2 * scales)) / 2 + shifts**2 / (4 * (1 + scales**2))
        return float(-2 * np.expm1(-logs.sum()))
    if kind == DIVERGENCE:
        return float(np.sum(np.maximum(excess - 2 * np.log(scales), 0) + shifts**2) / 2)
    return float(np.sum(excess**2 / 2 + (scales * shifts) ** 2))
