"""Rows as points inside the simplex, where kernels are centred and evaluated."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..compositions.rows import Rows

_TIE_PRECISION = 1e-6


@dataclass(frozen=True, eq=False)
class Points:
    """Log-shares in blocks of the given `sizes`; they are 0 throughout a missing block.

    `ties` has a number for each row, which is equal where the rows were.
    """

    sizes: tuple[int, ...]
    logs: np.ndarray
    present: np.ndarray
    ties: np.ndarray

    def __len__(self) -> int:
        return len(self.logs)

    def take(self, positions: np.ndarray | slice) -> "Points":
        parts = (self.logs, self.present, self.ties)
        return Points(self.sizes, *(part[positions] for part in parts))


def place(
    rows: Rows, blocks: Sequence[int], nodes: np.ndarray | None = None
) -> tuple[Points, np.ndarray]:
    """Some blocks, with each zero put below its detection limit; and the log-volume of the zeros.

    Row i takes the node `nodes[i]` of a sequence that fills that region evenly. By default all
    rows take different nodes, so zeros form no spike. Density times volume, averaged over nodes,
    is the probability of the zeros, as in the likelihood of a Dirichlet mixture.
    """
    nodes = np.arange(len(rows)) if nodes is None else nodes
    logs, present, marks, volumes = [], [], [], np.zeros(len(rows))
    for position in blocks:
        block, shares = rows.layout.blocks[position], rows.shares(position)
        seen = shares.any(axis=1, keepdims=True)
        zeros = (shares == 0) & seen
        part = np.log(np.where(shares > 0, shares, 1))
        marks.append(_marks(part - zeros * 1e3, position))
        if zeros.any():
            count = zeros.sum(axis=1, keepdims=True)
            # Together the zeros of a row cannot take more than all of it.
            limits = np.log(np.minimum(block.detection_limit, 0.9 / np.maximum(count, 1)))
            hidden = limits + np.log(_fractions(nodes, zeros, position))
            rest = np.log1p(-np.sum(np.exp(hidden) * zeros, axis=1, keepdims=True))
            part = np.where(zeros, hidden, part + rest)
            volumes += (count * limits + (len(block.columns) - count - 1) * rest)[:, 0]
        logs.append(part)
        present.append(seen)
    sizes = tuple(rows.layout.sizes[position] for position in blocks)
    return Points(sizes, np.hstack(logs), np.hstack(present), np.sum(marks, axis=0)), volumes


def have_zeros(rows: Rows, blocks: Sequence[int]) -> np.ndarray:
    return np.any([(rows.values(b) == 0).any(axis=1) & rows.present(b) for b in blocks], axis=0)


def _fractions(nodes: np.ndarray, zeros: np.ndarray, block: int) -> np.ndarray:
    """A Kronecker sequence in (0, 1): the golden ratio for a row's first zero, then other roots."""
    order = np.cumsum(zeros, axis=1)
    steps = np.where(order + block == 1, (5**0.5 - 1) / 2, np.sqrt(order + np.pi * (1 + block)))
    return np.clip((0.5 + nodes[:, None] * steps) % 1, 1e-6, 1)


def _marks(logs: np.ndarray, block: int) -> np.ndarray:
    """A hash of each row, blind to the last digits that dividing by a total disturbs."""
    keys = np.random.default_rng(block).integers(2**62, size=logs.shape[1]) * 2 + 1
    return np.rint(logs / _TIE_PRECISION).astype(np.int64) @ keys
