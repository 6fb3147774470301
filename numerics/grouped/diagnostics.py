"""What is watched while the chains run, and whether they agree on it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from arviz_stats.base.array import array_stats

from .draws import Draw, evenly
from .state import Rows, Scales

SCALARS = ("n_clusters", "concentration", "discount", "strength")
_WATCHED_GROUPS = 6
_WATCHED_QUANTILES = np.array([0.05, 0.25, 0.5, 0.75, 0.95])


class Probes(NamedTuple):
    """Points at which every draw's density is recorded, each in a group."""

    points: np.ndarray
    groups: np.ndarray
    scales: Scales

    @classmethod
    def of(cls, rows: Rows) -> "Probes":
        """A few rows from across each of a few groups, from the largest to the smallest."""
        sizes, chosen = np.diff(rows.starts)[:-1], []
        for group in evenly(np.argsort(-sizes, kind="stable").tolist(), _WATCHED_GROUPS):
            members = np.arange(*rows.starts[group : group + 2])
            ranked = members[np.argsort(rows.recorded[members, 0], kind="stable")]
            chosen += np.unique(ranked[(_WATCHED_QUANTILES * len(ranked)).astype(int)]).tolist()
        return cls(rows.recorded[chosen], rows.groups[chosen], rows.scales())

    def watch(self, draw: Draw) -> np.ndarray:
        """The `SCALARS`, then the log-density at each point."""
        densities = draw.expected(self.scales).log_density(self.points, self.groups)
        return np.concatenate([[len(draw.atoms)], draw.process[:3], densities])

    def names(self, groups: Sequence[str]) -> list[str]:
        places = (f"{place} in {groups[group]}" for place, group in enumerate(self.groups))
        return [*SCALARS, *(f"log_density {place}" for place in places)]


def diagnose(traces: np.ndarray) -> pd.DataFrame:
    """Rank-normalised split R-hat and bulk effective size, for traces[chain, draw, quantity]."""
    series = np.moveaxis(traces, 2, 0)
    with np.errstate(all="ignore"):
        rhat, ess = array_stats.rhat(series), array_stats.ess(series, method="bulk")
    # R-hat is 0/0 for a constant, and infinite for chains stuck at different values.
    rhat = np.where(
        np.ptp(series, axis=(1, 2)) == 0, 1.0, np.nan_to_num(rhat, nan=99.0).clip(max=99)
    )
    return pd.DataFrame({"rhat": rhat, "ess": np.nan_to_num(ess)})
