"""Figures of a fitted mixture. Users' names are drawn as they are, never as mathtext."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from .sections import CRITERION_NAMES, bin_labels
from .summary import FitSummary, selection_table

_MOST_POINTS = 4000
_MOST_TICKS = 24
_PANELS_ACROSS = 3
_MOST_ANNOTATED = 9


def _colour(member: int) -> Any:
    """Ten strong colours, then their pale twins."""
    return colormaps["tab20"]((2 * member + member // 10) % 20)


def plot_class_histograms(summary: FitSummary, block: int = 0) -> Figure:
    """Each class's fuzzy mean histogram in one block, against the mean of all rows.

    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> from stickbreak.report import summarise_fit
    >>> X = Dirichlet([2, 3, 5]).sample(50, rng=0)
    >>> summary = summarise_fit(DirichletMixture([1, 2]).fit(X), X)
    >>> [len(plot(summary).axes) for plot in (plot_class_histograms, plot_ternary, plot_criterion)]
    [1, 1, 1]
    """
    layout, explanation = summary.model.layout_, summary.explanation
    span, labels = layout.slices[block], bin_labels(layout.blocks[block].columns)
    means = explanation.mean_histograms.to_numpy()[:, span]
    across = min(len(means), _PANELS_ACROSS if len(labels) > 6 else 2 * _PANELS_ACROSS)
    across = 2 if len(means) == 4 and across == 3 else across
    down = -(-len(means) // across)
    figure = Figure(figsize=(min(9, 5 * across), 1 + 1.6 * down), layout="constrained")
    positions, ticks = np.arange(len(labels)), slice(None, None, -(-len(labels) // _MOST_TICKS))
    overall = explanation.overall.to_numpy()[span]
    for member, mean in enumerate(means):
        axes = figure.add_subplot(down, across, member + 1)
        if len(labels) <= _MOST_TICKS:
            axes.bar(positions, mean, color=_colour(member))
        else:
            axes.stairs(
                np.nan_to_num(mean),
                np.append(positions, len(mean)) - 0.5,
                fill=True,
                color=_colour(member),
            )
        axes.stairs(overall, np.append(positions, len(mean)) - 0.5, baseline=None, color="#1c2530")
        axes.set_title(f"class {member} ({summary.model.weights_[member]:.0%})", fontsize=9)
        axes.set_ylim(0, 1.05 * np.nanmax(means))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        axes.set_xticks([])
        if member + across >= len(means):
            axes.set_xticks(positions[ticks], labels[ticks], rotation=90, parse_math=False)
        axes.tick_params(labelsize=8, labelleft=member % across == 0)
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def plot_ternary(summary: FitSummary, block: int = 0) -> Figure:
    """The rows of a block of three parts, coloured by class, with each class's mean numbered."""
    import mpltern  # noqa: F401  (registers the projection)

    layout, rows = summary.model.layout_, summary.rows
    labels = bin_labels(layout.blocks[block].columns)
    if len(labels) != 3:
        raise ValueError(f"a ternary plot needs a block of three parts, got {len(labels)}")
    shown = np.flatnonzero(rows.present(block))
    shown = np.random.default_rng(0).permutation(shown)[:_MOST_POINTS]
    figure = Figure(figsize=(6, 5.2))
    figure.subplots_adjust(left=0.12, right=0.88, bottom=0.14, top=0.87)
    axes: Any = figure.add_subplot(projection="ternary")
    colours = np.array([_colour(member) for member in range(summary.model.n_components_)])
    size = 20 if len(shown) < 300 else 6
    axes.scatter(
        *rows.shares(block, shown).T, c=colours[summary.labels[shown]], s=size, lw=0, alpha=0.7
    )
    means = summary.explanation.mean_histograms.to_numpy()[:, layout.slices[block]]
    for member in np.flatnonzero(np.isfinite(means).all(axis=1)):
        badge = {"boxstyle": "circle,pad=0.2", "fc": "white", "ec": colours[member], "lw": 1.5}
        axes.text(*means[member], str(member), ha="center", va="center", fontsize=8, bbox=badge)
    for name, label in zip(
        (axes.set_tlabel, axes.set_llabel, axes.set_rlabel), labels, strict=True
    ):
        name(label, parse_math=False)
    axes.tick_params(labelsize=8)
    axes.grid(alpha=0.3)
    return figure


