"""Figures of a fit to grouped data. Users' names are drawn as they are, never as mathtext."""

from typing import Any

import numpy as np
from matplotlib.colors import PowerNorm
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .summary import GroupedSummary

MOST_GROUPS, _MOST_CLUSTERS, _MOST_POINTS = 24, 30, 4000
_PANELS_ACROSS, _FEWEST_FOR_HISTOGRAM = 4, 30


def _largest_groups(summary: GroupedSummary) -> np.ndarray:
    return np.argsort(-summary.model.group_sizes_.to_numpy(), kind="stable")[:MOST_GROUPS]


def plot_group_densities(summary: GroupedSummary, column: int = 0) -> Figure:
    """The largest groups' densities of one column, with 90% bands; see `summarise_groups`."""
    model, shown = summary.model, _largest_groups(summary)
    name, across = model.schema_.columns[column], min(len(shown), _PANELS_ACROSS)
    down = -(-len(shown) // across)
    figure = Figure(figsize=(9, 1 + (2.4 if across == 1 else 1.6) * down), layout="constrained")
    bands: Any = summary.densities.xs(name, level="column")
    edges = _bin_edges(summary, column)
    for panel, group in enumerate(shown):
        axes, band = figure.add_subplot(down, across, panel + 1), bands.xs(model.groups_[group])
        values = summary.values[summary.groups == group, column]
        values = values[~np.isnan(values)]
        if len(values) >= _FEWEST_FOR_HISTOGRAM:
            own = edges[:: max(1, round(len(edges) / (3 * np.sqrt(len(values)))))]
            heights = np.histogram(values, own)[0] / np.diff(own) / len(values)
            axes.stairs(heights, own, fill=True, color="#d8dee6")
        else:
            axes.plot(values, np.zeros(len(values)), "|", color="#1c2530", ms=12)
        axes.fill_between(band.index, band["lower"], band["upper"], alpha=0.35, lw=0)
        axes.plot(band.index, band["mean"], lw=1.2)
        axes.set_title(
            f"{model.groups_[group][:30]} ({len(values):,})", fontsize=9, parse_math=False
        )
        axes.set(xlim=summary.window(column), ylim=(0, None))
        axes.tick_params(labelsize=8)
        axes.spines[["top", "right"]].set_visible(False)
    figure.supxlabel(name, fontsize=10, parse_math=False)
    return figure


def _bin_edges(summary: GroupedSummary, column: int) -> np.ndarray:
    """Each bin holds equally many of the values to which the column was rounded."""
    schema, (low, high) = summary.model.schema_, summary.window(column)
    step, width = schema.scales.steps[column] * schema.spread[column], (high - low) / 80
    width = step * np.ceil(width / step) if step else width
    anchor = np.nanquantile(summary.values[:, column], 0.5, method="nearest") - step / 2
    return anchor + width * np.arange((low - anchor) // width, (high - anchor) // width + 2)


def plot_sharing(summary: GroupedSummary) -> Figure:
    """Each large group's share in each large cluster."""
    model, shown = summary.model, _largest_groups(summary)
    shares = model.weights_.to_numpy()[shown, :_MOST_CLUSTERS]
    size = min(9, 3.5 + 0.5 * shares.shape[1]), 1.2 + 0.25 * len(shown)
    figure = Figure(figsize=size, layout="constrained")
    axes = figure.add_subplot()
    image = axes.imshow(shares, cmap="Blues", norm=PowerNorm(0.5, 0, 1), aspect="auto")
    names = [model.groups_[group][:30] for group in shown]
    axes.set_yticks(range(len(shown)), names, parse_math=False)
    axes.set_xticks(range(shares.shape[1]))
    axes.set_xlabel("cluster")
    axes.tick_params(labelsize=8)
    figure.colorbar(image, ticks=[0, 0.1, 0.5, 1], format=PercentFormatter(1))
    return figure


def plot_clusters(summary: GroupedSummary) -> Figure:
    """The first two columns, coloured by cluster."""
    shown = np.random.default_rng(0).permutation(len(summary.values))[:_MOST_POINTS]
    figure = Figure(figsize=(6.5, 4.5), layout="constrained")
    axes, names = figure.add_subplot(), summary.model.schema_.columns
    colours = [f"C{label}" for label in summary.labels[shown]]
    axes.scatter(*summary.values[shown, :2].T, c=colours, s=12, lw=0, alpha=0.7)
    for cluster, centre in enumerate(summary.model.means_[:_MOST_CLUSTERS]):
        axes.annotate(str(cluster), centre[:2], ha="center", va="center", weight="bold")
    axes.set_xlabel(names[0], parse_math=False)
    axes.set_ylabel(names[1], parse_math=False)
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_cluster_count(summary: GroupedSummary) -> Figure:
    """The posterior of the number of occupied atoms, beside its trace in each chain."""
    figure = Figure(figsize=(9, 2.6), layout="constrained")
    bars, traces = figure.add_subplot(1, 3, 1), figure.add_subplot(1, 3, (2, 3))
    chances = summary.model.n_clusters_posterior_
    bars.bar(chances.index, chances)
    bars.set(xlabel="occupied atoms", ylabel="probability")
    traces.plot(summary.model.trace_["n_clusters"].T, lw=0.6, alpha=0.7)
    traces.set(xlabel="draw, in each chain", ylabel="occupied atoms")
    for axes, counted in ((bars, bars.xaxis), (traces, traces.yaxis)):
        counted.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.spines[["top", "right"]].set_visible(False)
    return figure
