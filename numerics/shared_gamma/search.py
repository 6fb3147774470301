"""Proposing a sharing pattern, by merging gammas of different trees one pair at a time."""

from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
from scipy.special import logsumexp

from ..compositions.rows import Rows
from ..distributions.features import BlockLikelihood
from .pattern import Pattern

_MOST_ROWS = 4000


@dataclass(frozen=True, eq=False)
class _Tree:
    """For each gamma: its bins, its log-share in each row and whether that was observed."""

    bins: list[list[int]]
    logs: np.ndarray
    positive: np.ndarray
    present: np.ndarray


def link_price(sizes: tuple[int, ...]) -> float:
    """The nats that a link must gain: the logarithm of the number of pairs to choose from.

    A link removes a parameter, so BIC alone would reward one that gains nothing.
    """
    return float(np.log(max((sum(sizes) ** 2 - np.dot(sizes, sizes)) / 2, 1)))


def propose_pattern(rows: Rows, weights: np.ndarray) -> Pattern:
    """The greedy choice for classes with these weights on the rows.

    Zeros are filled in here, so the proposal has yet to prove itself on the true likelihood.
    """
    layout, kept = rows.layout, slice(None, None, -(-len(rows) // _MOST_ROWS))
    weights = weights[:, kept]
    trees = [
        _Tree(
            [[position] for position in range(span.start, span.stop)],
            np.log(rows.filled_shares(block, kept)),
            rows.values(block, kept) > 0,
            rows.presence[block, kept],
        )
        for block, span in enumerate(layout.slices)
    ]
    best_merger = cache(lambda first, second: _best_merger(first, second, weights))
    while len(trees) > 1:
        pair = max(combinations(trees, 2), key=lambda pair: best_merger(*pair)[0])
        gain, gammas = best_merger(*pair)
        if gain <= link_price(layout.sizes):
            break
        trees = [tree for tree in trees if tree not in pair] + [_merge(*pair, *gammas)]
    return Pattern.joining([bins for tree in trees for bins in tree.bins], layout.sizes)


def _merge(first: _Tree, second: _Tree, g: int, h: int) -> _Tree:
    others = np.arange(len(second.bins)) != h
    moved = second.logs[:, others] + first.logs[:, [g]] - second.logs[:, [h]]
    logs = np.hstack([first.logs, moved])
    bins = [own + second.bins[h] * (at == g) for at, own in enumerate(first.bins)]
    return _Tree(
        bins + second.bins[:h] + second.bins[h + 1 :],
        logs - logsumexp(logs, axis=1, keepdims=True),
        np.hstack([first.positive, second.positive[:, others]]),
        first.present & second.present & first.positive[:, g] & second.positive[:, h],
    )


def _best_merger(first: _Tree, second: _Tree, weights: np.ndarray) -> tuple[float, tuple[int, int]]:
    """The largest gain in log-likelihood from sharing one gamma, and the two that give it."""
    both = first.present & second.present
    weights, classes, count = weights[:, both], len(weights), len(second.bins)
    logs, others = first.logs[both], second.logs[both]
    rests = -np.expm1(np.minimum(others, -1e-16))
    gains = np.zeros((len(first.bins), count))
    for g in range(len(first.bins)):
        # Each gamma h of the second tree is tried on the rows where both are positive.
        usable = (first.positive[both, g, None] & second.positive[both]).astype(float)
        own = (usable.T[:, None] * weights).reshape(count * classes, -1)
        sizes, left, right = own.sum(axis=1), own @ logs, own @ others
        shift = logs[:, [g]] - others
        scale = (weights @ (usable * np.logaddexp(0, shift + np.log(rests)))).T.reshape(-1, 1)
        moved = right + (weights @ (usable * shift)).T.reshape(-1, 1)
        moved = moved[np.repeat(~np.eye(count, dtype=bool), classes, axis=0)].reshape(-1, count - 1)
        merged = _fitted(np.hstack([left, moved]) - scale, sizes)
        change = merged - _fitted(left, sizes) - _fitted(right, sizes)
        gains[g] = change.reshape(count, classes).sum(axis=1)
    g, h = np.unravel_index(np.nan_to_num(gains).argmax(), gains.shape)
    return float(np.nan_to_num(gains[g, h])), (int(g), int(h))


def _fitted(sums: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """The largest Dirichlet log-likelihood of log-ratios, for each row of summed log-shares."""
    result, enough = np.zeros(len(sums)), sizes >= 3
    bins, features = sums.shape[1], np.column_stack([sums, sizes])[enough]
    model = BlockLikelihood(bins, bins + 1)
    # From the geometric means and the concentration that their total implies (Minka 2000).
    means = np.exp(features[:, :-1] / features[:, -1:])
    guess = means * (bins - 1) / 2 / np.maximum(1 - means.sum(axis=1, keepdims=True), 1e-9) + 0.1
    coefficients = model.coefficients(model.improve(guess, features, 12))
    result[enough] = np.sum(coefficients * features, axis=1) + features[:, :-1].sum(axis=1)
    return result
