"""The likelihood of a forest of shared gammas, with missing blocks and censored zeros.

In a row, the blocks that positive shared bins connect form an island. An island's gammas are
known up to scale, and their shares w are Dirichlet, so without zeros

    log f = Σ_islands log Γ(A) + Σ_gammas (α log w − log Γ(α)) − Σ_bins log y.

A zero multiplies this by the chance that its gamma lies below the limit, which compares the
totals of islands and is a beta probability. Several zeros are taken as independent, as in model 1.
"""

import math

import numpy as np
from scipy.sparse import csr_array, vstack
from scipy.special import digamma, expit, gammaln, logit

from ..compilation import compiled
from ..compositions.rows import Rows
from ..distributions.special import digamma_trigamma, log_incomplete_beta, log_rising
from .pattern import Pattern

# Nearer to 1, the incomplete beta series takes too long.
_LARGEST_ARGUMENT = 0.999


class Islands:
    """The islands of each row, each numbered by its first block; −1 stands for none.

    `log_shares` is log w, and `log_totals` the log of each block's share of its island. `zeros`
    is rows by blocks by gammas.
    """

    def __init__(self, pattern: Pattern, rows: Rows, chunk: slice) -> None:
        shares = [rows.shares(block, chunk) for block in range(len(pattern.blocks))]
        count, every = len(shares[0]), np.arange(len(shares[0]))
        self.of_gamma = np.full((count, pattern.count), -1)
        self.of_block = np.full((count, len(shares)), -1)
        self.zeros = np.zeros((count, len(shares), pattern.count), bool)
        self.log_jacobian = np.zeros(count)
        logs, offsets = np.zeros(self.of_gamma.shape), np.zeros(self.of_block.shape)
        # The extra column is what island −1 reads.
        scales = np.full((count, len(shares) + 1), -np.inf)
        for block in (block for tree in pattern.trees() for block in tree):
            gammas, positive = list(pattern.blocks[block]), shares[block] > 0
            own, present = np.log(np.where(positive, shares[block], 1)), positive.sum(axis=1) > 0
            link = positive & (self.of_gamma[:, gammas] >= 0)
            joined = np.max(self.of_gamma[:, gammas], axis=1, where=link, initial=-1)
            island = np.where(joined >= 0, joined, np.where(present, block, -1))
            offsets[:, block] = np.sum(logs[:, gammas] - own, axis=1, where=link)
            new = positive & ~link
            logs[:, gammas] += new * (own + offsets[:, [block]])
            self.of_gamma[:, gammas] += new * (island[:, None] + 1)
            added = np.logaddexp.reduce(np.where(new, logs[:, gammas], -np.inf), axis=1)
            scales[every, island] = np.logaddexp(scales[every, island], added)
            self.of_block[:, block] = island
            self.zeros[:, block, gammas] = ~positive & present[:, None]
            self.log_jacobian -= own.sum(axis=1)
        scales[:, -1] = 0
        self.log_shares = logs - scales[every[:, None], self.of_gamma]
        self.log_totals = offsets - scales[every[:, None], self.of_block]
        limits = logit([block.detection_limit or 0.5 for block in rows.layout.blocks])
        # A zero's gamma is below exp(this) times the total of its block's island.
        self.log_limits = self.log_totals + limits


class ForestLikelihood:
    """One chunk's log-likelihood as a function of alpha, for one pattern."""

    def __init__(self, pattern: Pattern, rows: Rows, chunk: slice) -> None:
        islands = Islands(pattern, rows, chunk)
        self._log_shares, self._log_jacobian = islands.log_shares, islands.log_jacobian
        self._seen = (islands.of_gamma >= 0).astype(float)
        # A gamma that only one block has, and as a zero, counts in the A of that block's island.
        private = (islands.of_gamma < 0) & (islands.zeros.sum(axis=1) == 1)
        homes = np.take_along_axis(islands.of_block, islands.zeros.argmax(axis=1), axis=1)
        homes = np.where(private, homes, islands.of_gamma)
        row, island = np.nonzero(islands.of_block == np.arange(len(pattern.blocks)))
        hidden_row, hidden = np.nonzero(private)
        whole = homes[hidden_row] == homes[hidden_row, hidden, None]
        rest = whole & (np.arange(pattern.count) != hidden[:, None])
        sets = np.vstack([homes[row] == island[:, None], rest, whole])
        packed = np.packbits(sets, axis=1)
        _, first, which = np.unique(
            packed.view(f"V{packed.shape[1]}").ravel(), return_index=True, return_inverse=True
        )
        signs = np.repeat([1.0, 1.0, -1.0], [len(row), len(hidden), len(hidden)])
        places = (np.concatenate([row, hidden_row, hidden_row]), which)
        self._sets = sets[first].astype(float)
        self._counts = csr_array((signs, places), shape=(len(homes), len(first)))
        self._zeros = _Zeros(pattern, islands, homes) if islands.zeros.any() else None

    def log_densities(self, alphas: np.ndarray) -> np.ndarray:
        """Classes by rows."""
        result = alphas @ self._log_shares.T - gammaln(alphas) @ self._seen.T + self._log_jacobian
        result += (self._counts @ gammaln(self._sets @ alphas.T)).T
        return result + [self._zeros.log_chances(a) for a in alphas] if self._zeros else result

    def gradient(self, alphas: np.ndarray, weights: np.ndarray) -> np.ndarray:
        result = weights @ self._log_shares - digamma(alphas) * (weights @ self._seen)
        result += (weights @ self._counts * digamma(alphas @ self._sets.T)) @ self._sets
        return result + list(map(self._zeros.gradient, alphas, weights)) if self._zeros else result


