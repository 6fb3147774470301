"""The copula factor of a row: its density over the density that independent blocks give it.

With B = Σ⁻¹ − I, it is |Σ|^(−1/2) E exp(−v′Bv/2), an expectation over what the row leaves
unobserved (see `latent`). Σ is cut down to the blocks that the row has.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from ..compositions.rows import Rows
from . import latent
from .latent import Cohort, Tables
from .rules import Rule, finer_rules
from .scores import quantile_bounds
from .splines import ScoreTables, whole_octaves

# Scores held at once, few enough to stay in the cache.
_BATCH = 60_000


@dataclass(frozen=True)
class Group:
    """A cohort, the `positions` of its rows in their chunk, and the number of latent `axes`."""

    cohort: Cohort
    positions: np.ndarray
    axes: int


def group_rows(rows: Rows, chunk: slice, fewest_blocks: int = 2) -> list[Group]:
    """The cohorts of a chunk. A row with a single block is left out, since its factor is 1."""
    layout = rows.layout
    sizes = np.array(layout.sizes)
    shares = rows.all_shares(chunk)
    present = np.add.reduceat(shares, np.cumsum(sizes) - sizes, axis=1) > 0
    hidden = (shares == 0) & np.repeat(present, sizes, axis=1)
    limits = np.repeat([block.detection_limit or 1.0 for block in layout.blocks], sizes)
    logs = np.log(np.where(shares > 0, shares, limits))
    keys = np.column_stack([present, hidden.sum(axis=1)])
    order = np.lexsort(keys.T)
    groups = []
    for positions in np.split(order, np.flatnonzero(np.diff(keys[order], axis=0).any(axis=1)) + 1):
        blocks = np.flatnonzero(present[positions[0]])
        if len(blocks) >= fewest_blocks:
            bins = np.flatnonzero(np.repeat(present[positions[0]], sizes))
            zeros, own = (part[positions].take(bins, axis=1) for part in (hidden, logs))
            slots = zeros * (len(blocks) - 1 + zeros.cumsum(axis=1))
            cohort = Cohort(own, slots, bins, blocks, np.append(0, np.cumsum(sizes[blocks])))
            groups.append(Group(cohort, positions, len(blocks) + int(zeros[0].sum())))
    return groups


def lowest_logs(groups: list[Group], width: int) -> np.ndarray:
    """The smallest log-share of each bin."""
    lowest = np.zeros(width)
    for group in groups:
        np.minimum.at(lowest, group.cohort.bins, group.cohort.logs.min(axis=0))
    return lowest


class Copula:
    """One class's alpha and correlation, with splines that cover log-shares down to `lowest`."""

    def __init__(
        self,
        alpha: np.ndarray,
        correlation: np.ndarray,
        sizes: tuple[int, ...],
        lowest: np.ndarray,
        bits: int,
    ) -> None:
        self.alpha, self.correlation, self.sizes = alpha, correlation, sizes
        totals = np.add.reduceat(alpha, [0, *accumulate(sizes[:-1])])
        # An outlying share pulls the score of a total about as far out as its own.
        surprise = alpha * np.maximum(np.log(alpha / np.repeat(totals, sizes)) - lowest, 0)
        reach = whole_octaves(20 + 3 * np.sqrt(2 * surprise.max()))
        low, high = quantile_bounds(reach + 1, np.append(totals, 1))
        self._splines = ScoreTables(
            np.concatenate([alpha, totals, [1]]),
            np.concatenate([np.repeat(low[:-1], sizes) + lowest, low]),
            np.concatenate([np.repeat(high[:-1], sizes), high[:-1], high[-1:] + 1]),
            bits,
        )
        scores = self._splines.scores
        self.tables = Tables(
            scores, scores, self._splines.quantiles(len(alpha), reach), reach - 1e-6
        )

    def prepare_gradient(self) -> None:
        """Tabulate ∂V/∂α, which a density alone does not need."""
        if self.tables.sensitivities is self.tables.scores:
            self.tables = self.tables._replace(sensitivities=self._splines.sensitivities())

    def central_scores(self, group: Group) -> np.ndarray:
        """v with everything unobserved at its median, rows by bins."""
        count = len(group.positions)
        frames, node = np.zeros((count, group.axes + 1, group.axes)), np.zeros((1, 1, group.axes))
        arguments = (np.arange(count), frames, node, False)
        return latent.node_scores(self.tables, group.cohort, *arguments)[0][:, 0, 0]


