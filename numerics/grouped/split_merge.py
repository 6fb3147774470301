"""Split one cluster in two, or merge two, in all groups at once.

Rows are allocated in sequence, as in Dahl and Newcomb (J. Stat. Comput. Simul. 92, 2022). The
covariances are integrated out: in a location mixture a split pays only if they shrink with it.
Arrays here are indexed by part: 0 and 1 are the halves, and 2 is their union.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compilation import compiled
from .kernels import draw_gamma, invert_root, square_root_into, visit_atom
from .pairs import draw_partner, log_split_prior, members_of
from .state import CLUSTERS, CONCENTRATION, DISCOUNT, FAILURES, Prior, Rows, State


class Parts(NamedTuple):
    """Counts and sums by part and group. Sums and atoms are measured from `origin`."""

    counts: np.ndarray
    sums: np.ndarray
    offsets: np.ndarray
    weights: np.ndarray
    origin: np.ndarray


@compiled
def split_or_merge(
    rng: np.random.Generator, rows: Rows, prior: Prior, state: State, scatter: np.ndarray
) -> None:
    """One Metropolis-Hastings move. It updates `scatter`, and may leave a slot for `close_gaps`."""
    clusters, groups, size = state.tallies[CLUSTERS], len(scatter), scatter.shape[1]
    atoms, weights, discount = state.atoms, state.weights, state.process[DISCOUNT]
    first, splitting = int(rng.random() * clusters), rng.random() < 0.5
    if clusters == 1 and not splitting:
        return
    second = clusters if splitting else draw_partner(rng, prior, state, first)
    members = _ordered_members(rng, state.labels, first, second, splitting)
    if len(members) < 2:
        return

    parts = Parts(
        np.zeros((3, groups)), np.zeros((3, groups, size)), np.zeros((3, size)), np.zeros(3),
        atoms[first].copy(),
    )  # fmt: skip
    whole = parts.weights[2] = weights[first] + weights[second]
    sides, log_allocation, tables = _allocate(rng, rows, state, parts, members, first, splitting)
    shapes = tables[0] - discount, tables[1] - discount
    left = draw_gamma(rng, shapes[0]) if splitting else weights[first]
    right = draw_gamma(rng, shapes[1]) if splitting else weights[second]
    left, right = left / (left + right), right / (left + right)
    parts.weights[0], parts.weights[1] = whole * left, whole * right
    log_shares = (shapes[0] - 1) * math.log(left) + (shapes[1] - 1) * math.log(right)
    log_shares += math.lgamma(shapes[0] + shapes[1])
    log_shares -= math.lgamma(shapes[0]) + math.lgamma(shapes[1])

    # `bare` is the scatter if all the members' atoms were at the origin, as the first's is.
    bare, proposed = scatter.copy(), scatter.copy()
    if not splitting:
        for i in range(size):
            parts.offsets[1, i] = atoms[second, i] - atoms[first, i]
        _shift_scatter(prior, parts, parts.offsets, np.bool_(True), -1.0, scatter, bare)
    old = _weigh(rng, rows, prior, state, parts, not splitting, 1.0, bare, proposed)
    new = _weigh(rng, rows, prior, state, parts, splitting, 0.0, bare, proposed)

    places, sizes = np.zeros((3, size)), np.zeros(3)
    for part in range(3):
        for i in range(size):
            places[part, i] = parts.origin[i] + parts.offsets[part, i]
        for group in range(groups):
            sizes[part] += parts.counts[part, group]
    log_split = new - old if splitting else old - new
    log_split += log_split_prior(prior, state, first, second, places[0], places[1])
    log_split += math.log(sizes[2] * (sizes[2] - 1) / (sizes[0] * sizes[1]))  # The leading rows.
    log_split += math.log(whole) - log_shares - log_allocation
    if math.isnan(log_split):
        state.tallies[FAILURES] += 1
    elif rng.standard_exponential() > (-log_split if splitting else log_split):
        kept = 0 if splitting else 2
        weights[first], weights[second] = parts.weights[kept], splitting * parts.weights[1]
        for i in range(size):
            atoms[first, i], atoms[second, i] = places[kept, i], places[1, i]
        for group in range(groups):
            state.counts[group, first] = parts.counts[kept, group]
            state.counts[group, second] = splitting * parts.counts[1, group]
        for position in range(len(members)):
            state.labels[members[position]] = second if splitting and sides[position] else first
        _shift_scatter(prior, parts, parts.offsets, splitting, 1.0, bare, scatter)
        state.tallies[CLUSTERS] += splitting


@compiled
def _ordered_members(
    rng: np.random.Generator, labels: np.ndarray, first: int, second: int, splitting: bool
) -> np.ndarray:
    """The rows of both clusters, shuffled. For a merge, one row of each cluster leads."""
    members = members_of(labels, first, second)
    count = len(members)
    for position in range(count):
        while True:
            other = position + int(rng.random() * (count - position))
            if splitting or position > 1 or (labels[members[other]] == first) == (position == 0):
                break
        members[position], members[other] = members[other], members[position]
    return members


@compiled
def _allocate(
    rng: np.random.Generator,
    rows: Rows,
    state: State,
    parts: Parts,
    members: np.ndarray,
    first: int,
    splitting: bool,
) -> tuple[np.ndarray, float, np.ndarray]:
    """Deal the members to the halves, or retrace how a split would have, and fill `parts`.

    Returns their sides, the log-probability of that, and each half's expected number of tables.
    """
    values, guides, counts, sums = state.values, state.guides, parts.counts, parts.sums
    size, mass = values.shape[1], state.process[CONCENTRATION] * parts.weights[2]
    sides, means = np.empty(len(members), np.int32), np.zeros((2, size))
    sizes, tables = np.zeros(2), np.zeros(2)
    log_chance, chance = 0.0, 1.0
    for position in range(len(members)):
        row, side, opened = members[position], position, 1.0
        group = rows.groups[row]
        if position > 1:
            gap = 0.0
            for i in range(size):
                near = far = 0.0
                for j in range(i + 1):
                    near += guides[group, i, j] * (values[row, j] - means[0, j])
                    far += guides[group, i, j] * (values[row, j] - means[1, j])
                gap += near * near - far * far
            # Means of few rows are uncertain, and are trusted less.
            gap *= 0.5 * sizes[0] * sizes[1] / (sizes[0] * sizes[1] + sizes[0] + sizes[1])
            per_table = mass / (tables[0] + tables[1])
            urns = (
                counts[0, group] + per_table * tables[0],
                counts[1, group] + per_table * tables[1],
            )
            odds = min(max(urns[1] / urns[0] * math.exp(gap), 1e-100), 1e100)
            if splitting:
                side = int(rng.random() * (1 + odds) < odds)
            else:
                side = int(state.labels[row] != first)
            chance *= (odds if side else 1.0) / (1 + odds)
            if chance < 1e-100:
                log_chance, chance = log_chance + math.log(chance), 1.0
            opened = per_table * tables[side] / urns[side]
        sides[position] = side
        sizes[side] += 1
        tables[side] += opened
        counts[side, group] += 1
        counts[2, group] += 1
        for i in range(size):
            means[side, i] += (values[row, i] - means[side, i]) / sizes[side]
            sums[side, group, i] += values[row, i] - parts.origin[i]
            sums[2, group, i] += values[row, i] - parts.origin[i]
    return sides, log_chance + math.log(chance), tables


@compiled
def _shift_scatter(
    prior: Prior,
    parts: Parts,
    offsets: np.ndarray,
    halves: bool,
    sign: float,
    source: np.ndarray,
    target: np.ndarray,
) -> None:
    """Add to `source` the change in scatter when atoms move from the origin to `offsets`."""
    counts, sums = parts.counts, parts.sums
    for group in range(len(source)):
        for i in range(source.shape[1] if counts[2, group] else 0):
            for j in range(0 if prior.full else i, i + 1):
                change = 0.0
                for part in range(0 if halves else 2, 2 if halves else 3):
                    pull = counts[part, group] * offsets[part, j] - sums[part, group, j]
                    change += offsets[part, i] * pull - sums[part, group, i] * offsets[part, j]
                target[group, i, j] = source[group, i, j] + sign * change


@compiled
def _weigh(
    rng: np.random.Generator,
    rows: Rows,
    prior: Prior,
    state: State,
    parts: Parts,
    halves: bool,
    memory: float,
    bare: np.ndarray,
    scatter: np.ndarray,
) -> float:
    """The log posterior of the halves or of their union, over the proposal density of the atoms.

    Atoms are proposed from their conditional law at the covariances that their means imply.
    A `memory` of 0 draws them, and 1 weighs those in `parts`.
    """
    groups, size, counts = len(bare), bare.shape[1], parts.counts
    means, root, precisions = np.zeros((3, size)), np.zeros((size, size)), np.zeros(bare.shape)
    chosen = range(0 if halves else 2, 2 if halves else 3)
    for part in chosen:
        for i in range(size):
            total = members = 0.0
            for group in range(groups):
                total += parts.sums[part, group, i]
                members += counts[part, group]
            means[part, i] = total / members
    _shift_scatter(prior, parts, means, halves, 1.0, bare, scatter)
    for group in range(groups):
        if counts[2, group]:
            if math.isnan(invert_root(scatter[group], root)):
                return math.nan
            degrees = prior.degrees + rows.starts[group + 1] - rows.starts[group]
            square_root_into(root, degrees, precisions[group])
    log_weight = 0.0
    for part in chosen:
        log_weight += visit_atom(
            rng,
            counts[part],
            parts.sums[part],
            precisions,
            parts.origin,
            parts.offsets[part],
            memory,
        )
        log_weight -= (1 + state.process[DISCOUNT]) * math.log(parts.weights[part])
        mass = state.process[CONCENTRATION] * parts.weights[part]
        empty = math.lgamma(mass)
        for group in range(groups):
            if counts[part, group]:
                log_weight += math.lgamma(mass + counts[part, group]) - empty
    _shift_scatter(prior, parts, parts.offsets, halves, 1.0, bare, scatter)
    for group in range(groups):
        if counts[2, group]:
            degrees = prior.degrees + rows.starts[group + 1] - rows.starts[group]
            log_weight -= 0.5 * degrees * invert_root(scatter[group], root)
    return log_weight
