"""Telling a class from a spike on a few rows, where a mixture's likelihood is unbounded.

Collapsed fits are rejected, not penalised, so the guard moves no estimate that it accepts.
"""

import numpy as np

from ..compositions.rows import Rows
from ..distributions.likelihood import LARGEST_CONCENTRATION
from .em import posterior, responsibilities
from .family import Family, Mixture

ROWS_PER_DECADE = 3


def has_collapsed(family: Family, mixture: Mixture) -> bool:
    """Whether some class rests on too few rows, or on too few distinct ones for how tight it is.

    In each block a class needs one distinct row, and three more for every factor of ten by which
    it is more concentrated than the typical class.
    """
    rows = family.rows
    concentrations = family.concentrations(mixture.parameters)
    if np.any(concentrations > LARGEST_CONCENTRATION / 2):
        return True
    if len(mixture.proportions) == 1 or family.anchor:
        return False
    if len(np.unique(mixture.parameters, axis=0)) < len(mixture.parameters):
        return True  # Two classes that started empty are one class counted twice.
    sizes = sum(chances @ rows.weights[chunk] for chunk, chances, _ in posterior(family, mixture))
    if np.min(sizes) < family.fewest_rows:
        return True
    decades = np.log10(concentrations)
    needed = 1 + ROWS_PER_DECADE * (decades - mixture.proportions @ decades)
    if len(rows.layout.blocks) == 1:
        # Rows are distinct, so a class has at least its weight over the heaviest row's.
        needed[sizes / rows.weights.max() >= needed[:, 0]] = 0
    if not np.any(needed > 1):
        return False
    memberships = responsibilities(family, mixture)
    return any(
        _distinct_rows(rows, int(block), memberships[member] * rows.weights) < needed[member, block]
        for member, block in np.argwhere(needed > 1)
    )


def _distinct_rows(rows: Rows, block: int, weights: np.ndarray) -> float:
    """Kish's effective number of distinct values of a block; infinite if none can collapse."""
    groups = rows.tie_groups(block)
    masses = np.bincount(groups, weights)
    # Group 0 holds the rows that are missing or all in one bin, whose likelihood is at most 1.
    if masses[1:].sum() < rows.unit / 2:
        return np.inf
    return float(masses[1:].sum() ** 2 / (masses[1:] @ masses[1:]))
