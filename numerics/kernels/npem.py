"""npEM and mvnpEM (Benaglia, Chauveau and Hunter 2009; Chauveau and Hoang 2016).

A sweep replaces each row's memberships by a kernel average of its neighbours'. Only agreement
between blocks sharpens them again. Where classes differ in one block alone, sweeps blur them
into copies of the pooled density while the likelihood creeps up, so the result is the last
state that is about as crisp and likely as the best one met.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import entr

from ..mixtures.em import estimate, share_out, sweep
from ..mixtures.family import Mixture, Step
from .family import KernelFamily
from .starts import LARGE_TABLE, hardened

_ADAPT_EVERY = 5
# Kernels are chosen anew once this share of the membership has moved, or more as a run goes on.
_ADAPT_AFTER = 0.02
# In nats a row. Two states can differ by `_SLACK` for each bin by chance.
_PROGRESS = 0.004
_CLEAR_GAIN = 0.05
_SLACK = 0.003
# A run that starts near a saddle can show no progress for this many sweeps, and then take off.
_PATIENCE = 40
_SHORT_PATIENCE = 10


def nonparametric_em(
    family: KernelFamily, start: Mixture, rng: np.random.Generator, *, tol: float = 1e-4
) -> Iterator[Step]:
    """Sweep until less than `tol` of the membership moves, or the likelihood has stalled."""
    weights = family.rows.weights
    total, classes = float(weights.sum()), len(start.proportions)
    alone = len(family.factors) == 1
    slack = _SLACK * len(family.rows.layout.columns) * total
    patience = _SHORT_PATIENCE if alone else _PATIENCE
    if len(weights) > LARGE_TABLE:
        patience = 2  # It starts where a sample of its rows converged.

    def distance(first: np.ndarray, second: np.ndarray) -> float:
        return float(np.sum(np.abs(first - second) @ weights)) / (2 * total)

    current, kept = start, Step(start, -np.inf, 0)
    adapted = family.memberships(start.parameters)
    best = record = -np.inf
    count = progressed = 0
    moved = np.inf
    while True:
        likelihood, following = sweep(family, current, share_out)
        before, after = (family.memberships(state.parameters) for state in (current, following))
        crispness = likelihood - _blur(after, weights)
        # The start has seen every row, so the first states flatter themselves.
        best = max(best, crispness) if count > 2 else crispness
        # With one kernel for the whole row the classes only drift, unless they clearly gain.
        if not crispness < (kept.objective + _CLEAR_GAIN * total if alone else best - slack):
            kept = Step(current, crispness, 1)
        if likelihood > record + _PROGRESS * total:
            record, progressed = likelihood, count
        earlier, moved, count = moved, distance(before, after), count + 1
        settled = classes == 1 or (moved <= min(tol, earlier) and count > 1)
        if settled or count - progressed > patience:
            yield Step(kept.mixture, kept.objective, 1, remaining=0)
            return
        yield Step(kept.mixture, kept.objective, 1, remaining=np.inf)
        current = following
        if count % _ADAPT_EVERY == 0:
            # With one kernel for the whole row nothing else sharpens the classes.
            after = hardened(after) if alone else after
            if distance(adapted, after) > _ADAPT_AFTER * (1 if alone else count / _ADAPT_EVERY):
                current, adapted = estimate(family, after), after
            elif alone:
                sizes = after @ weights + family.rows.unit
                parameters = family.update(current.parameters, after * weights)
                current = Mixture(sizes / sizes.sum(), parameters)


def _blur(memberships: np.ndarray, weights: np.ndarray) -> float:
    """The entropy of the memberships, scaled up so that emptying a class does not lower it."""
    shares = memberships @ weights / weights.sum()
    evenness = entr(shares).sum() / np.log(len(shares)) if len(shares) > 1 else 1
    return float(np.sum(entr(memberships) @ weights) / max(evenness, 1e-12))
