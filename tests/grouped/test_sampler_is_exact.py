"""The sampler against enumeration, its own prior and calibration.

Each comparison has a false-alarm rate of about 1e-6, or |z| > 5.
"""

import json
from fractions import Fraction
from functools import cache
from itertools import product

import numpy as np
import pytest
from scipy import special, stats
from stickbreak.numerics import BoostedHDP
from stickbreak.numerics.grouped import (
    assignments,
    hamiltonian,
    kernels,
    overlaps,
    parameters,
    split_merge,
    sweep,
)
from stickbreak.numerics.grouped.state import CLUSTERS, RIDGES, Prior, Rows, state_from
from sympy.functions.combinatorial.numbers import stirling
from sympy.utilities.iterables import multiset_partitions

CASES = [(0.0, 1), (0.5, 1), (0.0, 2), (0.5, 2)]
TINY = np.array([[-0.9, 0.3], [-0.4, -0.2], [0.8, 0.6], [0.5, 0.1], [-0.6, 0.9]])
GROUPS = np.array([0, 0, 0, 1, 1])
CONCENTRATION, STRENGTH = 1.5, 0.8


def make_prior(size, fixed, full=True):
    scale = (np.eye(size) + 0.3 * full) * 0.6
    return Prior(scale, size + 3.0, full, np.array(fixed, dtype=float))


def exact_rows(values, groups):
    return Rows.of(values, values, values, groups, np.zeros(values.shape, bool))


def start(rng, rows, prior, clusters):
    """With the Hamiltonian move for one column, which by default is for large groups only."""
    state = sweep.start(rng, rows, prior, clusters)
    state.tallies[RIDGES] = len(prior.scale) == 1
    return state


def covariance_draws(prior, count, rng):
    size = len(prior.scale)
    if prior.full:
        law = stats.invwishart(prior.degrees, prior.scale)
        return law.rvs(count, random_state=rng).reshape(count, size, size)
    return prior.scale / rng.chisquare(prior.degrees, (count, size, 1))


def z_scores(series, expected, variance=0.0):
    """By the means of 40 batches, as normal scores."""
    means = np.asarray(series, dtype=float).reshape(40, -1, len(expected)).mean(axis=1)
    t = (means.mean(axis=0) - expected) / np.sqrt(means.var(axis=0, ddof=1) / 40 + variance)
    return stats.norm.isf(stats.t.sf(np.abs(t), 39))


def partition_prior(blocks, discount):
    """Summed over every count of tables in the Chinese restaurant franchise."""
    cells = [(k, n) for k, block in enumerate(blocks) for n in np.bincount(GROUPS[block]) if n]
    total = 0.0
    for seating in product(*(range(1, n + 1) for _, n in cells)):
        tables = np.bincount([k for k, _ in cells], weights=seating)
        ways = np.prod(
            [int(stirling(n, t, kind=1)) for (_, n), t in zip(cells, seating, strict=True)]
        )
        parent = np.prod(STRENGTH + discount * np.arange(1, len(blocks)))
        parent *= special.poch(1 - discount, tables - 1).prod()
        parent /= special.poch(STRENGTH + 1, tables.sum() - 1)
        total += ways * CONCENTRATION ** tables.sum() * parent
    return total / special.poch(CONCENTRATION, np.bincount(GROUPS)).prod()


@cache
def exact_posterior(discount, size):
    """All 52 partitions. Atoms are integrated exactly, and covariances over 20,000 prior draws."""
    prior, rng = make_prior(size, []), np.random.default_rng(0)
    covariances = [covariance_draws(prior, 20_000, rng) for _ in range(2)]
    precisions = [np.linalg.inv(matrices) for matrices in covariances]

    @cache
    def evidence(block):
        points = [(TINY[row, :size], precisions[GROUPS[row]]) for row in block]
        precision = np.eye(size) + sum(matrix for _, matrix in points)
        shift = sum(matrix @ x for x, matrix in points)
        fitted = (shift * np.linalg.solve(precision, shift[..., None])[..., 0]).sum(axis=1)
        residual = sum(matrix @ x @ x for x, matrix in points) - fitted
        return np.exp(-residual / 2) / np.sqrt(np.linalg.det(precision))

    common = np.prod([np.sqrt(np.linalg.det(precisions[group])) for group in GROUPS], axis=0)
    partitions = list(multiset_partitions(5))
    priors = np.array([partition_prior(blocks, discount) for blocks in partitions])
    assert priors.sum() == pytest.approx(1)
    terms = np.array(
        [common * np.prod([evidence(tuple(b)) for b in p], axis=0) for p in partitions]
    )
    terms *= priors[:, None] / (priors @ terms.mean(axis=1))
    chances = terms.mean(axis=1)
    variance = (terms - np.outer(chances, terms.sum(axis=0))).var(axis=1) / terms.shape[1]
    labels = [
        [next(k for k, b in enumerate(p) if row in b) for row in range(5)] for p in partitions
    ]
    return codes(np.array(labels)), chances, variance


