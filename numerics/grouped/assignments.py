"""Gibbs moves on single rows: their clusters, and their rounded or missing values."""

import math

import numpy as np

from ..sampling.streams import compiled
from .kernels import decay, draw_gamma, invert_root, square_root_into, vectorised, visit_atom
from .state import (
    CLUSTERS,
    CONCENTRATION,
    DISCOUNT,
    MOVES,
    NEXT_ROW,
    REST,
    SMALLEST_WEIGHT,
    STRENGTH,
    Rows,
    State,
)

# Where an emptied slot is put, so that it is no row's nearest atom.
_FAR_AWAY = 1e100


@vectorised
def assign_rows(rng: np.random.Generator, rows: Rows, state: State) -> bool:
    """Draw each row's cluster, or a new one. False means: make room, and call again.

    This is the direct assignment of Teh, Jordan, Beal and Blei (JASA 101, 2006), under a
    Pitman-Yor parent. It leaves empty slots for `close_gaps`.
    """
    values, labels, counts, weights = state.values, state.labels, state.counts, state.weights
    size, room, process = values.shape[1], len(weights), state.process
    used, concentration = state.tallies[CLUSTERS], process[CONCENTRATION]
    # In a group's whitened coordinates: the atoms, the row, and the root of a new cluster's law.
    atoms, point, wide = np.zeros((size, room)), np.zeros(size), np.zeros((size, size))
    urn, chances, totals = np.zeros(room), np.zeros(room), np.zeros(room)
    for group in range(len(counts)):
        for k in range(used):
            totals[k] += counts[group, k]
    for group in range(len(counts)):
        first, stop = max(rows.starts[group], state.tallies[NEXT_ROW]), rows.starts[group + 1]
        if first >= stop:
            continue
        root = state.roots[group]
        widening = _widen(root, wide)
        for k in range(used):
            _whiten_atom(state, group, k, atoms)
            urn[k] = counts[group, k] + concentration * weights[k]
        for row in range(first, stop):
            # One slot may go to this row, and one to each split that follows.
            if used + state.tallies[MOVES] + 2 > room:
                state.tallies[CLUSTERS], state.tallies[NEXT_ROW] = used, row
                return False
            old = labels[row]
            counts[group, old] -= 1
            totals[old] -= 1
            if totals[old] == 0:
                process[REST] += weights[old]
                weights[old], atoms[0, old] = 0.0, _FAR_AWAY
            urn[old] = counts[group, old] + concentration * weights[old]

            fresh = widening
            for i in range(size):
                entry = spread = 0.0
                for j in range(i + 1):
                    entry += root[i, j] * values[row, j]
                point[i] = entry
                for j in range(i + 1):
                    spread += wide[i, j] * point[j]
                fresh += spread * spread
                for k in range(used):
                    chances[k] = (chances[k] if i else 0.0) + (entry - atoms[i, k]) ** 2
            nearest = fresh
            for k in range(used):
                nearest = min(nearest, chances[k])
            urn[used], chances[used] = concentration * process[REST], fresh
            total = 0.0
            for k in range(used + 1):
                chances[k] = urn[k] * decay(0.5 * (chances[k] - nearest))
                total += chances[k]

            # Most rows stay, so their own cluster is tried first.
            new, position = old, rng.random() * total - chances[old]
            if position >= 0:
                new, chances[old] = 0, 0.0
                position -= chances[0]
                while position >= 0 and new < used:
                    new += 1
                    position -= chances[new]
            if new == used:
                new = _open_cluster(rng, state, group, row, used)
                used = max(used, new + 1)
                _whiten_atom(state, group, new, atoms)
            labels[row] = new
            counts[group, new] += 1
            totals[new] += 1
            urn[new] = counts[group, new] + concentration * weights[new]
    state.tallies[CLUSTERS], state.tallies[NEXT_ROW] = used, 0
    return True


