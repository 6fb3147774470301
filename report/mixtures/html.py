"""A fit as one self-contained page."""

from ..page import figure_uri, render_page
from .plots import plot_class_histograms, plot_correlations, plot_criterion, plot_ternary
from .sections import headline, parameter_section, sections
from .summary import FitSummary, selection_table
from .values import row_ids

_MOST_MEMBERS = 300


def fit_page(summary: FitSummary, title: str = "Mixture fit") -> str:
    """The HTML report: class histograms, ternary plots, the criterion against K and the members.

    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> from stickbreak.report import summarise_fit
    >>> X = Dirichlet([2, 3, 5]).sample(50, rng=0)
    >>> fit_page(summarise_fit(DirichletMixture(1).fit(X), X)).count("<img")
    2
    """
    blocks = [_block_figures(summary, block) for block in range(len(summary.blocks))]
    compared = len(selection_table(summary.model)) > 1
    criterion = figure_uri(plot_criterion(summary)) if compared else None
    mapped = range(0 if summary.correlations is None else summary.model.n_components_)
    heat_maps = [figure_uri(plot_correlations(summary, member)) for member in mapped]
    members = [
        row_ids(summary.memberships.loc[summary.labels == member].iloc[: _MOST_MEMBERS + 1])
        for member in range(summary.model.n_components_)
    ]
    return render_page(
        "mixture.html",
        title=title,
        headline=headline(summary),
        notes=summary.notes,
        sections=sections(summary),
        parameters=parameter_section(summary),
        blocks=blocks,
        criterion=criterion,
        heat_maps=heat_maps,
        members=members,
        most_members=_MOST_MEMBERS,
    )


def _block_figures(summary: FitSummary, position: int) -> dict[str, object]:
    block = summary.model.layout_.blocks[position]
    return {
        "name": block.name,
        "quality": summary.explanation.block_quality[block.name],
        "histograms": figure_uri(plot_class_histograms(summary, position)),
        "ternary": figure_uri(plot_ternary(summary, position)) if len(block.columns) == 3 else None,
    }
