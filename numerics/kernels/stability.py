"""How well the classes of a kernel mixture survive resampling the rows."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, confusion_matrix

from ..compositions.saved import saved_numbers
from ..mixtures.driver import Search, fit_mixture
from ..mixtures.em import responsibilities
from ..threads import in_threads
from .family import KernelFamily

_MOST_DRAWS = 3000


@dataclass(frozen=True)
class Stability:
    """Agreement between the fitted classes and those of each bootstrap refit.

    `adjusted_rand` has one index for each refit: 1 for the same classes, 0 for chance. `jaccard`
    is each class's mean overlap with its match (Hennig 2007). A refit that fails scores 0.
    """

    adjusted_rand: tuple[float, ...]
    jaccard: tuple[float, ...]

    @classmethod
    def from_state(cls, state: dict[str, Any], classes: int) -> "Stability":
        indices = saved_numbers(state, "adjusted_rand", (None,), -1, 1)
        overlaps = saved_numbers(state, "jaccard", (classes,), 0, 1)
        return cls(tuple(indices.tolist()), tuple(overlaps.tolist()))


def measure_stability(
    family: KernelFamily, labels: np.ndarray, classes: int, search: Search, resamples: int
) -> Stability:
    """Each refit makes its own starts, so a result that owes much to its start scores low."""
    if classes == 1:
        return Stability((1.0,) * resamples, (1.0,))
    rows, rng = family.rows, np.random.default_rng(search.seed)
    draws = int(min(max(len(rows), rows.weights.sum()), _MOST_DRAWS))
    chances = rows.weights / rows.weights.sum()
    plans = [(rng.multinomial(draws, chances), int(rng.integers(2**63))) for _ in range(resamples)]

    def agreement(plan: tuple[np.ndarray, int]) -> tuple[float, np.ndarray]:
        copies, seed = plan
        drawn = np.flatnonzero(copies)
        sample = family.on(replace(rows.take(drawn), weights=copies[drawn].astype(float)))
        if (fit := fit_mixture(sample, classes, replace(search, seed=seed))) is None:
            return 0.0, np.zeros(classes)
        refitted = responsibilities(sample, fit.mixture).argmax(axis=0)
        pair = [np.repeat(part, copies[drawn]) for part in (labels[drawn], refitted)]
        shared = confusion_matrix(*pair, labels=np.arange(classes))
        either = shared.sum(axis=0) + shared.sum(axis=1, keepdims=True) - shared
        jaccard = shared / np.maximum(either, 1)
        return adjusted_rand_score(*pair), jaccard[linear_sum_assignment(jaccard, maximize=True)]

    # Threads share the warning filters, which they could otherwise leave changed.
    with warnings.catch_warnings(action="ignore"):
        indices, overlaps = zip(*in_threads(agreement, plans), strict=True)
    return Stability(tuple(map(float, indices)), tuple(np.mean(overlaps, axis=0).tolist()))
