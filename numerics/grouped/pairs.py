"""What the moves that split or merge have in common: the choice of a pair, and its prior."""

import math

import numpy as np

from ..compilation import compiled
from .state import CLUSTERS, DISCOUNT, REST, STRENGTH, Prior, State


@compiled
def _affinity(prior: Prior, atom: np.ndarray, other: np.ndarray) -> float:
    """How readily two atoms are proposed for a merge."""
    distance = 0.0
    for i in range(len(atom)):
        distance += (atom[i] - other[i]) ** 2 * prior.degrees / prior.scale[i, i]
    return 1 / (4 + len(atom) + distance) ** 2


@compiled
def draw_partner(rng: np.random.Generator, prior: Prior, state: State, first: int) -> int:
    partner, total = first, 0.0
    for k in range(state.tallies[CLUSTERS]):
        if k != first:
            affinity = _affinity(prior, state.atoms[first], state.atoms[k])
            total += affinity
            if rng.random() * total < affinity:
                partner = k
    return partner


@compiled
def log_split_prior(
    prior: Prior, state: State, first: int, second: int, atom: np.ndarray, other: np.ndarray
) -> float:
    """The parent's factor for one more atom, times the odds that a merge picks the halves, at
    `atom` and `other`, against a split picking their union. In a split, `second` is a spare slot.
    """
    fewer, total = 1, _affinity(prior, atom, other)
    for k in range(state.tallies[CLUSTERS]):
        if k != first and k != second:
            fewer, total = fewer + 1, total + _affinity(prior, atom, state.atoms[k])
    discount = state.process[DISCOUNT]
    rest_shape = state.process[STRENGTH] + fewer * discount
    log_odds = math.log(_affinity(prior, atom, other) / total * fewer / (fewer + 1))
    log_odds += math.lgamma(rest_shape + 1) - math.lgamma(rest_shape + discount)
    return log_odds + discount * math.log(state.process[REST]) - math.lgamma(1 - discount)


@compiled
def members_of(labels: np.ndarray, first: int, second: int) -> np.ndarray:
    """The rows of both clusters, in order."""
    members, count = np.empty(len(labels) + 1, np.int32), 0
    for row in range(len(labels)):
        members[np.uint32(count)] = row
        count += (labels[row] == first) | (labels[row] == second)
    return members[:count]
