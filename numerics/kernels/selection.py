"""Choosing the number of classes of a kernel mixture, which has no parameters to count."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ..mixtures.dirichlet import DirichletFamily
from ..mixtures.driver import Search, fit_mixture, sample_rows
from ..mixtures.selection import Candidate, compare_classes
from .family import KernelFamily
from .starts import parametric_search

HELD_OUT_ROWS = 2000


def choose_classes(
    family: KernelFamily, choices: Sequence[int] | None, criterion: str, search: Search
) -> tuple[Candidate | None, list[Candidate]]:
    """The chosen fit, and the scores of every number of classes that was tried.

    "heldout" scores kernel mixtures, on a sample if the table is large. "bic" and "icl" score
    the Dirichlet mixtures that they start from.
    """
    judge = family
    if choices is not None and len(choices) == 1:
        fit = fit_mixture(family, choices[0], search)
        only = Candidate(choices[0], fit, {"log_likelihood": fit.log_likelihood} if fit else {})
        return only if fit else None, [only]
    if criterion != "heldout":
        judge, own = DirichletFamily(family.rows), parametric_search(search, thorough=True)
        found, shown = compare_classes(judge, choices, criterion, own), ("bic", "icl")
    else:
        if len(family.rows) > HELD_OUT_ROWS:
            rng = np.random.default_rng(search.seed)
            judge = family.on(sample_rows(family.rows, HELD_OUT_ROWS, rng))
        found, shown = compare_classes(judge, choices, criterion, search), ("heldout",)
    table = [
        replace(c, scores={name: c.scores[name] for name in shown if name in c.scores})
        for c in found
    ]
    for candidate in sorted(table, key=lambda candidate: candidate.loss(criterion)):
        if criterion in candidate.scores:
            fit = (
                candidate.fit if judge is family else fit_mixture(family, candidate.classes, search)
            )
            if fit is not None:
                return Candidate(candidate.classes, fit, candidate.scores), table
            candidate.scores.clear()
    return None, table
