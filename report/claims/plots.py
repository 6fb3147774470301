"""Where a claim holds, and how tight it is."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import SymLogNorm
from matplotlib.figure import Figure

from ...verify.landscape import Axis, Landscape
from ...verify.result import point_text

_HOLDS, _FAILS = "#2166ac", "#b2182b"
_MARGIN = "gap / (|left| + |right|)"


def plot_landscape(landscape: Landscape) -> Figure:
    """Blue where the claim holds and red where it fails; a cross or a line marks the witness."""
    figure = Figure(figsize=(7.2, 3.1), layout="constrained")
    margins = np.array(landscape.margins, dtype=float)
    if landscape.is_ratio:
        _ratio(figure.subplots(), landscape.axes[0], margins[0])
    elif len(landscape.axes) == 2:
        _heat_map(figure, landscape, margins)
    else:
        _curves(figure, landscape, margins[0])
    if landscape.held:
        figure.suptitle(f"at {point_text(landscape.held)}"[:120], fontsize=9, parse_math=False)
    return figure


def _label(axes: Axes, axis: Axis) -> None:
    axes.set_xlabel(axis.name, parse_math=False)
    axes.set_xscale("log" if axis.logarithmic else "linear")


def _linear_range(margins: np.ndarray) -> float:
    sizes = np.abs(margins[np.isfinite(margins) & (margins != 0)])
    smallest = max(np.quantile(sizes, 0.05), 1e-20) if sizes.size else 1.0
    return float(10 ** np.floor(np.log10(min(smallest, 0.1))))


def _ratio(axes: Axes, axis: Axis, ratios: np.ndarray) -> None:
    axes.plot(axis.values, np.where(np.abs(ratios) < 1e12, ratios, np.nan), color=_HOLDS)
    axes.axhline(0, color="grey", linewidth=0.7)
    axes.set_yscale("symlog", linthresh=1)
    axes.set_ylabel("log10 |left / right|")
    _label(axes, axis)


def _curves(figure: Figure, landscape: Landscape, margins: np.ndarray) -> None:
    (axis,), (values, gaps) = landscape.axes, figure.subplots(1, 2)
    sides = np.array(landscape.sides, dtype=float)
    sides[~(np.abs(sides) < 1e200)] = np.nan
    for side, name, colour, style in zip(
        sides, ("left", "right"), ("black", "#e08214"), ("-", "--"), strict=True
    ):
        values.plot(axis.values, side, style, color=colour, label=name)
    known = sides[np.isfinite(sides)]
    if known.size and known.min() > 0 and known.max() > 1e3 * known.min():
        values.set_yscale("log")
    values.legend(frameon=False)
    gaps.plot(axis.values, np.where(margins >= 0, margins, np.nan), color=_HOLDS, label="holds")
    if (margins < 0).any():
        gaps.plot(
            axis.values,
            np.where(margins < 0, margins, np.nan),
            ".-",
            color=_FAILS,
            label="fails",
            markersize=3,
        )
    gaps.axhline(0, color="grey", linewidth=0.7)
    gaps.set_yscale("symlog", linthresh=_linear_range(margins))
    gaps.yaxis.get_major_locator().set_params(numticks=7)  # type: ignore[attr-defined]
    gaps.set_ylabel(_MARGIN)
    gaps.legend(frameon=False)
    for axes in (values, gaps):
        _label(axes, axis)
        if axis.marked is not None:
            axes.axvline(axis.marked, color=_FAILS, linewidth=0.7, linestyle=":")


def _heat_map(figure: Figure, landscape: Landscape, margins: np.ndarray) -> None:
    (across, up), axes = landscape.axes, figure.subplots()
    norm = SymLogNorm(max(_linear_range(margins), 1e-4), vmin=-1, vmax=1)
    mesh = axes.pcolormesh(
        across.values, up.values, margins, cmap="RdBu", norm=norm, shading="nearest"
    )
    axes.set_facecolor("#d0d0d0")
    figure.colorbar(mesh, label=f"{_MARGIN}\nred fails, blue holds, grey is outside")
    if across.marked is not None and up.marked is not None:
        axes.plot(across.marked, up.marked, "kx", markersize=9, markeredgewidth=2, clip_on=False)
    _label(axes, across)
    axes.set_ylabel(up.name, parse_math=False)
    axes.set_yscale("log" if up.logarithmic else "linear")
