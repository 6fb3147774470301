"""Everything that is reported about a fit to grouped data, computed once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...numerics.grouped.diagnostics import SCALARS
from ...numerics.grouped.estimator import BoostedHDPMixture, Waic

_MOST_GRID_POINTS, _FEWEST_GRID_POINTS, _GRID_POINTS_IN_ALL = 240, 40, 60_000


@dataclass(frozen=True)
class GroupedSummary:
    """`values` are the fitted rows in their own units, and `groups` the number of each's group."""

    model: BoostedHDPMixture
    values: np.ndarray
    groups: np.ndarray
    labels: np.ndarray
    waic: Waic
    notes: list[str]

    def window(self, column: int) -> tuple[float, float]:
        """The range to draw: all values with a margin, but for up to 2% in either far tail."""
        values = self.values[:, column]
        least, low, high, most = np.nanquantile(values, [0, 0.02, 0.98, 1], method="nearest")
        deviation = np.sqrt(np.median(self.model.covariances_[:, column, column]))
        reach = 0.5 * (high - low) + 2 * deviation
        return max(least - 2 * deviation, low - reach), min(most + 2 * deviation, high + reach)

    @cached_property
    def densities(self) -> pd.DataFrame:
        """Each group's density of each column on a grid, with a 90% band."""
        model, parts = self.model, {}
        size = _GRID_POINTS_IN_ALL // (len(model.groups_) * model.n_features_in_)
        size = int(np.clip(size, _FEWEST_GRID_POINTS, _MOST_GRID_POINTS))
        for position, name in enumerate(model.schema_.columns):
            parts[name] = model.density_bands(column=name, points=self._grid(position, size))
        return pd.concat(parts, names=["column"])

    def _grid(self, column: int, size: int) -> np.ndarray:
        """For a clipped column, its own steps: between them, a folded tail makes a sawtooth."""
        schema, (low, high) = self.model.schema_, self.window(column)
        step, *ends = (part[column] for part in schema.scales)
        if not np.isfinite(ends).any():
            return np.linspace(low, high, size)
        step, anchor = step * schema.spread[column], np.nanmin(self.values[:, column])
        return anchor + step * np.arange((low - anchor) // step, (high - anchor) // step + 2)

    def cluster_table(self) -> pd.DataFrame:
        """For each cluster and group: its share of the rows, the chance of any, and its centre."""
        model = self.model
        columns = {"share": model.weights_.T.stack(), "probability": model.sharing_.T.stack()}
        table = pd.DataFrame(columns).rename_axis(["class", "group"])
        centres = model.means_.repeat(len(model.groups_), axis=0).T
        names = (f"centre_{name}" for name in model.schema_.columns)
        return table.assign(**dict(zip(names, centres, strict=True)))

    def to_json(self) -> dict[str, Any]:
        model = self.model
        rhat, ess = model.diagnostics_[["rhat", "ess"]].to_numpy().T
        return {
            "converged": model.converged_,
            "message": model.convergence_message(),
            "rhat_max": rhat.max(),
            "ess_min": ess.min(),
            "sweeps": model.n_iter_,
            **{f"{name}_mean": model.trace_[name].mean() for name in SCALARS},
            "n_clusters_posterior": model.n_clusters_posterior_.to_dict(),
            "waic": self.waic._asdict(),
            "columns": model.schema_.columns,
            "groups": model.groups_,
            "group_sizes": model.group_sizes_.tolist(),
            "means": model.means_.tolist(),
            "covariances": model.covariances_.tolist(),
            "weights": model.weights_.to_numpy().tolist(),
            "sharing": model.sharing_.to_numpy().tolist(),
            "labels": self.labels.tolist(),
            "notes": self.notes,
        }


def summarise_groups(
    model: BoostedHDPMixture, X: Any, groups: Any = None, *, notes: Sequence[str] = ()
) -> GroupedSummary:
    """Summarise a model that was just fitted to `X` and `groups`.

    >>> from stickbreak.report import groups_page, plot_group_densities, print_groups
    >>> X = np.random.default_rng(0).normal(np.repeat([0, 10], 20))
    >>> summary = summarise_groups(BoostedHDPMixture(random_state=0).fit(X), X)
    >>> print_groups(summary)
    Converged: 4 chains...
    >>> len(plot_group_densities(summary).axes), groups_page(summary).count("<img")
    (1, 2)
    """
    points, numbers = model.schema_.read(X, groups)
    values = model.schema_.centre + model.schema_.spread * points
    labels = model.labels_ if hasattr(model, "labels_") else model.predict(X, groups)
    notes = [*notes, *getattr(model, "notes_", [])]
    return GroupedSummary(model, values, numbers, labels, model.waic(X, groups), notes)
