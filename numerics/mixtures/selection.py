"""Choosing the number of classes."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ..compositions.rows import Rows
from .driver import Fit, Search, fit_mixture
from .em import posterior
from .family import Family

CRITERIA = ("bic", "icl", "heldout")
MOST_AUTOMATIC_CLASSES = 12
_PATIENCE = 3
_FOLDS = 5


@dataclass(frozen=True)
class Candidate:
    """One number of classes. `fit` is `None`, and `scores` empty, if the rows do not support it."""

    classes: int
    fit: Fit | None
    scores: dict[str, float]

    def loss(self, criterion: str) -> float:
        if criterion not in self.scores:
            return np.inf
        return -self.scores[criterion] if criterion == "heldout" else self.scores[criterion]


def information_criteria(
    log_likelihood: float, entropy: float, n_parameters: float, rows: float
) -> dict[str, float]:
    """BIC, and ICL, which adds twice the entropy of the memberships. Lower is better."""
    bic = -2 * log_likelihood + n_parameters * float(np.log(rows))
    return {"bic": bic, "icl": bic + 2 * entropy}


def compare_classes(
    family: Family, choices: Sequence[int] | None, criterion: str, search: Search
) -> list[Candidate]:
    """Fit each choice or, given none, 1, 2, ... until three in a row bring no improvement."""
    rows = family.rows
    candidates: list[Candidate] = []
    size, record = float(rows.weights.sum()), np.inf

    def criteria(fit: Fit) -> dict[str, float]:
        return information_criteria(fit.log_likelihood, fit.entropy, fit.n_parameters, size)

    def shortfall(fit: Fit) -> float:
        return 0 if criterion == "heldout" else (criteria(fit)["bic"] - record) / 2

    for classes in choices or range(1, MOST_AUTOMATIC_CLASSES + 1):
        fit = fit_mixture(family, classes, search, shortfall)
        scores = {}
        if fit is not None:
            scores = {"log_likelihood": fit.log_likelihood, **criteria(fit)}
            if criterion == "heldout" and (held := held_out(rows, classes, search)) is not None:
                scores["heldout"] = float(np.average(held, weights=rows.weights))
        candidates.append(Candidate(classes, fit, scores))
        best = min(candidates, key=lambda candidate: candidate.loss(criterion))
        record = best.loss(criterion)
        if not choices and classes - best.classes >= _PATIENCE:
            break
    return candidates


def held_out(rows: Rows, classes: int, search: Search) -> np.ndarray | None:
    """Each row's log-density under a fit without its fold. Copies of a row share a fold."""
    folds = np.random.default_rng(search.seed).permutation(len(rows)) % _FOLDS
    densities = np.empty(len(rows))
    for fold in np.unique(folds):
        if np.all(folds == fold):
            return None
        trained = search.family(rows.take(folds != fold))
        fit = fit_mixture(trained, classes, search)
        if fit is None:
            return None
        scorer = search.family(rows.take(folds == fold)).after(trained)
        parts = posterior(scorer.precise(), fit.mixture)
        densities[folds == fold] = np.concatenate([part for _, _, part in parts])
    return densities