def codes(labels):
    return (labels[:, :, None] == labels[:, None, :]).reshape(len(labels), -1) @ 2 ** np.arange(25)


def worst_partition_error(discount, size, step, draws):
    rng, prior = np.random.default_rng(1), make_prior(size, [CONCENTRATION, discount, STRENGTH])
    rows = exact_rows(TINY[:, :size], GROUPS)
    state = sweep.advance(rng, rows, prior, start(rng, rows, prior, 5), 100)
    labels = np.empty((draws, 5), dtype=int)
    for draw in range(draws):
        state = step(rng, rows, prior, state)
        labels[draw] = state.labels
    partitions, chances, variance = exact_posterior(discount, size)
    seen = codes(labels)[:, None] == partitions
    clusters = np.array([len(blocks) for blocks in multiset_partitions(5)])
    events = np.column_stack([np.eye(52), clusters[:, None] == np.arange(1, 6)])
    events = events[:, chances @ events * draws > 100]
    return z_scores(seen @ events, chances @ events, (np.sqrt(variance) @ events) ** 2).max()


@pytest.mark.parametrize(("discount", "size"), CASES)
def test_posterior_over_partitions_matches_enumeration(discount, size):
    assert (
        worst_partition_error(discount, size, lambda *chain: sweep.advance(*chain, 3), 12_000) < 5
    )


def split_or_merge(rng, rows, prior, state):
    scatter = parameters.scatter_matrices(rows, prior, state)
    split_merge.split_or_merge(rng, rows, prior, state, scatter)
    assignments.close_gaps(state)
    parameters.draw_covariances(rng, rows, prior, state, scatter)


def only(move, error):
    """A sweep in which no other move changes the labels, with `error` in this one's discount."""

    def step(rng, rows, prior, state):
        state = state if len(state.weights) > 5 else state.with_room()
        faulty = state._replace(process=state.process + [0, error, 0, 0])
        for _ in range(3):
            move(rng, rows, prior, faulty)
            assignments.close_gaps(state)
        scatter = parameters.scatter_matrices(rows, prior, state)
        parameters.draw_covariances(rng, rows, prior, state, scatter)
        parameters.draw_atoms(rng, rows, state)
        parameters.draw_weights(rng, rows, prior, state)
        return state

    return step


@pytest.mark.parametrize(
    ("move", "error"), [(split_or_merge, -0.15), (overlaps.split_or_merge_overlap, -0.4)]
)
def test_a_split_merge_alone_is_exact_and_a_planted_error_is_caught(move, error):
    assert worst_partition_error(0.5, 2, only(move, 0.0), 8000) < 5
    assert worst_partition_error(0.5, 2, only(move, error), 8000) > 5


def prior_states(prior, sizes, count, rng):
    """Rows and the state behind them, by the paper's stick-breaking. That is a posterior draw."""
    concentration, discount, strength = prior.fixed
    groups, sticks = np.repeat(np.arange(len(sizes)), sizes), 1 + np.arange(300)
    for covariances in covariance_draws(prior, count * len(sizes), rng).reshape(
        count, len(sizes), *prior.scale.shape
    ):
        breaks = rng.beta(1 - discount, strength + discount * sticks)
        parent = breaks * np.cumprod(np.append(1, 1 - breaks[:-1]))
        shares = rng.dirichlet(concentration * parent + 1e-300, len(sizes))
        labels = np.concatenate(
            [rng.choice(300, n, p=p) for n, p in zip(sizes, shares, strict=True)]
        )
        atoms, roots = rng.normal(size=(300, len(prior.scale))), np.linalg.cholesky(covariances)
        values = (
            atoms[labels]
            + (roots[groups] @ rng.normal(size=(len(groups), len(prior.scale), 1)))[..., 0]
        )
        rows = exact_rows(values, groups)
        state = state_from(
            rows,
            values=values,
            labels=labels,
            atoms=atoms,
            root=np.eye(len(prior.scale)),
            process=prior.fixed,
        )
        state.roots[:-1], state.weights[:] = np.linalg.inv(roots), parent[np.unique(labels)]
        state.process[-1] = max(1 - state.weights.sum(), 1e-15)
        yield rows, state.with_room().with_room().with_room().with_room()


