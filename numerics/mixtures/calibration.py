"""Widening prediction intervals until they cover held-out rows as often as they claim.

A fitted model's own intervals leave out the error of its parameters and its misfit. So each fold
of the training rows is predicted from a refit to the others, and each bin's interval is widened,
or narrowed, by the margin that would have covered `level` of those rows, as in conformal
prediction. Margins are in arcsin √share, on which a bound can reach 0 or 1 and no further.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from ..compositions.rows import Rows
from .driver import sample_rows
from .prediction import Forecast

LEVELS = (0.5, 0.8, 0.9, 0.95)
_FEWEST_ROWS, _MOST_ROWS, _MOST_SCORED = 20, 2000, 400
_FOLDS = 5
_DRAWS = 400


def calibration_rows(rows: Rows) -> Rows | None:
    """A copy of as many of the training rows as calibration uses, if they allow it."""
    if len(rows.layout.blocks) < 2 or len(rows) < _FEWEST_ROWS:
        return None
    if len(rows) > _MOST_ROWS:
        rows = sample_rows(rows, _MOST_ROWS, np.random.default_rng(0))
    return rows.detached()


def measure_margins(
    rows: Rows, refit: Callable[[Rows], Callable[..., Forecast] | None]
) -> np.ndarray | None:
    """Levels by bins. A block keeps 0 if it holds counts, or if few rows have it with another."""
    layout, rng = rows.layout, np.random.default_rng(0)
    folds = rng.permutation(len(rows)) % _FOLDS
    needed = np.full((len(LEVELS), len(rows), len(layout.columns)), np.nan)
    for fold in range(min(_FOLDS, -(-_FOLDS * _MOST_SCORED // len(rows)))):
        if (predict := refit(rows.take(folds != fold))) is None:
            continue
        for block, span in enumerate(layout.slices):
            scored = (folds == fold) & rows.presence[block] & (rows.presence.sum(axis=0) > 1)
            if scored.any() and not layout.blocks[block].counts:
                held, source = rows.take(scored), rows.source.copy()
                source[:, span] = np.nan
                found = predict(replace(held, source=source), np.r_[span], LEVELS, _DRAWS, rng)
                needed[:, scored, span] = _needed(held, block, found)
    if np.isnan(needed).all():
        return None
    margins = np.zeros((len(LEVELS), len(layout.columns)))
    for span in layout.slices:
        scored = ~np.isnan(needed[0, :, span.start])
        if (count := scored.sum()) >= _FEWEST_ROWS:
            for at, level in enumerate(LEVELS):
                margins[at, span] = np.quantile(
                    needed[at, scored, span],
                    min(level * (1 + 1 / count), 1),
                    axis=0,
                    method="inverted_cdf",
                    weights=rows.weights[scored],
                )
    return margins


def widened(
    medians: np.ndarray, bounds: np.ndarray, level: float, margins: np.ndarray
) -> np.ndarray:
    """The bounds of intervals of one level, moved by the margins of their bins."""
    own = np.array([np.interp(level, LEVELS, column) for column in margins.T])
    (low, high), centres = _angle(bounds), _angle(medians)
    angles = [np.clip(low - own, 0, centres), np.clip(high + own, centres, np.pi / 2)]
    return np.sin(angles) ** 2


def _needed(rows: Rows, block: int, found: Forecast) -> np.ndarray:
    """The margin at which each interval would just reach its row's share."""
    shares, limit = rows.shares(block), rows.layout.blocks[block].detection_limit
    # A zero is covered by any interval that reaches below the detection limit.
    angles = _angle(np.where(shares > 0, shares, np.minimum(found.medians, limit)))
    low, high = _angle(found.bounds)
    return np.maximum(low - angles, angles - high)


def _angle(shares: np.ndarray) -> np.ndarray:
    return np.arcsin(np.sqrt(np.minimum(shares, 1)))
