"""What the compiled moves read and change.

Coordinates are scaled so that the base measure is N(0, I). The groups' weights and the atoms that
hold no row are integrated out, so nothing is truncated. With K occupied atoms of parent weights
b_k, the rest of the parent's mass r, and n_jk rows of group j on atom k, the prior density is

    c_K r^(strength + K discount - 1) prod_k b_k^(-1 - discount)
        prod_j [prod_k (concentration b_k)_(n_jk)] / (concentration)_(n_j),

where (x)_n is a rising factorial and
c_(K+1) / c_K = Gamma(strength + K discount + 1) / Gamma(strength + (K + 1) discount)
/ Gamma(1 - discount).
"""

from typing import NamedTuple

import numpy as np

# Positions in `State.process` and in `State.tallies`.
CONCENTRATION, DISCOUNT, STRENGTH, REST = range(4)
CLUSTERS, NEXT_ROW, FAILURES, MOVES = range(4)
# Keeps a weight that underflows inside the domain of log and lgamma.
SMALLEST_WEIGHT = 1e-200


class Rows(NamedTuple):
    """Rows sorted by group. Each true value lies within `reaches` of `centres`.

    A reach is 0 for an exact value and infinite for a missing one. Group j has the rows from
    `starts[j]` to `starts[j + 1]`. The last group is empty, and stands for a new one.
    """

    centres: np.ndarray
    reaches: np.ndarray
    groups: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, widths: np.ndarray, groups: np.ndarray, count: int) -> "Rows":
        """From rows in any order, with NaN for what is missing, in `count` groups."""
        order = np.argsort(groups, kind="stable")
        values, groups = values[order], groups[order].astype(np.int64)
        reaches = np.where(np.isnan(values), np.inf, widths[order] / 2)
        centres = np.ascontiguousarray(np.nan_to_num(values))
        starts = np.searchsorted(groups, np.arange(count + 2))
        return cls(centres, np.ascontiguousarray(reaches), groups, starts)

    def typical_steps(self) -> np.ndarray:
        """For each column, the width of a typical distinct value's interval."""
        steps = []
        for centres, reaches in zip(self.centres.T, self.reaches.T, strict=True):
            present = np.isfinite(reaches)
            first = np.unique(centres[present], return_index=True)[1]
            steps.append(2 * np.median(reaches[present][first]))
        return np.array(steps)

    def observed(self, chosen: np.ndarray | slice) -> np.ndarray:
        """The chosen rows as they were recorded."""
        return np.where(np.isinf(self.reaches[chosen]), np.nan, self.centres[chosen])


class Prior(NamedTuple):
    """Costeps are inverse Wishart(degrees, scale): whole if `full`, else entry by entry.

    `fixed` holds the concentration, discount and strength, with NaN for one that is learnt.
    """

    scale: np.ndarray
    degrees: float
    full: bool
    fixed: np.ndarray


class State(NamedTuple):
    """One chain. The arrays indexed by cluster have spare slots, which hold zeros."""

    values: np.ndarray  # The rows, with rounded and missing values imputed.
    labels: np.ndarray
    counts: np.ndarray  # By group and cluster.
    atoms: np.ndarray
    weights: np.ndarray  # Under the parent.
    roots: np.ndarray  # Each group's lower triangular W, for which W'W is its precision.
    guides: np.ndarray  # Roots that stay fixed while draws are kept, and shape proposals.
    process: np.ndarray
    tallies: np.ndarray

    def tune(self) -> None:
        """Fit the split-merge moves to where the chain is. This is for warm-up only."""
        self.guides[:] = self.roots
        self.tallies[MOVES] = 3 + self.tallies[CLUSTERS] // 4

    def with_room(self) -> "State":
        """The same state with twice the slots."""
        extra = len(self.weights)
        return self._replace(
            counts=np.pad(self.counts, ((0, 0), (0, extra))),
            atoms=np.pad(self.atoms, ((0, extra), (0, 0))),
            weights=np.pad(self.weights, (0, extra)),
        )


def state_from(
    rows: Rows,
    *,
    values: np.ndarray,
    labels: np.ndarray,
    atoms: np.ndarray,
    root: np.ndarray,
    process: np.ndarray,
) -> State:
    """A state with equal parent weights, in which every group has the same `root`."""
    used, labels = np.unique(labels, return_inverse=True)
    groups, clusters = len(rows.starts) - 1, len(used)
    counts = np.bincount(rows.groups * clusters + labels, minlength=groups * clusters)
    roots = np.tile(root, (groups, 1, 1))
    share = 1 / (clusters + 1)
    return State(
        values=values,
        labels=labels.astype(np.int32),
        counts=counts.reshape(groups, clusters),
        atoms=atoms[used],
        weights=np.full(clusters, share),
        roots=roots,
        guides=roots.copy(),
        process=np.append(process, share),
        tallies=np.array([clusters, 0, 0, 2]),
    )
