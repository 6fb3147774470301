"""Gibbs moves on the clusters of single rows."""

import numpy as np

from ..compilation import compiled
from .kernels import (
    decay,
    draw_gamma,
    draw_key,
    invert_root,
    square_root_into,
    uniform,
    vectorised,
    visit_atom,
)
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
# An atom is passed over if its density is below exp(-this) of another's, for all rows of a block.
_NEGLIGIBLE = 60.0


@vectorised
def assign_rows(rng: np.random.Generator, rows: Rows, state: State) -> bool:
    """Draw each row's cluster, or a new one. False means: make room, and call again.

    This is the direct assignment of Teh, Jordan, Beal and Blei (JASA 101, 2006), under a
    Pitman-Yor parent. It leaves empty slots for `close_gaps`.
    """
    values, labels, counts, weights = state.values, state.labels, state.counts, state.weights
    size, room, process = values.shape[1], len(weights), state.process
    used, concentration, key = state.tallies[CLUSTERS], process[CONCENTRATION], draw_key(rng)
    # In a group's whitened coordinates: the atoms, and the root of a new cluster's law.
    atoms, wide = np.zeros((size, room)), np.zeros((size, size))
    densities, work = np.empty((room, _BLOCK)), np.empty((size + 1, _BLOCK))
    needed = (
        2 * state.tallies[MOVES] + 1
    )  # One slot for a row, and one for each split that follows.
    masses, chances, totals = np.zeros(room), np.zeros(room), np.zeros(room, np.int64)
    near = np.zeros(room, np.uint32)
    for k in range(used):
        masses[k] = concentration * weights[k]
        for group in range(len(counts)):
            totals[k] += counts[group, k]
    for group in range(len(counts)):
        row, stop = max(rows.starts[group], state.tallies[NEXT_ROW]), rows.starts[group + 1]
        if row >= stop:
            continue
        root, held = state.roots[group], counts[group]
        widening = _widen(root, wide)
        for k in range(used):
            _whiten_atom(root, state.atoms, weights, k, atoms)
        while row < stop:
            if used + needed > room:
                state.tallies[CLUSTERS], state.tallies[NEXT_ROW] = used, row
                return False
            old, end = labels[row], min(row + _BLOCK, stop)
            if totals[old] == 1:
                # A row that was alone will probably open a cluster, which would spoil a block.
                process[REST] += weights[old]
                weights[old], masses[old], atoms[0, old], end = 0.0, 0.0, _FAR_AWAY, row + 1
            masses[used] = concentration * process[REST]
            count = _fill_densities(
                values[row:end], root, wide, widening, atoms, used, work, densities, near
            )
            done, opening = _draw_block(
                key, row, labels[row:end], near[:count], densities, held, masses, totals, chances
            )
            row += done
            if opening:
                new = labels[row] = _open_cluster(rng, state, group, row, used)
                held[new], totals[new], masses[new] = 1, 1, concentration * weights[new]
                used, row = max(used, new + 1), row + 1
                _whiten_atom(root, state.atoms, weights, new, atoms)
    state.tallies[CLUSTERS], state.tallies[NEXT_ROW] = used, 0
    return True


@compiled
def _draw_block(
    key: np.uint64,
    first: int,
    labels: np.ndarray,
    near: np.ndarray,
    densities: np.ndarray,
    held: np.ndarray,
    masses: np.ndarray,
    totals: np.ndarray,
    chances: np.ndarray,
) -> tuple[int, bool]:
    """Move rows among the `near` slots, until one is alone or takes the last, a new cluster.

    Returns how many were placed, and whether the next was lifted to open a cluster.
    """
    for row in range(len(labels)):
        old, total = np.uint32(labels[row]), 0.0
        if row and totals[old] == 1:
            return row, False
        held[old] -= 1
        totals[old] -= 1
        for place in range(len(near)):
            k = near[place]
            total += (held[k] + masses[k]) * densities[k, row]
            chances[place] = total
        position, choice = uniform(key, first + row) * total, 0
        while chances[choice] <= position and choice < len(near) - 1:
            choice += 1
        if choice == len(near) - 1:
            return row, True
        new = labels[row] = near[np.uint32(choice)]
        held[new] += 1
        totals[new] += 1
    return len(labels), False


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
    near: np.ndarray,
) -> int:
    """Each row's density under each atom and then under a new one, relative to the greatest.

    It lists the slots that matter in `near`, and returns their number.
    """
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
    listed = 0
    for k in range(used + 1):
        reached = 0
        for row in range(count):
            reached += densities[k, row] - work[0, row] < 2 * _NEGLIGIBLE
        if reached or k == used:
            near[listed], listed = k, listed + 1
            for row in range(count):
                densities[k, row] = decay(0.5 * (densities[k, row] - work[0, row]))
    return listed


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
def _whiten_atom(
    root: np.ndarray, atoms: np.ndarray, weights: np.ndarray, cluster: int, whitened: np.ndarray
) -> None:
    for i in range(len(whitened)):
        entry = 0.0 if weights[cluster] > 0 else _FAR_AWAY
        for j in range(i + 1):
            entry += root[i, j] * atoms[cluster, j]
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
def relabel(
    rows: Rows, state: State, members: np.ndarray, slots: np.ndarray, places: np.ndarray
) -> None:
    """Move each member to the cluster in its place among the `slots`."""
    counts, labels, groups = state.counts, state.labels, rows.groups
    for position in range(len(members)):
        row, new = members[position], slots[places[position]]
        counts[groups[row], labels[row]] -= 1
        counts[groups[row], new] += 1
        labels[row] = new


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
