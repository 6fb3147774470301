"""A fit to grouped data as tables of text, which the terminal and the page both show."""

import numpy as np

from ...numerics.compositions.blocks import abridge
from ...numerics.grouped.diagnostics import SCALARS
from ..mixtures.sections import Section
from .summary import GroupedSummary

_LIKELY = 0.9
_LISTED_CLUSTERS = 3


def headline(summary: GroupedSummary) -> list[str]:
    model, waic = summary.model, summary.waic
    doubt = f" It is rough for {_count(waic.unreliable_rows, 'row')}." * (waic.unreliable_rows > 0)
    return [
        model.convergence_message(),
        f"Boosted HDP mixture of {_count(int(model.group_sizes_.to_numpy().sum()), 'row')} in "
        f"{_count(len(model.groups_), 'group')}: {_count(model.n_clusters_, 'cluster')} in the "
        "point estimate.",
        f"WAIC {waic.elpd:.1f} ± {waic.standard_error:.1f} (log scale; higher is better).{doubt}",
    ]


def sections(summary: GroupedSummary, most: int) -> list[Section]:
    """With at most that many clusters and groups."""
    return [_clusters(summary, most), _groups(summary, most), _posterior(summary)]


def _count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def _omitted(total: int, most: int) -> str:
    return f" These are the largest {most} of {total:,}." * (total > most)


def _measure(value: float, deviation: float) -> str:
    """With the digits that tell apart values a hundredth of `deviation` from each other."""
    digits = 3 + int(np.log10(max(abs(value) / deviation, 1)) + 0.5)
    return f"{float(f'{value:.{digits}g}'):.15g}"


def _clusters(summary: GroupedSummary, most: int) -> Section:
    model, rows = summary.model, []
    deviations = np.sqrt(np.median(np.diagonal(model.covariances_, axis1=1, axis2=2), axis=0))
    sizes = np.bincount(
        summary.labels[~np.isnan(summary.values).all(axis=1)], minlength=model.n_clusters_
    )
    for cluster, centre in enumerate(model.means_[:most]):
        names = [model.groups_[j] for j in np.flatnonzero(model.sharing_[cluster] >= _LIKELY)]
        shared = abridge(names, 4) + f" ({len(names)})" * (len(names) > 4)
        shared = "all" if len(names) == len(model.groups_) else shared
        place = ", ".join(map(_measure, centre, deviations))
        rows.append([str(cluster), f"{sizes[cluster]:,}", place, shared or "uncertain"])
    caption = (
        f"Centres are of {', '.join(model.schema_.columns)}. A group is listed if it has a row in "
        f"the cluster with probability {_LIKELY} or more.{_omitted(model.n_clusters_, most)}"
    )
    return Section("Clusters", ["cluster", "rows", "centre", "groups"], rows, (0, 1), caption)


def _groups(summary: GroupedSummary, most: int) -> Section:
    model, rows = summary.model, []
    sizes, weights = model.group_sizes_.to_numpy(), model.weights_.to_numpy()
    for group in np.argsort(-sizes, kind="stable")[:most]:
        main = np.argsort(-weights[group])[:_LISTED_CLUSTERS]
        shares = ", ".join(
            f"{k}: {weights[group, k]:.0%}" for k in main if weights[group, k] >= 0.01
        )
        deviations = np.sqrt(np.diag(model.covariances_[group]))
        spread = ", ".join(map(_measure, deviations, deviations))
        rows.append([model.groups_[group], f"{sizes[group]:,}", shares, spread])
    header = ["group", "rows", "main clusters", "standard deviation"]
    caption = f"Standard deviations are around each atom.{_omitted(len(sizes), most)}"
    return Section("Groups", header, rows, (1,), caption)


def _posterior(summary: GroupedSummary) -> Section:
    model, rows = summary.model, []
    for name in SCALARS:
        draws, (rhat, ess) = model.trace_[name], model.diagnostics_.loc[name]
        low, high = np.quantile(draws, [0.05, 0.95], method="nearest")
        fixed = getattr(model, name, None) is not None
        rest = (
            ["fixed", "", ""]
            if fixed
            else [f"{low:.3g} to {high:.3g}", f"{rhat:.3f}", f"{ess:.0f}"]
        )
        rows.append([name, f"{draws.mean():.3g}", *rest])
    caption = (
        "n_clusters counts the occupied atoms of a draw. It is usually above the point estimate, "
        "which joins atoms that overlap or hold a stray row."
    )
    header = ["quantity", "mean", "90% interval", "R-hat", "ESS"]
    return Section("Posterior", header, rows, (1, 2, 3, 4), caption)
