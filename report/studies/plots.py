"""Figures of a study. Users' names are drawn as they are, never as mathtext."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from ...verify.studies.case import Measure
from ...verify.studies.results import StudyResult

_MOST_TICKS = 9
_GREY = "#5b6775"


def plot_study(result: StudyResult, measure: str | None = None) -> Figure:
    """A measure against the size, with 95% intervals and what theory says; by default the main one.

    >>> from dataclasses import replace
    >>> from stickbreak.verify import load_study, run_study
    >>> small = replace(load_study("cluster-growth"), sizes=(10, 100), replicates=(5, 5))
    >>> plot_study(run_study(small, jobs=1)).axes[0].get_ylabel()
    'clusters'
    """
    measures = {each.name: each for each in result.measures}
    if measure is not None and measure not in measures:
        raise ValueError(f"the measures are {', '.join(measures)}, not {measure!r}")
    shown = result.measures[0] if measure is None else measures[measure]
    means: Any = result.means[result.means["measure"] == shown.name]
    cases = result.study.cases
    # Power laws get a panel each, since each has its own bound and its own fitted line.
    across = min(len(cases), 2) if shown.power_law else 1
    down = -(-len(cases) // across) if shown.power_law else 1
    figure = Figure(figsize=(9, 1.6 + 2.5 * down), layout="constrained")
    axes, legend = None, {}
    for place, case in enumerate(cases):
        if axes is None or shown.power_law:
            axes = figure.add_subplot(down, across, place + 1, sharex=axes, sharey=axes)
            _frame(axes, result, shown)
        cell, colour = means[means["case"] == case.name], f"C{place}"
        bars = cell["upper"] - cell["mean"]
        style = "o" if shown.power_law or cell["exact"].notna().any() else "o-"
        axes.errorbar(cell["size"], cell["mean"], bars, fmt=style, color=colour, ms=4, capsize=3)
        axes.plot(cell["size"], cell["exact"], color=colour, lw=1)
        if shown.power_law:
            legend |= _power_law(axes, result, shown, case.name, colour)
        else:
            legend[f"{case.name} "] = Line2D([], [], color=colour, marker="o", ms=4, ls="")
    if means["exact"].notna().any():
        legend["exact mean"] = Line2D([], [], color=_GREY, lw=1)
    values: Any = result.replicates[shown.name].dropna()
    if axes is not None and not shown.power_law:
        axes.set_ylim(bottom=0)
    elif axes is not None and len(values):  # An interval from few replicates can reach below 0.
        axes.set_ylim(values.min() / 1.5, values.max() * 1.5)
    key = figure.legend(legend.values(), legend, loc="outside lower center", ncols=3, frameon=False)
    for text in key.get_texts():
        text.set(parse_math=False, fontsize=9)
    return figure


def _frame(axes: Any, result: StudyResult, measure: Measure) -> None:
    case, sizes = result.study.cases[0], result.study.sizes
    axes.set(xscale="log", xlabel=f"{case.size_name}: {case.size_meaning}", ylabel=measure.heading)
    ticks = sizes[:: -(-len(sizes) // _MOST_TICKS)]
    axes.set_xticks(ticks, [f"{size:,}" for size in ticks])
    axes.set_xticks([], minor=True)
    axes.set_xlim(sizes[0] / 1.4, sizes[-1] * 1.4)
    if measure.power_law:
        axes.set_yscale("log")
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.yaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
        axes.yaxis.set_minor_formatter(NullFormatter())
    axes.tick_params(labelsize=8)
    axes.spines[["top", "right"]].set_visible(False)


def _power_law(
    axes: Any, result: StudyResult, measure: Measure, name: str, colour: str
) -> dict[str, Line2D]:
    """Draw one case's replicates, fitted line and bound, and return their legend."""
    table: Any = result.replicates[result.replicates["case"] == name]
    table = table.dropna(subset=[measure.name])
    legend = {"mean, 95% interval": Line2D([], [], color=_GREY, marker="o", ms=4, ls="")}
    for label, marker, rows in (
        ("replicate", ".", table[table["converged"]]),
        ("not converged", "x", table[~table["converged"]]),
    ):
        if len(rows):
            style = {"color": _GREY, "marker": marker, "ms": 4, "mew": 0.7, "alpha": 0.6, "ls": ""}
            (legend[label],) = axes.plot(rows["size"] * 1.15, rows[measure.name], **style)
    title = name
    slopes: Any = result.slopes.query("case == @name and fitted_to == 'all'")
    for line in slopes[slopes["measure"] == measure.name].itertuples():
        title += f"\nslope {line.slope:.2f} ({line.lower:.2f} to {line.upper:.2f})"
        logs = np.log(table[measure.name]).groupby(table["size"]).agg(["mean", "count"])
        logs = logs["mean"][logs["count"] > 1]
        sizes = np.geomspace(line.smallest, line.largest)
        fitted = logs.mean() + line.slope * (np.log(sizes) - np.log(logs.index).to_numpy().mean())
        axes.plot(sizes, np.exp(fitted), color=colour, lw=1)
        legend["fitted line"] = Line2D([], [], color=_GREY, lw=1)
        if bound := result.bounds.get(name):
            for label, dashes, curve in (
                ("bound, from the first size", "--", bound.logs(sizes)),
                ("its power of n alone", ":", bound.power * np.log(sizes)),
            ):
                shape = np.exp(fitted[0] + curve - curve[0])
                (legend[label],) = axes.plot(sizes, shape, dashes, color="#1c2530", lw=1)
    axes.set_title(title, fontsize=9, parse_math=False)
    return legend
