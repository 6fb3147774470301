"""A fit to grouped data as one self-contained page."""

from ..page import figure_uri, render_page
from .plots import (
    MOST_GROUPS,
    plot_cluster_count,
    plot_clusters,
    plot_group_densities,
    plot_sharing,
)
from .sections import headline, sections
from .summary import GroupedSummary

_MOST_ROWS, _MOST_COLUMNS = 60, 12


def groups_page(summary: GroupedSummary, title: str = "Boosted HDP fit") -> str:
    """The HTML report: convergence, densities and shared clusters; see `summarise_groups`."""
    model = summary.model
    columns = model.schema_.columns[:_MOST_COLUMNS]
    clusters, groups, posterior = sections(summary, _MOST_ROWS)
    return render_page(
        "grouped.html",
        title=title,
        converged=model.converged_,
        headline=headline(summary),
        notes=summary.notes,
        clusters=clusters,
        groups=groups,
        posterior=posterior,
        shown=MOST_GROUPS if len(model.groups_) > MOST_GROUPS else None,
        densities={
            name: figure_uri(plot_group_densities(summary, i)) for i, name in enumerate(columns)
        },
        scatter=figure_uri(plot_clusters(summary)) if len(columns) > 1 else None,
        sharing=figure_uri(plot_sharing(summary)) if len(model.groups_) > 1 else None,
        count=figure_uri(plot_cluster_count(summary)),
    )
