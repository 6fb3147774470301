"""Shrinking a correlation matrix towards independence, by as much as the rows call for.

Shrinkage λ takes λD (see `CrossCorrelations.distance`) off the log-likelihood. For q identified
correlations and n rows, taking off (q/2) log(1 + n/λ) as well leaves Laplace's approximation to
the likelihood with the correlations integrated out. Chosen shrinkage maximises that, and the
same penalty stands for the correlations in BIC.
"""

from dataclasses import dataclass

import numpy as np

from .correlation import CrossCorrelations

# Chosen shrinkage is at least this many rows, and at most this many times the rows.
_LEAST, _MOST = 2.0, 20.0
# Even without shrinkage, this much keeps the correlation positive definite.
_BARRIER = 0.05


@dataclass(frozen=True)
class Shrinkage:
    """λ, the penalty, and its gradient in the correlations."""

    strength: float
    penalty: float
    gradient: np.ndarray


def shrink(
    cross: CrossCorrelations, entries: np.ndarray, rows: float, strength: float | None
) -> Shrinkage:
    """For a matrix fitted to this many rows; a `strength` of `None` is chosen."""
    distance, slopes = cross.distance(entries)
    if strength is None:
        root = (rows**2 / 4 + cross.identified * rows / max(2 * distance, 1e-100)) ** 0.5
        strength = max(min(root - rows / 2, _MOST * rows), _LEAST)
    held = max(strength or 0, _BARRIER)
    complexity = cross.identified / 2 * np.log1p(rows / max(held, 1))
    return Shrinkage(held, held * distance + complexity, held * slopes)
