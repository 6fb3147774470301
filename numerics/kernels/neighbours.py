"""What nearest neighbours tell about centres: which are near-copies, and what they lack."""

from dataclasses import replace

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.neighbors import NearestNeighbors

from .points import Points

_NEIGHBOURS = 16
_GAP = 4


def twin_groups(points: Points) -> np.ndarray:
    """A number for each point, shared by its ties and its twins.

    Twins repeat one another up to rounding or noise: they are a point's nearest few neighbours,
    if the next is four times as far away. In a sample from a density that happens by chance to
    few points, and they lose only a neighbour.
    """
    _, firsts, groups = np.unique(points.ties, return_index=True, return_inverse=True)
    count = len(firsts)
    # In a handful of rows, a close pair is as likely to be a class.
    if count <= _NEIGHBOURS:
        return groups
    roots = np.exp(points.logs[firsts] / 2)
    distances, neighbours = NearestNeighbors(n_neighbors=_NEIGHBOURS).fit(roots).kneighbors()
    gaps = distances[:, 1:] > _GAP * distances[:, :-1]
    owners, ranks = np.nonzero(np.logical_or.accumulate(gaps[:, ::-1], axis=1)[:, ::-1])
    links = coo_array((np.ones(len(owners)), (owners, neighbours[owners, ranks])), (count, count))
    return connected_components(links, directed=False)[1][groups]


def completed(points: Points) -> Points:
    """Each point with the blocks that it lacks taken from the nearest point that has them all.

    Dropping such points would distort the estimate wherever blocks go missing more often.
    """
    whole = points.present.all(axis=1)
    if whole.all() or not whole.any():
        return points
    logs, roots = points.logs.copy(), np.exp(points.logs / 2)
    for present in np.unique(points.present[~whole], axis=0):
        rows, known = (points.present == present).all(axis=1), np.repeat(present, points.sizes)
        finder = NearestNeighbors(n_neighbors=1).fit(roots[whole][:, known])
        donors = finder.kneighbors(roots[rows][:, known])[1][:, 0]
        logs[rows] = np.where(known, logs[rows], points.logs[whole][donors])
    return replace(points, logs=logs, present=np.ones_like(points.present))
