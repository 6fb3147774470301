"""The weighted rows that a model is fitted to or scores, read in cache-sized chunks."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from .layout import Layout
from .totals import row_totals

# Not a power of two, whose strides would collide in the cache.
CHUNK_ROWS = 8000


@dataclass(frozen=True)
class Rows:
    """The rows `order` of the matrix `source`, which is never copied whole."""

    layout: Layout
    source: np.ndarray
    order: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, layout: Layout, source: np.ndarray, weights: np.ndarray | None = None) -> "Rows":
        """All rows as they come."""
        count = len(source)
        return cls(layout, source, np.arange(count), np.ones(count) if weights is None else weights)

    def __len__(self) -> int:
        return len(self.order)

    @cached_property
    def chunks(self) -> list[slice]:
        return [slice(start, start + CHUNK_ROWS) for start in range(0, len(self), CHUNK_ROWS)]

    @cached_property
    def unit(self) -> float:
        """The weight of one observation: 1, or less if the weights are smaller on average."""
        return min(1.0, float(self.weights.mean()))

    def take(self, positions: np.ndarray) -> "Rows":
        return replace(self, order=self.order[positions], weights=self.weights[positions])

    def detached(self) -> "Rows":
        """A copy, which later changes to the caller's table do not reach."""
        return Rows.of(self.layout, self.source[self.order], self.weights)

    def values(self, block: int, chunk: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A block as it was given, with zeros throughout where it is missing."""
        values = self.source[self.order[chunk], self.layout.slices[block]]
        values[np.isnan(values)] = 0
        return values

    def present(self, block: int, chunk: slice = slice(None)) -> np.ndarray:
        """Which rows have the block."""
        return row_totals(self.values(block, chunk)) > 0

    @cached_property
    def presence(self) -> np.ndarray:
        """`present`, as blocks by rows."""
        blocks = range(len(self.layout.blocks))
        return np.array([np.hstack([self.present(b, c) for c in self.chunks]) for b in blocks])

    def shares(self, block: int, chunk: slice | np.ndarray = slice(None)) -> np.ndarray:
        """A block divided by its row totals, with zeros throughout where it is missing."""
        values = self.values(block, chunk)
        totals = row_totals(values)
        values /= np.where(totals > 0, totals, 1)[:, None]
        return values

    def all_shares(self, chunk: slice = slice(None)) -> np.ndarray:
        """The shares of every block, side by side."""
        return np.hstack([self.shares(block, chunk) for block in range(len(self.layout.blocks))])

    def modelled(self, block: int, chunk: slice | np.ndarray) -> np.ndarray:
        """What the likelihood sees of a block: its counts or its shares."""
        return (self.values if self.layout.blocks[block].counts else self.shares)(block, chunk)

    def filled_shares(self, block: int, chunk: slice | np.ndarray = slice(None)) -> np.ndarray:
        """Shares with each zero at 0.65 of its limit, for distances and never for likelihoods."""
        shares = self.shares(block, chunk)
        limit = self.layout.blocks[block].detection_limit
        filled = np.where(shares > 0, shares, max(0.65 * limit, np.finfo(float).tiny))
        return filled / filled.sum(axis=1, keepdims=True)

    def fingerprints(self, blocks: list[int]) -> np.ndarray:
        """A number per row that is equal for equal rows, whatever the order of rows and bins.

        It is 0 for a row in which these blocks are all missing.
        """
        prints = np.zeros(len(self))
        for block in blocks:
            level = np.sum([self.weights[c] @ self.modelled(block, c) for c in self.chunks], axis=0)
            # Each bin is known by its mean, so that its position plays no part.
            keys = 2 + np.sin(1000 * np.log1p(level / self.weights.sum()))
            for chunk in self.chunks:
                roots = np.sqrt(np.sqrt(self.modelled(block, chunk)))
                prints[chunk] += np.einsum("ij,j->i", roots, keys)
        return prints

    def tie_groups(self, block: int) -> np.ndarray:
        """For each row, a number shared by the rows that equal it in one block.

        It is 0 where the block is missing or has all its mass in one bin.
        """
        if block not in self._tie_groups:
            groups = np.unique(self.fingerprints([block]), return_inverse=True)[1] + 1
            for chunk in self.chunks:
                groups[chunk] *= np.count_nonzero(self.values(block, chunk), axis=1) > 1
            self._tie_groups[block] = groups
        return self._tie_groups[block]

    @cached_property
    def _tie_groups(self) -> dict[int, np.ndarray]:
        return {}

    def merged(self) -> "Rows":
        """Distinct, informative rows in a canonical order, each with the weight of its copies.

        Random starts drawn from these depend neither on the order of the table nor on whether
        a row is repeated or weighted.
        """
        prints = self.fingerprints(list(range(len(self.layout.blocks))))
        prints[self.weights == 0] = 0
        ranked = np.argsort(prints)
        prints = prints[ranked]
        first = np.searchsorted(prints, 0, side="right")
        ranked, prints = ranked[first:], prints[first:]
        new = np.concatenate([[True], prints[1:] != prints[:-1]])
        del prints
        ties = np.flatnonzero(~new)
        for block in range(len(self.layout.blocks)):
            for start in range(0, len(ties), CHUNK_ROWS):
                part = ties[start : start + CHUNK_ROWS]
                later, earlier = (self.modelled(block, ranked[at]) for at in (part, part - 1))
                new[part] |= (later != earlier).any(axis=1)
        starts = np.flatnonzero(new)
        weights = np.add.reduceat(self.weights[ranked], starts)
        return replace(self, order=self.order[ranked[starts]], weights=weights)
