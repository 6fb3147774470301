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
# Densities are computed for this many rows at once, which lets them use SIMD.
_BLOCK = 64


@vectorised
def assign_rows(rng: np.random.Generator, rows: Rows, state: State) -> bool:
    """Draw each row's cluster, or a new one. False means: make room, and call again.

    This is the direct assignment of Teh, Jordan, Beal and Blei (JASA 101, 2006), under a
    Pitman-Yor parent. It leaves empty slots for `close_gaps`.
    """
    values, labels, counts, weights = state.values, state.labels, state.counts, state.weights
    size, room, process = values.shape[1], len(weights), state.process
    used, concentration = state.tallies[CLUSTERS], process[CONCENTRATION]
    # In a group's whitened coordinates: the atoms, and the root of a new cluster's law.
    atoms, wide = np.zeros((size, room)), np.zeros((size, size))
    densities, work = np.zeros((room, _BLOCK)), np.zeros((size + 1, _BLOCK))
    needed = state.tallies[MOVES] + 2  # One slot for a row, and one for each split that follows.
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
        block = ready = first
        for row in range(first, stop):
            if used + needed > room:
                state.tallies[CLUSTERS], state.tallies[NEXT_ROW] = used, row
                return False
            old = labels[row]
            counts[group, old] -= 1
            totals[old] -= 1
            if totals[old] == 0:
                process[REST] += weights[old]
                weights[old], atoms[0, old] = 0.0, _FAR_AWAY
                ready = row
            urn[old] = counts[group, old] + concentration * weights[old]

            if row >= ready:
                # A row that was alone will probably open a cluster, which spoils the block.
                block, ready = row, min(row + (_BLOCK if totals[old] else 1), stop)
                _fill_densities(
                    values[block:ready], root, wide, widening, atoms, used, work, densities
                )
            urn[used], total = concentration * process[REST], 0.0
            for k in range(used + 1):
                chances[k] = urn[k] * densities[k, row - block]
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
                used, ready = max(used, new + 1), row
                _whiten_atom(state, group, new, atoms)
            labels[row] = new
            counts[group, new] += 1
            totals[new] += 1
            urn[new] = counts[group, new] + concentration * weights[new]
    state.tallies[CLUSTERS], state.tallies[NEXT_ROW] = used, 0
    return True


@vectorised
def _fill_densities(
    values: np.ndarray,
    root: np.ndarray,
    wide: np.ndarray,
    widening: float,
    atoms: np.ndarray,
    used: int,
    work: np.ndarray,
    densities: np.ndarray,
) -> None:
    """Each row's density under each atom and then under a new one, relative to the greatest."""
    count, size = values.shape
    for k in range(used + 1):
        for row in range(count):
            densities[k, row] = widening if k == used else 0.0
    for i in range(size):
        for row in range(count):
            work[i, row] = work[size, row] = 0.0
        for j in range(i + 1):
            factor = root[i, j]
            for row in range(count):
                work[i, row] += factor * values[row, j]
        for j in range(i + 1):
            factor = wide[i, j]
            for row in range(count):
                work[size, row] += factor * work[j, row]
        for row in range(count):
            densities[used, row] += work[size, row] ** 2
        for k in range(used):
            atom = atoms[i, k]
            for row in range(count):
                densities[k, row] += (work[i, row] - atom) ** 2
    for row in range(count):
        work[0, row] = densities[used, row]
    for k in range(used):
        for row in range(count):
            work[0, row] = min(work[0, row], densities[k, row])
    for k in range(used + 1):
        for row in range(count):
            densities[k, row] = decay(0.5 * (densities[k, row] - work[0, row]))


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
