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
from stickbreak.numerics.grouped import assignments, kernels, parameters, split_merge, sweep
from stickbreak.numerics.grouped.state import CLUSTERS, Prior, Rows, state_from
from sympy.functions.combinatorial.numbers import stirling
from sympy.utilities.iterables import multiset_partitions

CASES = [(0.0, 1), (0.5, 1), (0.0, 2), (0.5, 2)]
TINY = np.array([[-0.9, 0.3], [-0.4, -0.2], [0.8, 0.6], [0.5, 0.1], [-0.6, 0.9]])
GROUPS = np.array([0, 0, 0, 1, 1])
CONCENTRATION, STRENGTH = 1.5, 0.8


def make_prior(size, fixed, full=True):
    scale = (np.eye(size) + 0.3 * full) * 0.6
    return Prior(scale, size + 3.0, full, np.array(fixed, dtype=float))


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
    rows = Rows.of(TINY[:, :size], np.zeros((5, size)), GROUPS, 2)
    state = sweep.advance(rng, rows, prior, sweep.start(rng, rows, prior, 5), 100)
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


def split_merge_step(error):
    """A sweep whose only moves of rows are splits and merges, with `error` in their discount."""

    def step(rng, rows, prior, state):
        state = state if len(state.weights) > 5 else state.with_room()
        scatter = parameters.scatter_matrices(rows, prior, state)
        faulty = state._replace(process=state.process + [0, error, 0, 0])
        for _ in range(3):
            split_merge.split_or_merge(rng, rows, prior, faulty, scatter)
            assignments.close_gaps(state)
        parameters.draw_covariances(rng, rows, prior, state, scatter)
        parameters.draw_atoms(rng, rows, state)
        parameters.draw_weights(rng, rows, prior, state)
        return state

    return step


def test_split_merge_alone_is_exact_and_a_planted_error_is_caught():
    assert worst_partition_error(0.5, 2, split_merge_step(0.0), 8000) < 5
    assert worst_partition_error(0.5, 2, split_merge_step(-0.15), 8000) > 5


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
    + [([np.nan] * 3, 3, True), ([3.0, 0.5, -0.3], 2, False)],
)
def test_geweke_joint_distribution(fixed, size, full):
    """Alternate sweeps with fresh data, some of it rounded finely or coarsely, or missing."""
    rng, prior, groups = np.random.default_rng(2), make_prior(size, fixed, full), [0] * 4 + [1] * 3
    widths = np.resize([0, 0.5, 0, 2.0, 1e6], (7, size))
    rows = Rows.of(rng.normal(size=(7, size)), widths, np.array(groups), 2)
    state, states = sweep.start(rng, rows, prior, 3), []
    for noise in rng.normal(size=(10_200, 7, size, 1)):
        values = state.atoms[state.labels] + np.linalg.solve(state.roots[groups], noise)[..., 0]
        state.values[:] = values
        rows.centres[:] = np.where(widths, np.rint(values / (widths + 1e-99)) * widths, values)
        state = sweep.advance(rng, rows, prior, state, 3)
        states.append(snapshot(state))
    forward = features(*prior_draws(prior, [4, 3], 4000 if size == 3 else 40_000, rng))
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
        rows = Rows.of(atoms + noise[..., 0], np.zeros((18, size)), groups, 2)
        state, states = sweep.start(rng, rows, prior, 5), []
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
    rows = Rows.of(zeros + np.nan, zeros, groups, len(sizes))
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