class _Zeros:
    """Each zero's chance, as a sum over cases of products of P(Beta(a, b) < x).

    A gamma that is zero in several blocks has a case for each, in which that block's limit is
    the lowest. `a` and `b` are sums of alpha.
    """

    def __init__(self, pattern: Pattern, islands: Islands, homes: np.ndarray) -> None:
        terms, rows, starts, cases = [], [], [], 0

        def members(row: np.ndarray, block: np.ndarray | int) -> np.ndarray:
            return homes[row] == islands.of_block[row, block][:, None]

        for gamma in np.flatnonzero(islands.zeros.any(axis=(0, 1))).tolist():
            row, block = np.nonzero(islands.zeros[:, :, gamma])
            case, alone = cases + np.arange(len(row)), np.arange(pattern.count) == gamma
            seen, limit = islands.of_gamma[row, gamma] >= 0, islands.log_limits[row, block]
            below = np.where(seen[:, None], homes[row] == homes[row, gamma, None], alone)
            above = members(row, block)
            terms.append((case, limit - islands.log_shares[row, gamma], below, above & ~alone))
            for other in pattern.holders(gamma):
                tied = ~seen & (block != other) & islands.zeros[row, other, gamma]
                odds = islands.log_limits[row[tied], other] - limit[tied]
                terms.append((case[tied], odds, above[tied] | alone, members(row[tied], other)))
            opens = seen | (np.diff(row, prepend=-1) > 0)
            rows.append(row[opens])
            starts.append(case[opens])
            cases += len(row)
        case, odds, below, above = zip(*terms, strict=True)
        self._case, self._rows, self._starts = map(np.concatenate, (case, rows, starts))
        self._limits = np.clip(expit(np.concatenate(odds)), 1e-320, _LARGEST_ARGUMENT)
        self._below, self._above = (
            vstack([csr_array(part, dtype=float) for part in side]) for side in (below, above)
        )
        self._zero_of_case = np.searchsorted(self._starts, np.arange(cases), side="right") - 1
        self._count = len(homes)

    def log_chances(self, alpha: np.ndarray) -> np.ndarray:
        return np.bincount(self._rows, self._evaluate(alpha)[2], self._count)

    def gradient(self, alpha: np.ndarray, weights: np.ndarray) -> np.ndarray:
        terms, cases, zeros = self._evaluate(alpha)
        shares = np.exp(cases - zeros[self._zero_of_case]) * weights[self._rows[self._zero_of_case]]
        slopes = terms[1:] * shares[self._case]
        return slopes[0] @ self._below + slopes[1] @ self._above

    def _evaluate(self, alpha: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        terms = _log_beta_cdf(self._below @ alpha, self._above @ alpha, self._limits)
        cases = np.bincount(self._case, terms[0])
        return terms, cases, np.logaddexp.reduceat(cases, self._starts)


@compiled
def _log_beta_cdf(first: np.ndarray, second: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """log P(Beta(a, b) < x), and its derivatives in a and in b."""
    result = np.zeros((3, len(limits)))
    for i in range(len(limits)):
        a, b, x = first[i], second[i], limits[i]
        if i and a == first[i - 1] and b == second[i - 1] and x == limits[i - 1]:
            for order in range(3):
                result[order, i] = result[order, i - 1]
        elif x * (a + b) < a + 10 * math.sqrt((a + b) * x * (1 - x)) + 40:
            value, in_a, in_total, _, _, _ = log_incomplete_beta(a, a + b, x)
            both = in_total + digamma_trigamma(a + b)[0]
            result[0, i] = value + log_rising(b, a) - math.lgamma(a)
            result[1, i] = in_a + both - digamma_trigamma(a)[0]
            result[2, i] = both - digamma_trigamma(b)[0]
    return result
