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
CLUSTERS, NEXT_ROW, FAILURES, MOVES, RIDGES = range(5)
# Keeps a weight that underflows inside the domain of log and lgamma.
SMALLEST_WEIGHT = 1e-200
# The size of the average group from which the Hamiltonian move repays its cost.
_ROWS_FOR_RIDGES = 100


class Scales(NamedTuple):
    """How each column is recorded: rounded to its step, and clipped to its least and greatest."""

    steps: np.ndarray
    least: np.ndarray
    greatest: np.ndarray


class Rows(NamedTuple):
    """Rows sorted by group. Each true value lies from `lows` to `highs`, which may be infinite.

    `recorded` has NaN for what is missing, `heaped` marks the values that are a heap's excess, and
    `inexact` lists the columns with any interval. Group j has the rows from `starts[j]` to
    `starts[j + 1]`. The last group is empty, and stands for a new one.
    """

    recorded: np.ndarray
    lows: np.ndarray
    highs: np.ndarray
    heaped: np.ndarray
    inexact: np.ndarray
    groups: np.ndarray
    starts: np.ndarray

    @classmethod
    def of(
        cls,
        recorded: np.ndarray,
        lows: np.ndarray,
        highs: np.ndarray,
        groups: np.ndarray,
        heaped: np.ndarray,
    ) -> "Rows":
        """From rows in any order, whose groups are numbered from 0."""
        order = np.argsort(groups, kind="stable")
        recorded, groups = np.ascontiguousarray(recorded[order]), groups[order].astype(np.int64)
        lows, highs = (
            np.ascontiguousarray(np.where(np.isnan(recorded), unbounded, ends[order]))
            for ends, unbounded in ((lows, -np.inf), (highs, np.inf))
        )
        starts = np.searchsorted(groups, np.arange(groups[-1] + 3))
        inexact = np.flatnonzero((lows < highs).any(axis=0))
        return cls(
            recorded, lows, highs, np.ascontiguousarray(heaped[order]), inexact, groups, starts
        )

    def filled(self) -> np.ndarray:
        """The recorded values, with a column's median for what is missing."""
        return np.where(np.isnan(self.recorded), np.nanmedian(self.recorded, axis=0), self.recorded)

    def scales(self) -> Scales:
        """A column's step is a typical distinct value's width. It is clipped at an open end."""
        found = []
        for column, heaped in enumerate(self.heaped.T):
            recorded, lows, highs = (part[~heaped, column] for part in self[:3])
            below, above = np.isfinite(lows), np.isfinite(highs)
            first = np.unique(recorded[below & above], return_index=True)[1]
            step = np.median((highs - lows)[below & above][first]) if len(first) else 0.0
            least = recorded[above & ~below].max(initial=-np.inf)
            found.append([step, least, recorded[below & ~above].min(initial=np.inf)])
        return Scales(*np.array(found).T.copy())


class Prior(NamedTuple):
    """Covariances are inverse Wishart(degrees, scale): whole if `full`, else entry by entry.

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
    ridges = values.shape[1] == 1 and len(values) >= _ROWS_FOR_RIDGES * (groups - 1)
    return State(
        values=values,
        labels=labels.astype(np.int32),
        counts=counts.reshape(groups, clusters),
        atoms=atoms[used],
        weights=np.full(clusters, share),
        roots=roots,
        guides=roots.copy(),
        process=np.append(process, share),
        tallies=np.array([clusters, 0, 0, 3, ridges]),
    )