def drift(move, size, error=0.0):
    """The worst z-score of the mean change that a move makes to draws of the posterior."""
    rng, prior, changes = np.random.default_rng(5), make_prior(size, [6.0, 0.1, 2.0]), []

    def measures(state):
        used, counts = state.weights > 0, state.counts / 100
        residuals = state.values - state.atoms[state.labels]
        return np.array([
            used.sum(), np.sum(counts**2), np.sum(state.weights**2),
            np.log(state.weights[used]).mean(), np.mean(state.atoms[used] ** 2),
            np.log(state.roots[:-1, 0, 0]).sum(),
            np.log(np.mean(residuals**2)), np.sum(counts * state.weights),
        ])  # fmt: skip

    for rows, state in prior_states(prior, [150, 25, 3], 700, rng):
        before = measures(state)
        state.process[1] += error
        for _ in range(8):
            move(rng, rows, prior, state)
            assignments.close_gaps(state)
        changes.append(measures(state) - before)
    changes = np.array(changes)
    assert changes.any(axis=1).mean() > 0.5
    return np.max(np.abs(changes.mean(axis=0)) / (stats.sem(changes) + 1e-12))


@pytest.mark.parametrize(
    ("move", "size"), [(hamiltonian.follow_ridge, 1), (overlaps.split_or_merge_overlap, 2)]
)
def test_moves_for_many_rows_keep_the_posterior_and_a_planted_error_is_caught(move, size):
    """Five rows never reach their bins, their choice of atoms, or the shares of large groups."""
    assert drift(move, size) < 5
    assert drift(move, size, error=0.7) > 5


def prior_draws(prior, sizes, count, rng):
    """Hyperparameters, labels, each row's atom and each group's covariance, by forward draws."""
    learnt = np.column_stack(
        [10 * rng.pareto(2, count), rng.beta(1, 3, count), rng.gamma(2, 1, count)]
    )
    process = np.where(np.isnan(prior.fixed), learnt, prior.fixed)
    batches = np.split(process, count if np.isnan(prior.fixed).any() else 1)
    labels = np.vstack(
        [
            BoostedHDP(concentration=b[0, 0], discount=b[0, 1], strength=b[0, 2]).sample_partition(
                sizes, size=len(b), rng=rng
            )
            for b in batches
        ]
    )
    atoms = rng.normal(size=(count, sum(sizes), len(prior.scale)))
    covariances = covariance_draws(prior, count * len(sizes), rng)
    covariances = covariances.reshape(count, len(sizes), *prior.scale.shape)
    return process, labels, np.take_along_axis(atoms, labels[..., None], axis=1), covariances


def features(process, labels, atoms, covariances):
    """Functions of draws of the model, which do not depend on how clusters are numbered."""
    clusters = (np.diff(np.sort(labels), axis=1) > 0).sum(axis=1) + 1
    deviations = np.sqrt(np.diagonal(covariances[:, 0], axis1=1, axis2=2))
    return np.column_stack(
        [
            clusters,
            (labels == labels[:, :1]).sum(axis=1),
            labels[:, 0] == labels[:, -1],
            atoms[:, 0, 0],
            atoms[:, 1, -1] ** 2,
            atoms[:, 0, 0] * atoms[:, -1, 0],
            np.log(deviations[:, 0]),
            np.log(deviations[:, -1]),
            covariances[:, 0, 0, -1] / deviations[:, 0] / deviations[:, -1],
            np.linalg.slogdet(covariances[:, -1])[1],
            np.log(np.abs(process) + 0.01),
        ]
    )


def chain_features(states):
    process, labels, atoms, roots = map(np.array, zip(*states, strict=True))
    return features(process, labels, atoms, np.linalg.inv(roots.swapaxes(2, 3) @ roots))


def snapshot(state):
    roots = state.roots[:-1].copy()
    return state.process[:3].copy(), state.labels.copy(), state.atoms[state.labels], roots


