"""A fit as tables of text, which the terminal and the page both show."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.compositions.blocks import abridge, common_prefix
from ...numerics.kernels.mixture import KernelMixture
from ..terminal import printable
from .kernels import kernel_rows, stability_line
from .summary import FitSummary, selection_table

CRITERION_NAMES = {
    "log_likelihood": "log-likelihood",
    "bic": "BIC",
    "icl": "ICL",
    "heldout": "held-out log-likelihood per row",
}
_EXAMPLES = 3
_STRONGEST = 5


@dataclass(frozen=True)
class Section:
    """A titled table; `numeric` lists the columns that align right."""

    title: str
    header: list[str]
    rows: list[list[str]]
    numeric: tuple[int, ...]
    caption: str = ""


def headline(summary: FitSummary) -> list[str]:
    model, explanation = summary.model, summary.explanation
    classes = "1 class" if model.n_components_ == 1 else f"{model.n_components_} classes"
    chosen = f", chosen by {CRITERION_NAMES[model.criterion_]}" * (len(selection_table(model)) > 1)
    is_kernel = isinstance(model, KernelMixture)
    return [
        f"{model.title}{'' if model.converged_ else ' (NOT CONVERGED)'}: {classes}{chosen}, "
        f"on {len(summary.rows):,} rows by {_algorithm_name(model.algorithm_)}.",
        f"Log-likelihood {model.log_likelihood_:.4f}{' (leave-one-out)' * is_kernel}. "
        "The classes explain "
        f"{_number(explanation.quality, '.1%')} of the variance "
        f"({explanation.distance.capitalize()} distance).",
        *(stability_line(model) if is_kernel else []),
    ]


def sections(summary: FitSummary) -> list[Section]:
    found = [_blocks(summary), _selection(summary), _classes(summary)]
    if summary.comparison is not None:
        found.insert(1, _comparison(summary.comparison))
    if summary.correlations is not None:
        found.append(_correlations(summary.correlations))
    if shared_bins := getattr(summary.model, "shared_bins", None):
        rows = [[", ".join(columns)] for columns in shared_bins()] or [["none"]]
        found.append(Section("Shared gammas", ["bins that have one gamma"], rows, ()))
    if isinstance(summary.model, KernelMixture):
        header = ["class", "stability", "block", "kernel", "bandwidth"]
        caption = "Stability is a class's mean overlap with its match in bootstrap refits."
        found.append(Section("Kernels", header, kernel_rows(summary.model), (0, 1, 4), caption))
    if summary.algorithms is not None:
        rows = [
            [_algorithm_name(str(name)), _number(likelihood, ".2f"), _number(quality, ".1%")]
            for name, likelihood, quality in summary.algorithms.itertuples()
        ]
        header = ["algorithm", "log-likelihood", "variance explained"]
        found.append(Section("Algorithms at this K", header, rows, (1, 2)))
    return found


def parameter_section(summary: FitSummary) -> Section:
    table = summary.model.parameter_table()
    numeric = tuple(i for i, dtype in enumerate(table.dtypes.tolist()) if dtype.kind in "if")
    rows = [
        [_number(cell, ".5g") if i in numeric else str(cell) for i, cell in enumerate(row)]
        for row in table.itertuples(index=False)
    ]
    return Section("Parameters", list(table.columns), rows, numeric)


def bin_labels(columns: Sequence[str]) -> list[str]:
    """Short names for the bins of one block, without the prefix that they share."""
    start = len(common_prefix(columns))
    labels = [printable(" ".join((column[start:] or column).split())) for column in columns]
    return [label if len(label) <= 24 else label[:21] + "..." for label in labels]


def _algorithm_name(name: str) -> str:
    return {"quasi-newton": "quasi-Newton", "npem": "npEM"}.get(name, name.upper())


def _number(value: Any, spec: str) -> str:
    return "-" if pd.isna(value) else format(value, spec)


def _blocks(summary: FitSummary) -> Section:
    rows = []
    for block in summary.blocks:
        zeros, limit = f"{block['zeros']:,}", block["detection_limit"]
        rows.append(
            [
                block["name"],
                f"{len(block['columns'])}: {abridge(bin_labels(block['columns']), 3)}",
                block["read_as"],
                f"{zeros} (< {limit:.2g})" if block["zeros"] and limit else zeros,
                f"{block['missing_rows']:,}",
            ]
        )
    caption = []
    if any(block["zeros"] and block["detection_limit"] for block in summary.blocks):
        caption.append("A zero is read as a share below the limit in brackets.")
    if any(block["missing_rows"] for block in summary.blocks):
        caption.append("Missing and all-zero blocks are marginalised out.")
    header = ["block", "bins", "read as", "zeros", "missing"]
    return Section("Blocks", header, rows, (3, 4), " ".join(caption))


def _selection(summary: FitSummary) -> Section:
    table = selection_table(summary.model)
    specs = [".4f" if name == "heldout" else ".2f" for name in table.columns]
    rows = [
        [
            f"{'chosen: ' * (classes == summary.model.n_components_)}{classes}",
            *map(_number, row, specs),
        ]
        for classes, *row in table.itertuples()
    ]
    header = ["K", *(CRITERION_NAMES[name] for name in table.columns)]
    caption = "A dash: the rows do not support that many classes." * bool(table.isna().any().any())
    return Section("Number of classes", header, rows, tuple(range(len(header))), caption)


def _comparison(table: pd.DataFrame) -> Section:
    rows = [
        [
            str(name),
            str(classes),
            _number(likelihood, ".2f"),
            _number(held_out, ".4f"),
            f"{behind:.4f} ± {error:.4f}" if behind > 5e-5 else "",
        ]
        for name, classes, likelihood, held_out, behind, error in table.itertuples()
    ]
    header = ["model", "K", "log-likelihood", "held-out per row", "behind the best"]
    caption = "Five folds, the same for each model; ± is a standard error. The first is reported."
    return Section("Models", header, rows, (1, 2, 3, 4), caption)


def _correlations(table: Any) -> Section:
    ranked = table.sort_values("correlation", key=abs, ascending=False)
    strongest = ranked.groupby("class").head(_STRONGEST).sort_values("class", kind="stable")
    rows = [
        [str(member), first, second, f"{value:+.3f} ± {error:.3f}"]
        for member, first, second, value, error in strongest.itertuples(index=False)
    ]
    caption = (
        "The part of each correlation that shares identify, ± a standard error that takes the "
        "classes and their alphas as known."
    )
    header = ["class", "bin", "other bin", "correlation"]
    return Section("Strongest correlations", header, rows, (0, 3), caption)


def _classes(summary: FitSummary) -> Section:
    contrasts: Any = summary.explanation.contrasts
    densities = summary.memberships["log_density"].to_numpy()
    rows = []
    for member, weight in enumerate(summary.model.weights_):
        inside = np.flatnonzero(summary.labels == member)
        typical = inside[np.argsort(-densities[inside], kind="stable")[:_EXAMPLES]]
        apart = [
            f"{row.bin} {_share(row.mean)} ({_share(row.others)})"
            for row in contrasts[contrasts["class"] == member].head(_EXAMPLES).itertuples()
        ]
        names = ", ".join(str(label) for label in summary.memberships.index[typical])
        rows.append([str(member), f"{weight:.1%}", f"{len(inside):,}", "\n".join(apart), names])
    header = ["class", "weight", "rows", "bins that set it apart", "typical rows"]
    caption = "Mean share in the class and, in brackets, in the others." * (len(rows) > 1)
    return Section("Classes", header, rows, (0, 1, 2), caption)


def _share(value: float) -> str:
    return f"{value:.1%}" if value >= 0.01 or value < 1e-6 else f"{100 * value:.2g}%"
