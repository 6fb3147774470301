"""Choosing the number of classes."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..compositions.rows import Rows
from .driver import Fit, Search, fit_mixture
from .em import estimate, posterior, responsibilities
from .family import Family

CRITERIA = ("bic", "icl", "heldout")
MOST_AUTOMATIC_CLASSES = 100
# Up to here every number of classes is tried; beyond, each is a third more than the last.
_SINGLE_STEPS = 12
_PATIENCE = 3
# BIC's approximation fails for a class of fewer rows, so each must bring this much more evidence.
TINY_CLASS, TINY_CLASS_PRICE = 5, 10
_FOLDS = 5
_FOLD_SWEEPS = 5


@dataclass(frozen=True)
class Candidate:
    """One number of classes. `fit` is `None`, and `scores` empty, if the rows do not support it.

    `price` is what its score must make up for.
    """

    classes: int
    fit: Fit | None
    scores: dict[str, float]
    price: float = 0

    def loss(self, criterion: str) -> float:
        if criterion not in self.scores:
            return np.inf
        return self.price + self.scores[criterion] * (-1 if criterion == "heldout" else 1)


def information_criteria(
    log_likelihood: float, entropy: float, n_parameters: float, rows: float
) -> dict[str, float]:
    """BIC, and ICL, which adds twice the entropy of the memberships. Lower is better."""
    bic = -2 * log_likelihood + n_parameters * float(np.log(rows))
    return {"bic": bic, "icl": bic + 2 * entropy}


def compare_classes(
    family: Family, choices: Sequence[int] | None, criterion: str, search: Search
) -> list[Candidate]:
    """Fit each choice or, given none, ever more classes while that helps; the fewest first."""
    rows = family.rows
    candidates: list[Candidate] = []
    size, record = float(rows.weights.sum()), np.inf

    def criteria(fit: Fit) -> dict[str, float]:
        return information_criteria(fit.log_likelihood, fit.entropy, fit.n_parameters, size)

    def shortfall(fit: Fit) -> float:
        return 0 if criterion == "heldout" else (criteria(fit)["bic"] - record) / 2

    def judged(classes: int, search: Search) -> Candidate:
        smaller = [other for other in candidates if other.fit and other.classes <= classes]
        known = max(smaller, key=lambda other: other.classes).fit if smaller else None
        if (fit := fit_mixture(family, classes, search, shortfall, known)) is None:
            return Candidate(classes, None, {})
        scores = {"log_likelihood": fit.log_likelihood, **criteria(fit)}
        # A family that lists its own starts is too costly to search anew in each fold.
        start = responsibilities(family, fit.mixture) if search.starts else None
        if criterion == "heldout" and (held := held_out(rows, classes, brief, start)) is not None:
            scores["heldout"] = float(np.average(held, weights=rows.weights))
        tiny = np.sum(fit.mixture.proportions * size < (TINY_CLASS - 0.5) * rows.unit)
        price = TINY_CLASS_PRICE * int(tiny) * (classes > 1)
        if criterion == "heldout":
            price = family.class_price * classes
        return Candidate(classes, fit, scores, price)

    # Each K gets a brief search, which the fit before it helps along, and the best a full one.
    brief = (
        search if choices and len(choices) == 1 else replace(search, most_failures=search.n_init)
    )
    for classes in choices or _automatic(candidates, criterion):
        if classes > _SINGLE_STEPS and not choices:
            logging.getLogger("stickbreak").info("Trying %d classes.", classes)
        candidates.append(judged(classes, brief))
        record = min(candidate.loss(criterion) for candidate in candidates)
    best = min(candidates, key=lambda candidate: candidate.loss(criterion))
    if best.classes > 1 and search.patience(rows, best.classes) > 2.5 * brief.most_failures:
        again = judged(best.classes, search)
        if again.loss(criterion) <= record:
            candidates = [again if other is best else other for other in candidates]
    return sorted(candidates, key=lambda candidate: candidate.classes)


def _automatic(tried: list[Candidate], criterion: str) -> Iterator[int]:
    """Numbers of classes, each of which the caller adds to `tried` before it asks for the next.

    They rise until three in a row bring no improvement, and then close in on the best.
    """

    def best() -> Candidate:
        return min(tried, key=lambda candidate: candidate.loss(criterion))

    yield (classes := 1)
    while classes < MOST_AUTOMATIC_CLASSES:
        # A long step that fails counts for as many single ones.
        if classes - best().classes >= _PATIENCE:
            break
        step = 1 if classes < _SINGLE_STEPS else classes // 3
        yield (classes := min(classes + step, MOST_AUTOMATIC_CLASSES))
    while True:
        numbers, centre = sorted(candidate.classes for candidate in tried), best().classes
        at = numbers.index(centre)
        far = max(numbers[max(at - 1, 0) : at + 2], key=lambda number: abs(number - centre))
        # Among many classes, a few more or fewer change the criterion less than the search does.
        if abs(far - centre) <= max(1, centre // 24):
            return
        yield (centre + far) // 2


def held_out(
    rows: Rows, classes: int, search: Search, memberships: np.ndarray | None = None
) -> np.ndarray | None:
    """Each row's log-density under a fit without its fold. Copies of a row share a fold.

    Given the rows' `memberships`, each fit is a short run from them.
    """
    folds = np.random.default_rng(search.seed).permutation(len(rows)) % _FOLDS
    densities = np.empty(len(rows))
    for fold in np.unique(folds):
        if np.all(folds == fold):
            return None
        trained = search.family(rows.take(folds != fold))
        fit = None
        if memberships is not None and trained.is_supported:
            start = [estimate(trained, memberships[:, folds != fold])]
            short = replace(search, starts=lambda *_, start=start: start, max_iter=_FOLD_SWEEPS)
            fit = fit_mixture(trained, classes, short)
        fit = fit or fit_mixture(trained, classes, search)
        if fit is None:
            return None
        scorer = search.family(rows.take(folds == fold)).after(trained)
        parts = posterior(scorer.precise(), fit.mixture)
        densities[folds == fold] = np.concatenate([part for _, _, part in parts])
    return densities