def plot_correlations(summary: FitSummary, member: int = 0) -> Figure:
    """One class's identified correlations, bin against bin, for a copula mixture.

    Small maps print each value and its standard error. In large ones, a dot marks the values
    that are more than two standard errors from 0.

    >>> from stickbreak.numerics import CopulaDirichlet, CopulaMixture
    >>> from stickbreak.report import summarise_fit
    >>> X = CopulaDirichlet([[2, 3], [4, 1, 2]], np.eye(5)).sample(50, rng=0)
    >>> summary = summarise_fit(CopulaMixture(1, blocks=[2, 3]).fit(X), X)
    >>> len(plot_correlations(summary).axes[0].texts)
    6
    """
    model: Any = summary.model
    if summary.correlations is None:
        raise ValueError(f"only a copula mixture has correlations, and this is a {model.title}")
    layout = model.layout_
    owners = np.repeat(np.arange(len(layout.sizes)), layout.sizes)
    down, across = np.flatnonzero(owners < owners[-1]), np.flatnonzero(owners > 0)
    values, errors = (
        np.where(owners[:, None] < owners, matrices[member], np.nan)[down[:, None], across]
        for matrices in (model.identified_correlations_, model.correlation_standard_errors_)
    )
    annotated = max(values.shape) <= _MOST_ANNOTATED
    cell = min(0.65 if annotated else 0.3, 9 / max(values.shape))
    figure = Figure(figsize=(3.4 + cell * len(across), 2 + cell * len(down)), layout="constrained")
    axes = figure.add_subplot()
    extent = max(np.abs(model.identified_correlations_).max(), 0.2)
    image = axes.imshow(values, cmap="RdBu_r", vmin=-extent, vmax=extent, aspect="auto")
    figure.colorbar(image, label="identified correlation", shrink=0.85)
    for i, j in np.argwhere(np.isfinite(values) & annotated):
        colour = "white" if abs(values[i, j]) > 0.6 * extent else "#1c2530"
        text = f"{values[i, j]:+.2f}\n±{errors[i, j]:.2f}"
        axes.text(j, i, text, ha="center", va="center", fontsize=8, color=colour)
    title = f"class {member} ({model.weights_[member]:.0%})"
    if not annotated:
        clear = np.nonzero(np.abs(values) > 2 * errors)
        axes.scatter(clear[1], clear[0], s=40 * cell, c="#1c2530", ec="white", lw=0.4)
        title += f"\ndots: over 2 standard errors from 0 (typically ±{np.nanmedian(errors):.2g})"
    labels = [
        f"{bin_labels([block.name, ''])[0]}: {label}"
        for block in layout.blocks
        for label in bin_labels(block.columns)
    ]
    for ticks, rule, shown in (
        (axes.yaxis, axes.axhline, down),
        (axes.xaxis, axes.axvline, across),
    ):
        ticks.set_ticks(range(len(shown)), [labels[at] for at in shown], parse_math=False)
        for edge in np.flatnonzero(np.diff(owners[shown])):
            rule(edge + 0.5, color="white", lw=2)
    axes.tick_params(labelsize=min(8, 55 * cell), length=0)
    axes.tick_params("x", labelrotation=90)
    axes.set_title(title, fontsize=9)
    axes.spines[:].set_visible(False)
    return figure


def plot_criterion(summary: FitSummary) -> Figure:
    """The criterion against the number of classes, with the choice ringed."""
    model, table = summary.model, selection_table(summary.model)
    figure = Figure(figsize=(6.5, 3), layout="constrained")
    axes = figure.add_subplot()
    held_out = model.criterion_ == "heldout"
    for name in ["heldout"] if held_out else ["bic", "icl"]:
        style = "o-" if name == model.criterion_ else ".--"
        axes.plot(table.index, table[name], style, label=CRITERION_NAMES[name])
    best = table.loc[model.n_components_, model.criterion_]
    axes.plot(model.n_components_, best, "o", ms=13, mfc="none", mec="#1c2530", label="chosen")
    axes.set(xlabel="number of classes", ylabel=f"{'higher' if held_out else 'lower'} is better")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)
    return figure
