"""One clustering for the whole posterior, with no matrix of pairs of rows.

Each atom of each draw is given to one cluster. That undoes label switching, and joins the
overlapping atoms that a draw spends on one cluster. The clusters minimise the expected variation of
information (Wade and Ghahramani, Bayesian Analysis 13, 2018) on a sample of rows, by a local search
that needs only tables of clusters against atoms.
"""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array
from scipy.special import xlogy

from .draws import Draw, evenly
from .state import Rows

_SAMPLED_ROWS, _ROWS_OF_EACH_ATOM = 2000, 3
_COMPARED_DRAWS, _STARTS, _MOST_PASSES = 40, 4, 20


def cluster_atoms(rows: Rows, labels: np.ndarray, draws: Sequence[Draw]) -> list[np.ndarray]:
    """The cluster of each atom of each draw, from 0 for the largest.

    `labels` is any one partition from the chain, and brings rare clusters into the sample.
    """
    shuffled = np.random.default_rng(0).permutation(len(labels))
    rare = [shuffled[labels[shuffled] == k][:_ROWS_OF_EACH_ATOM] for k in range(labels.max() + 1)]
    chosen = np.unique(np.concatenate([shuffled[:_SAMPLED_ROWS], *rare]))
    points, groups, scales = rows.recorded[chosen], rows.groups[chosen], rows.scales()

    def memberships(draw: Draw) -> np.ndarray:
        chances = np.zeros((len(points), len(draw.atoms)))
        draw.expected(scales).add_memberships(points, groups, np.arange(len(draw.atoms)), chances)
        return chances

    compared = [memberships(draw) for draw in evenly(draws, _COMPARED_DRAWS)]
    chances = np.hstack(compared)
    searches = [
        _search(start.argmax(axis=1), chances, len(compared)) for start in evenly(compared, _STARTS)
    ]
    members = _indicators(min(searches, key=lambda search: search[0])[1])
    owners = [(members @ memberships(draw)).argmax(axis=0) for draw in draws]
    sizes = np.bincount(
        np.concatenate(owners), np.concatenate([draw.counts.sum(axis=0) for draw in draws])
    )
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    return [ranks[owner] for owner in owners]


def _indicators(labels: np.ndarray) -> csr_array:
    places = np.unique(labels, return_inverse=True)[1]
    return csr_array((np.ones(len(labels)), (places, np.arange(len(labels)))))


def _joining(counts: np.ndarray, cluster: int) -> np.ndarray:
    """The rise in the total of n log n, if `cluster` joined each of the clusters."""
    own, joined = xlogy(counts, counts), counts + counts[cluster]
    return xlogy(joined, joined) - own - own[cluster]


def _search(labels: np.ndarray, chances: np.ndarray, draws: int) -> tuple[float, np.ndarray]:
    """Merge clusters and move rows, in turn, while the variation of information falls."""
    best = np.inf, labels
    for _ in range(_MOST_PASSES):
        labels = np.unique(labels, return_inverse=True)[1]
        tables = np.asarray(_indicators(labels) @ chances)
        for cluster in range(len(tables) - 1, -1, -1):
            # Atoms that hold none of the cluster add nothing to the change in the loss.
            shared, sizes = tables[:, tables[cluster] > 1e-6], tables.sum(axis=1) / draws
            changes = _joining(sizes, cluster) - 2 * _joining(shared, cluster).sum(axis=1) / draws
            changes[cluster] = 0
            if changes[other := changes.argmin()] < -1e-9:
                tables[other], tables[cluster] = tables[other] + tables[cluster], 0
                labels[labels == cluster] = other
        tables, labels = tables[np.unique(labels)], np.unique(labels, return_inverse=True)[1]
        sizes = np.bincount(labels)
        loss = float(xlogy(sizes, sizes).sum() - 2 * xlogy(tables, tables).sum() / draws)
        if loss > best[0] - 1e-6:
            break
        best = loss, labels
        gains = 2 * chances @ np.log(tables + 0.5).T / draws - np.log(sizes + 0.5)
        labels = gains.argmax(axis=1)
    return best
