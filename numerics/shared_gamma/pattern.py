"""Which gamma stands behind each bin, as a graph that joins each block to its gammas."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Integral
from typing import Any

import numpy as np


@dataclass(frozen=True)
class Pattern:
    """`blocks[j][l]` is the gamma of bin l in block j. Gammas are numbered from 0, without gaps."""

    blocks: tuple[tuple[int, ...], ...]

    @classmethod
    def checked(cls, pattern: Any, sizes: Sequence[int] | None = None) -> "Pattern":
        try:
            blocks = tuple(tuple(block) for block in pattern)
        except TypeError:
            blocks = ()
        gammas = [gamma for block in blocks for gamma in block]
        if (
            not blocks
            or min(map(len, blocks)) < 2
            or not all(isinstance(g, Integral) and not isinstance(g, bool) for g in gammas)
        ):
            raise ValueError(
                "a pattern lists, for each block, the number of the gamma of each of its bins, "
                f"as in [[0, 1], [1, 2]]; got {pattern!r}"
            )
        if set(gammas) != set(range(len(set(gammas)))):
            raise ValueError(f"a pattern numbers its gammas from 0 without gaps, got {pattern!r}")
        found = cls(tuple(tuple(map(int, block)) for block in blocks))
        if sizes is not None and found.sizes != tuple(sizes):
            raise ValueError(f"the pattern has blocks of {found.sizes} bins, the table of {sizes}")
        return found

    @classmethod
    def of(cls, labels: Any, sizes: Sequence[int]) -> "Pattern":
        """The pattern in which bins with equal labels share a gamma."""
        numbers: dict[Any, int] = {}
        flat = (numbers.setdefault(label, len(numbers)) for label in labels)
        return cls(tuple(tuple(next(flat) for _ in range(size)) for size in sizes))

    @classmethod
    def joining(cls, groups: Sequence[Sequence[int]], sizes: Sequence[int]) -> "Pattern":
        """The pattern in which the bins of each group share a gamma, and no others do."""
        labels = np.arange(sum(sizes))
        for group in groups:
            labels[np.isin(labels, labels[list(group)])] = labels[group[0]]
        return cls.of(labels, sizes)

    @cached_property
    def sizes(self) -> tuple[int, ...]:
        return tuple(map(len, self.blocks))

    @cached_property
    def gammas(self) -> np.ndarray:
        """The gamma of each bin, blocks side by side."""
        return np.concatenate(self.blocks)

    @property
    def count(self) -> int:
        return int(self.gammas.max()) + 1

    @property
    def links(self) -> int:
        return len(self.gammas) - self.count

    def holders(self, gamma: int) -> list[int]:
        return [j for j, block in enumerate(self.blocks) for own in block if own == gamma]

    def trees(self, names: Sequence[str] | None = None) -> list[list[int]]:
        """The blocks of each tree, each sharing one gamma with those before it.

        A cycle ties some ratios of shares exactly, so it is an error; `names` name the blocks.
        """
        names = names or [str(j) for j in range(len(self.blocks))]
        routes: dict[int, list[str]] = {}
        trees, crossed = [], set()
        for root in range(len(self.blocks)):
            if root in routes:
                continue
            routes[root] = [f"block {names[root]}"]
            trees.append(tree := [root])
            for block in tree:
                for gamma in set(self.blocks[block]) - crossed:
                    crossed.add(gamma)
                    others = self.holders(gamma)
                    others.remove(block)
                    for other in others:
                        route = [*routes[block], f"gamma {gamma}", f"block {names[other]}"]
                        if other in routes:
                            raise ValueError(_cycle_message(route, routes[other]))
                        routes[other] = route
                        tree.append(other)
        return trees


def _cycle_message(route: list[str], other: list[str]) -> str:
    """From two routes between the same ends."""
    fork = 0
    while fork + 1 < len(other) and route[fork + 1] == other[fork + 1]:
        fork += 1
    cycle = " - ".join([*route[fork:], *other[fork:-1][::-1]])
    return (
        f"the pattern has the cycle {cycle}, which ties ratios of shares exactly, so there is no "
        "density; share fewer gammas, or use the copula model (model 3), which joins any bins"
    )