@compiled
def _widen(root: np.ndarray, wide: np.ndarray) -> float:
    """The root and log-determinant of I + WW', the whitened covariance of a row on a new atom."""
    matrix = np.zeros(root.shape)
    for i in range(len(root)):
        matrix[i, i] = 1.0
        for j in range(i + 1):
            for k in range(j + 1):
                matrix[i, j] += root[i, k] * root[j, k]
    return invert_root(matrix, wide)


@compiled
def _whiten_atom(state: State, group: int, cluster: int, whitened: np.ndarray) -> None:
    for i in range(len(whitened)):
        entry = 0.0 if state.weights[cluster] > 0 else _FAR_AWAY
        for j in range(i + 1):
            entry += state.roots[group, i, j] * state.atoms[cluster, j]
        whitened[i, cluster] = entry


@compiled
def _open_cluster(rng: np.random.Generator, state: State, group: int, row: int, used: int) -> int:
    """Break a weight off the parent's rest, draw an atom near the row, and return their slot."""
    slot, occupied, size = used, 0, state.values.shape[1]
    for k in range(used):
        if state.weights[k] > 0:
            occupied += 1
        else:
            slot = k
    process = state.process
    taken = draw_gamma(rng, 1 - process[DISCOUNT])
    left = draw_gamma(rng, process[STRENGTH] + (occupied + 1) * process[DISCOUNT])
    state.weights[slot] = max(process[REST] * taken / (taken + left), SMALLEST_WEIGHT)
    process[REST] = max(process[REST] * left / (taken + left), SMALLEST_WEIGHT)
    precision, count, atom = np.zeros((1, size, size)), np.zeros(1), state.atoms[slot]
    square_root_into(state.roots[group], 1.0, precision[0])
    count[0] = 1.0
    visit_atom(rng, count, np.zeros((1, size)), precision, state.values[row], atom, 0.0)
    for i in range(size):
        atom[i] += state.values[row, i]
    return slot


@compiled
def close_gaps(state: State) -> None:
    """Renumber the occupied clusters from 0."""
    used, kept = state.tallies[CLUSTERS], 0
    places = np.empty(used, np.int32)
    for k in range(used):
        places[k] = kept
        if state.weights[k] > 0:
            if kept < k:
                state.weights[kept], state.weights[k] = state.weights[k], 0.0
                for i in range(state.atoms.shape[1]):
                    state.atoms[kept, i] = state.atoms[k, i]
                for group in range(len(state.counts)):
                    state.counts[group, kept], state.counts[group, k] = state.counts[group, k], 0
            kept += 1
    state.tallies[CLUSTERS] = kept
    if kept < used:
        for row in range(len(state.labels)):
            state.labels[row] = places[state.labels[row]]


@compiled
def impute_values(rng: np.random.Generator, rows: Rows, state: State) -> None:
    """Move each inexact value within its interval, under its Gaussian given the rest of its row."""
    values, atoms, centres, reaches = state.values, state.atoms, rows.centres, rows.reaches
    size = values.shape[1]
    precision = np.zeros((size, size))
    for group in range(len(state.roots)):
        square_root_into(state.roots[group], 1.0, precision)
        for row in range(rows.starts[group], rows.starts[group + 1]):
            for i in range(size):
                reach, curvature = reaches[row, i], precision[i, i]
                if reach == 0:
                    continue
                slope = 0.0
                for j in range(size):
                    slope += precision[i, j] * (values[row, j] - atoms[state.labels[row], j])
                # Two independence proposals: the Gaussian for a wide interval, else the uniform.
                if reach * reach * curvature > 1.5:
                    step = rng.standard_normal() / math.sqrt(curvature) - slope / curvature
                    accept = abs(values[row, i] + step - centres[row, i]) <= reach
                else:
                    step = centres[row, i] + reach * (2 * rng.random() - 1) - values[row, i]
                    accept = rng.standard_exponential() > step * (slope + 0.5 * step * curvature)
                if accept:
                    values[row, i] += step
