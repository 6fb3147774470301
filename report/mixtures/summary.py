"""Everything that is reported about a fit, gathered once for the terminal, JSON and the page."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.compositions.cells import are_whole
from ...numerics.compositions.layout import SMALL_TOTAL
from ...numerics.compositions.rows import Rows
from ...numerics.compositions.totals import row_totals
from ...numerics.kernels.mixture import KernelMixture
from ...numerics.mixtures.estimator import PENALISED, MixtureEstimator
from ...numerics.mixtures.explanation import Explanation, compare_algorithms, explain
from ...numerics.mixtures.selection import TINY_CLASS, TINY_CLASS_PRICE
from .kernels import kernel_notes
from .values import json_records, json_values, row_ids


@dataclass(frozen=True)
class FitSummary:
    """`memberships` has each row's class and probabilities; `blocks` says how each was read."""

    model: MixtureEstimator
    rows: Rows
    memberships: pd.DataFrame
    explanation: Explanation
    blocks: list[dict[str, Any]]
    algorithms: pd.DataFrame | None
    notes: list[str]
    comparison: pd.DataFrame | None = None

    @cached_property
    def correlations(self) -> pd.DataFrame | None:
        """The identified correlations, for a model that has them."""
        table = getattr(self.model, "correlation_table", None)
        return table and table()

    @property
    def labels(self) -> np.ndarray:
        return self.memberships["class"].to_numpy()

    def to_json(self) -> dict[str, Any]:
        model, explanation = self.model, self.explanation
        means = explanation.mean_histograms.to_numpy()
        return {
            "n_components": model.n_components_,
            "log_likelihood": model.log_likelihood_,
            "converged": model.converged_,
            "penalised": getattr(model, "penalised_", False),
            "algorithm": model.algorithm_,
            "criterion": model.criterion_,
            "weights": model.weights_.tolist(),
            **model.describe_parameters(),
            "blocks": self.blocks,
            "selection": json_records(selection_table(model).reset_index()),
            "mean_histograms": [
                [json_values(row[span]) for span in model.layout_.slices] for row in means
            ],
            "distance": explanation.distance,
            "quality": json_values(np.array([explanation.quality]))[0],
            "contrasts": json_records(explanation.contrasts.groupby("class").head(5)),
            "algorithms": None
            if self.algorithms is None
            else json_records(self.algorithms.reset_index(names="algorithm")),
            "comparison": None
            if self.comparison is None
            else json_records(self.comparison.reset_index()),
            "notes": self.notes,
            "ids": row_ids(self.memberships),
            "labels": self.labels.tolist(),
        }


def summarise_fit(
    model: MixtureEstimator,
    X: Any,
    sample_weight: Any = None,
    *,
    distance: str = "hellinger",
    with_algorithms: bool = False,
    comparison: pd.DataFrame | None = None,
    notes: list[str] | None = None,
) -> FitSummary:
    """Describe `model` on the rows that it was fitted to; `comparison` is from `compare_models`.

    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> X = Dirichlet([2, 3, 5]).sample(50, rng=0)
    >>> summarise_fit(DirichletMixture(1).fit(X), X).blocks[0]["read_as"]
    'proportions'
    """
    rows = model.rows(X, sample_weight)
    blocks = [_describe_block(rows, block) for block in range(len(rows.layout.blocks))]
    return FitSummary(
        model,
        rows,
        model.predict_table(X),
        explain(model, X, sample_weight, distance=distance),
        blocks,
        compare_algorithms(model, X, sample_weight, distance=distance) if with_algorithms else None,
        [*_fit_notes(model, len(rows)), *(notes or []), *_block_notes(rows, blocks)],
        comparison,
    )


def selection_table(model: MixtureEstimator) -> pd.DataFrame:
    """The criteria for each K tried; a model that was loaded has only its own."""
    index = pd.Index([model.n_components_], name="n_components")
    own = pd.DataFrame({"log_likelihood": [model.log_likelihood_]}, index=index)
    return getattr(model, "selection_", own)


def _describe_block(rows: Rows, position: int) -> dict[str, Any]:
    block, values = rows.layout.blocks[position], rows.values(position)
    totals = row_totals(values)
    present = totals > 0
    kind = "counts, as shares" if are_whole(values) else "amounts, as shares"
    kind = {1.0: "proportions", 100.0: "percentages"}.get(block.total or 0.0, kind)
    return {
        "name": block.name,
        "columns": list(block.columns),
        "read_as": "multinomial counts" if block.counts else kind,
        "totals": np.quantile(totals[present], [0, 0.5, 1]).tolist() if present.any() else [0] * 3,
        "missing_rows": int(np.sum(~present)),
        "zeros": int(np.sum(values[present] == 0)),
        "detection_limit": None if block.counts else block.detection_limit,
        "rounding_unit": block.rounding_unit,
    }


def _fit_notes(model: MixtureEstimator, rows: int) -> list[str]:
    tried, notes = selection_table(model), []
    if not model.converged_:
        stuck = getattr(model, "n_iter_", model.max_iter) < model.max_iter
        advice = "try another --seed or --algorithm" if stuck else "raise --max-iter"
        notes.append(f"THE FIT HAS NOT CONVERGED; {advice}.")
    if getattr(model, "penalised_", False):
        notes.append(PENALISED)
    if model.criterion_ in ("bic", "icl") and model.criterion_ in tried:
        lowest: Any = tried[model.criterion_].idxmin()
        if int(lowest) != model.n_components_:
            notes.append(
                f"K = {lowest} scores slightly better, but only through a class of under "
                f"{TINY_CLASS} rows; each such class must gain {TINY_CLASS_PRICE}."
            )
    split = "Classes that are not Dirichlet-shaped get split"
    if isinstance(model, KernelMixture):
        notes += kernel_notes(model, rows, len(tried) > 1)
        split = split if model.n_kernels_ == 1 else "Blocks that depend on each other add classes"
    if getattr(model, "tied_", False):
        notes.append("The classes share one correlation matrix: separate ones did no better.")
    if len(tried) > 1 and model.n_components_ == tried.index.max():
        notes.append(
            f"The best K is the largest tried, {model.n_components_}, so a larger one may score "
            f"better still. {split}; -k sets the range."
        )
    if len(tried) > 1 and 1 < model.n_components_ == tried.index.min():
        notes.append("The best K is the smallest tried, so a smaller one may score better still.")
    return notes


def _block_notes(rows: Rows, blocks: list[dict[str, Any]]) -> list[str]:
    notes = [
        f"Block {block['name']!r} holds small counts; with --model dirichlet, --counts would "
        "model their sampling noise."
        for block in blocks
        if block["read_as"] == "counts, as shares" and block["totals"][1] < SMALL_TOTAL
    ]
    notes += [
        f"Block {block['name']!r}: rows total {block['totals'][0]:.4g} to "
        f"{block['totals'][2]:.4g}, and each was divided by its own total."
        for block in blocks
        if "counts" not in block["read_as"] and block["totals"][2] > 1.001 * block["totals"][0]
    ]
    if empty := int(np.sum(~np.any([rows.present(b) for b in range(len(blocks))], axis=0))):
        notes.append(
            f"{empty} rows have no block at all; their probabilities are the class weights."
        )
    return notes