class Posterior:
    """What is unobserved in each row of a group under one class, located at its mode.

    `log_factors` starts as Laplace's approximation, and the methods improve it in place.
    """

    def __init__(self, copula: Copula, group: Group) -> None:
        self.copula, self.group = copula, group
        bins = group.cohort.bins
        correlation = copula.correlation[bins[:, None], bins]
        self.precision = np.linalg.inv(correlation)
        self._coupling = self.precision - np.eye(len(bins))
        self._frames, volumes, peaks = latent.locate(
            copula.tables, group.cohort, self._coupling, group.axes
        )
        self._offsets = volumes - np.linalg.slogdet(correlation)[1] / 2
        self.log_factors = self._offsets + peaks

    def integrate(self, rows: np.ndarray, rule: Rule) -> np.ndarray:
        """Apply a rule to some rows, and return the share of each of its nodes in each."""
        shares = np.empty((len(rows), rule.nodes.shape[1]))
        for batch, own, scores, lengths in self._batches(rows, rule, slopes=False):
            v = scores.reshape(-1, scores.shape[-1])
            heights = lengths + np.einsum("ij,ij->i", v @ self._coupling, v).reshape(lengths.shape)
            log_integrals, shares[batch] = own.combine(-heights / 2)
            self.log_factors[rows[batch]] = log_integrals + self._offsets[rows[batch]]
        return shares

    def refine(self, tolerances: np.ndarray) -> np.ndarray:
        """Apply finer rules until two agree within each row's tolerance; return their gaps."""
        gaps = np.zeros(len(tolerances))
        rows = np.flatnonzero(tolerances < 1)
        for level, rule in enumerate(finer_rules(self.group.axes)):
            before = self.log_factors[rows]
            for part in np.array_split(rows, 1 + len(rows) * rule.nodes.shape[1] // (20 * _BATCH)):
                self.integrate(part, rule)
            # Two rules can agree by chance, so part of the gap before theirs still counts.
            gaps[rows] = np.maximum(np.abs(self.log_factors[rows] - before), gaps[rows] / 30)
            if level and not len(rows := rows[gaps[rows] > tolerances[rows]]):
                break
        return gaps

    def gradient(
        self, rows: np.ndarray, rule: Rule, weights: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The gradient of the log-factors in alpha and in Σ, given weights of rows by nodes."""
        self.copula.prepare_gradient()
        _, _, bins, _, starts = self.group.cohort
        scatter, slopes = np.zeros_like(self.precision), np.zeros((2, len(bins)))
        for batch, _, scores, _ in self._batches(rows, rule, slopes=True):
            weighted = (scores[:, 0] * weights[batch, :, None]).reshape(-1, len(bins))
            scatter += weighted.T @ scores[:, 0].reshape(weighted.shape)
            pulls = (weighted @ self._coupling).reshape(len(scores), 1, -1)
            products = np.einsum("iak,ibk->bk", pulls, scores[:, 1:].reshape(len(scores), 2, -1))
            slopes -= products.reshape(2, -1, len(bins)).sum(axis=1)
        through_totals = np.repeat(np.add.reduceat(slopes[1], starts[:-1]), np.diff(starts))
        in_correlation = self.precision @ scatter @ self.precision - weights.sum() * self.precision
        return slopes[0] + through_totals, in_correlation / 2

    def scores(self, rows: np.ndarray, rule: Rule) -> np.ndarray:
        """v, as rows by nodes by bins."""
        return np.concatenate([part[2][:, 0] for part in self._batches(rows, rule, slopes=False)])

    def log_ratios(self, row: int, points: np.ndarray) -> np.ndarray:
        """The logarithm of |Σ|^(−1/2) exp(−v′Bv/2) at the given points of one row."""
        cohort, axes = self.group.cohort, self.group.axes
        alone = cohort._replace(logs=cohort.logs[[row]], slots=cohort.slots[[row]])
        frame = np.eye(axes + 1, axes)[None]
        arguments = (np.arange(1), frame, points[None], False)
        v = latent.node_scores(self.copula.tables, alone, *arguments)[0][0, 0]
        return (np.linalg.slogdet(self.precision)[1] - np.sum(v @ self._coupling * v, axis=1)) / 2

    def _batches(
        self, rows: np.ndarray, rule: Rule, *, slopes: bool
    ) -> Iterator[tuple[slice, Rule, np.ndarray, np.ndarray]]:
        tables, cohort = self.copula.tables, self.group.cohort
        step = max(1, _BATCH // (rule.nodes.shape[1] * len(cohort.bins)))
        for start in range(0, len(rows), step):
            batch = slice(start, start + step)
            own = rule.take(rows[batch])
            arguments = (rows[batch], self._frames, own.nodes, slopes)
            yield batch, own, *latent.node_scores(tables, cohort, *arguments)