@pytest.mark.parametrize(
    ("fixed", "size", "full"),
    [([CONCENTRATION, discount, STRENGTH], size, True) for discount, size in CASES]
    + [([np.nan] * 3, 1, True), ([np.nan] * 3, 3, True), ([3.0, 0.5, -0.3], 2, False)],
)
def test_geweke_joint_distribution(fixed, size, full):
    """Alternate sweeps with fresh data, some rounded finely or coarsely, or censored at 0."""
    rng, prior, groups = np.random.default_rng(2), make_prior(size, fixed, full), [0] * 4 + [1] * 3
    widths = np.resize([0, 0.5, 0, 2.0, 1e6], (7, size))
    rows = exact_rows(rng.normal(size=(7, size)), np.array(groups))._replace(
        inexact=np.arange(size)
    )
    state, states = start(rng, rows, prior, 3), []
    for noise in rng.normal(size=(10_200, 7, size, 1)):
        values = state.atoms[state.labels] + np.linalg.solve(state.roots[groups], noise)[..., 0]
        state.values[:] = values
        rows.lows[:] = np.where(widths, np.floor(values / (widths + 1e-99)) * widths, values)
        rows.highs[:] = rows.lows + widths
        state = sweep.advance(rng, rows, prior, state, 3)
        states.append(snapshot(state))
    forward = features(*prior_draws(prior, [4, 3], 4000 if np.isnan(fixed).any() else 40_000, rng))
    varies = forward.std(axis=0) > 1e-9
    forward, chain = forward[:, varies], chain_features(states[200:])[:, varies]
    assert z_scores(chain, forward.mean(axis=0), forward.var(axis=0) / len(forward)).max() < 5


@pytest.mark.parametrize(("discount", "size"), CASES)
def test_simulation_based_calibration(discount, size):
    """The rank of the truth among 9 draws, from a chain that starts without knowing it."""
    rng, prior = np.random.default_rng(3), make_prior(size, [CONCENTRATION, discount, STRENGTH])
    truths, groups, ranks = prior_draws(prior, [12, 6], 300, rng), np.repeat([0, 1], [12, 6]), []
    for truth, atoms, covariances in zip(features(*truths), *truths[2:], strict=True):
        noise = np.linalg.cholesky(covariances)[groups] @ rng.normal(size=(18, size, 1))
        rows = exact_rows(atoms + noise[..., 0], groups)
        state, states = start(rng, rows, prior, 5), []
        for sweeps in [40] + [12] * 8:
            state = sweep.advance(rng, rows, prior, state, sweeps)
            states.append(snapshot(state))
        draws = chain_features(states)
        ranks.append((draws < truth).sum(axis=0) + rng.integers((draws == truth).sum(axis=0) + 1))
    for column in np.array(ranks).T[[0, 1, 2, 3, 4, 5, 6, 7, 9]]:
        assert stats.chisquare(np.bincount(column, minlength=10)).pvalue > 1e-6


@pytest.mark.parametrize("name", ["clusters-hdp-5-5", "clusters-bhdp-5-5", "clusters-bhdp-2-3-4"])
def test_cluster_counts_without_data_are_the_priors(shared, name):
    values = json.loads((shared / "reference/boosted-hdp.json").read_text())["values"]
    case = next(value for value in values if value["id"] == name)
    fixed = [float(Fraction(case["inputs"][key])) for key in ("theta", "alpha_star", "theta_star")]
    sizes, rng, prior = case["inputs"]["n"], np.random.default_rng(4), make_prior(1, fixed)
    groups, zeros = np.repeat(np.arange(len(sizes)), sizes), np.zeros((sum(sizes), 1))
    rows = exact_rows(zeros + np.nan, groups)
    state = state_from(
        rows, values=zeros, labels=groups, atoms=zeros, root=np.eye(1), process=prior.fixed
    )
    counts = []
    for _ in range(4000):
        state = sweep.advance(rng, rows, prior, state, 10)
        counts.append(state.tallies[CLUSTERS])
    assert z_scores(counts, [float(Fraction(case["values"]["mean"]))]) < 5


def test_the_vectorised_exponential_is_accurate():
    points = np.linspace(0, 80, 1001)
    assert np.allclose([kernels.decay(t) for t in points], np.exp(-points), rtol=3e-12, atol=0)
    assert kernels.decay(1e200) == 0


def test_the_inlined_uniforms_are_splitmix64():
    """The generator's first outputs from the seed 1234567."""
    outputs = [6457827717110365317, 3203168211198807973, 9817491932198370423]
    drawn = [kernels.uniform(np.uint64(1234567), position) for position in (1, 2, 3)]
    assert drawn == [(output >> 11) / 2**53 for output in outputs]
