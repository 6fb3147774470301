"""What a study found: means and slopes, with intervals."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import stdtrit  # pyright: ignore[reportAttributeAccessIssue]

from .case import Bound, Measure, Outcome
from .study import Replicate, Study

LEVEL = 0.95
_SLOPE_COLUMNS = "case measure fitted_to smallest largest slope lower upper power bound_slope"


@dataclass(frozen=True)
class StudyResult:
    """What `run_study` returns. Its intervals are of 95%.

    `means`, `slopes` and `replicates` are data frames, and `bounds` has the theoretical rates.

    >>> from dataclasses import replace
    >>> from stickbreak.verify import load_study, run_study
    >>> small = replace(load_study("cluster-growth"), sizes=(10, 100), replicates=(5, 5))
    >>> result = run_study(small, jobs=1)
    >>> len(result.replicates), len(result.means), result.converged
    (30, 6, True)
    """

    study: Study
    seed: int
    outcomes: Mapping[Replicate, Outcome]

    @property
    def measures(self) -> tuple[Measure, ...]:
        return self.study.cases[0].measures

    @property
    def converged(self) -> bool:
        """Whether every replicate gave values, from a fit that converged."""
        return all(outcome.converged for outcome in self.outcomes.values())

    @cached_property
    def bounds(self) -> dict[str, Bound]:
        """The rate that theory gives, for each case that has one."""
        return {case.name: bound for case in self.study.cases if (bound := case.bound())}

    @cached_property
    def replicates(self) -> pd.DataFrame:
        """A row for each replicate, with its measures, `converged` and any `failure`."""
        places, names = self._places(), [measure.name for measure in self.measures]
        ordered = sorted(self.outcomes.items(), key=lambda item: (places[item[0].case], item[0]))
        rows = [
            (*replicate, *(values.get(name, np.nan) for name in names), converged, failure)
            for replicate, (values, converged, failure) in ordered
        ]
        columns = ["case", "size", "replicate", *names, "converged", "failure"]
        return pd.DataFrame(rows, columns=pd.Index(columns))

    @cached_property
    def means(self) -> pd.DataFrame:
        """By case, size and measure: the mean, its Student interval, and any `exact` mean.

        `replicates` counts those in the mean, of which `unconverged` did not converge. Those that
        `failed` have no value.
        """
        rows, places = [], self._places()
        groups: Any = self.replicates.groupby(["case", "size"], sort=False)
        for (name, size), cell in groups:
            exact, kept = self.study.cases[places[name]].exact_means(size), _succeeded(cell)
            counts = {"replicates": len(kept), "unconverged": int(np.sum(~kept["converged"]))}
            for measure in self.measures:
                mean, lower, upper = contrast([kept[measure.name].to_numpy()], [1.0])
                rows.append(
                    {"case": name, "size": size, "measure": measure.name, "mean": mean}
                    | {"lower": lower, "upper": upper, "exact": exact.get(measure.name, np.nan)}
                    | counts
                    | {"failed": len(cell) - len(kept)}
                )
        return pd.DataFrame(rows)

    @cached_property
    def slopes(self) -> pd.DataFrame:
        """Least-squares slopes of the mean logarithm of a measure against that of the size.

        They are `fitted_to` "all" replicates, and again to the "converged" ones if those are fewer,
        over the sizes from `smallest` to `largest` that have two. `power` is the bound's power of
        n, and `bound_slope` its slope over the same sizes, logarithmic factor included.
        """
        rows, groups = [], _succeeded(self.replicates).groupby("case", sort=False)
        for name, table in groups:
            subsets: dict[str, Any] = {"all": table}
            if not table["converged"].all():
                subsets["converged"] = table[table["converged"]]
            for measure in (measure.name for measure in self.measures if measure.power_law):
                for label, subset in subsets.items():
                    if line := _line(subset, measure, self.bounds.get(name)):
                        rows.append((name, measure, label, *line))
        return pd.DataFrame(rows, columns=pd.Index(_SLOPE_COLUMNS.split()))

    def to_json(self) -> dict[str, Any]:
        """What `stickbreak study --json` prints."""
        study = self.study
        return {
            "title": study.title,
            "kind": study.kind,
            "seed": self.seed,
            "converged": self.converged,
            "cases": [case.model_dump() for case in study.cases],
            "bounds": {name: bound._asdict() for name, bound in self.bounds.items()},
        } | {
            name: getattr(self, name).replace({np.nan: None}).to_dict("records")
            for name in ("slopes", "means", "replicates")
        }

    def _places(self) -> dict[str, int]:
        return {case.name: place for place, case in enumerate(self.study.cases)}


def _succeeded(table: Any) -> Any:
    return table[table["failure"].isna()]


def _line(table: Any, measure: str, bound: Bound | None) -> tuple[float, ...] | None:
    cells = {
        size: cell.to_numpy() for size, cell in table.groupby("size")[measure] if len(cell) > 1
    }
    if len(cells) < 2:
        return None
    sizes = list(cells)
    centred = np.log(sizes) - np.log(sizes).mean()
    coefficients = centred / (centred @ centred)
    theory = (bound.power, coefficients @ bound.logs(sizes)) if bound else (np.nan, np.nan)
    return sizes[0], sizes[-1], *contrast([*map(np.log, cells.values())], coefficients), *theory


def contrast(samples: Sequence[np.ndarray], coefficients: Any) -> tuple[float, float, float]:
    """A combination of independent samples' means, and its Welch-Satterthwaite interval."""
    counts = np.array([len(sample) for sample in samples])
    if counts.min() == 0:
        return np.nan, np.nan, np.nan
    value = float(np.dot(coefficients, [sample.mean() for sample in samples]))
    if counts.min() == 1:
        return value, np.nan, np.nan
    parts = np.square(coefficients) * [sample.var(ddof=1) for sample in samples] / counts
    if not parts.any():
        return value, value, value
    degrees = 1 / np.sum((parts / parts.sum()) ** 2 / (counts - 1))
    half = float(stdtrit(degrees, (1 + LEVEL) / 2) * np.sqrt(parts.sum()))
    return value, value - half, value + half
