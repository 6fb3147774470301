"""Moves on the true values behind those that are rounded, censored or missing."""

import math

import numpy as np

from ..compilation import compiled
from .kernels import draw_key, square_root_into, uniform
from .state import Rows, State


@compiled
def impute_values(rng: np.random.Generator, rows: Rows, state: State) -> None:
    """Move each inexact value within its interval, under its Gaussian given the rest of its row."""
    values, atoms, labels = state.values, state.atoms, state.labels
    lows, highs, size = rows.lows, rows.highs, values.shape[1]
    precision = np.zeros((size, size))
    for group in range(len(state.roots) if len(rows.inexact) else 0):
        square_root_into(state.roots[group], 1.0, precision)
        for i in rows.inexact:
            curvature, key = precision[i, i], draw_key(rng)
            for row in range(rows.starts[group], rows.starts[group + 1]):
                low, high, value, slope = lows[row, i], highs[row, i], values[row, i], 0.0
                if low == high:
                    continue
                for j in range(size):
                    slope += precision[i, j] * (values[row, j] - atoms[labels[row], j])
                if (high - low) ** 2 * curvature > 6:
                    proposed = (
                        value + rng.standard_normal() / math.sqrt(curvature) - slope / curvature
                    )
                    if low <= proposed <= high:
                        values[row, i] = proposed
                        continue
                    # A miss is as likely from every value, so a random walk may follow it.
                    proposed = value + (2 * uniform(key, 2 * row) - 1) / math.sqrt(curvature)
                else:
                    proposed = low + (high - low) * uniform(key, 2 * row)
                loss = (proposed - value) * (slope + 0.5 * (proposed - value) * curvature)
                chance = uniform(key, 2 * row + 1)
                if low <= proposed <= high and (chance < 1 - loss or chance < math.exp(-loss)):
                    values[row, i] = proposed
