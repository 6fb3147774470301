"""The options of `stickbreak table` as calls of the functions that build tables."""

from typing import Any

import pandas as pd

from ..files.tables.histograms import with_sizes
from ..files.tables.reading import refuse_lookalikes
from ..files.tables.writing import with_other_columns
from ..numerics.compositions.blocks import find_columns, match_columns, resolve_blocks
from ..numerics.compositions.cells import number_cells
from ..numerics.compositions.inference import interval_columns
from ..numerics.tables.sources import (
    table_from_distributions,
    table_from_histograms,
    table_from_intervals,
    table_from_observations,
)


def _named(spec: str, default: str = "") -> tuple[str, str]:
    name, sign, rest = spec.partition("=")
    return (name.strip(), rest) if sign and ":" not in name else (default, spec)


def _edges(text: str) -> list[float]:
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError:
        raise ValueError(f"edges are numbers with commas between them, got {text!r}") from None


def bin_settings(specs: list[str]) -> dict[str | None, Any]:
    pairs = (_named(spec) for spec in specs)
    return {name or None: int(text) if text.isdecimal() else _edges(text) for name, text in pairs}


def _beside_labels(data: pd.DataFrame, used: list[str], result: pd.DataFrame) -> pd.DataFrame:

    joined = with_other_columns(result, data, used)
    joined.attrs = result.attrs
    return joined


def from_observations(
    data: pd.DataFrame, by: str, columns: str | None, settings: dict[str, Any]
) -> pd.DataFrame:

    if data.index.dtype.kind not in "iu":
        data = data.assign(**{str(data.index.name): data.index}).rename_axis(None)
    for name in match_columns(f"{by},{columns}" if columns else by, list(data.columns)):
        refuse_lookalikes(data[name])
    return with_sizes(
        table_from_observations(data, by=by, columns=columns, counts=True, **settings)
    )


def from_intervals(data: pd.DataFrame, specs: list[str], settings: dict[str, Any]) -> pd.DataFrame:

    intervals = _column_groups(data, specs) or interval_columns(list(data.columns))
    if not intervals:
        raise ValueError(
            "say what the rows hold: --by KEY for raw observations, or --interval, --histogram "
            "or --distribution"
        )
    used = [column for pair in intervals.values() for column in pair]
    return _beside_labels(data, used, table_from_intervals(data, intervals, **settings))


def _column_groups(data: pd.DataFrame, specs: list[str]) -> dict[str, list[str]]:
    """Each `[NAME=]SPEC` as a name and its columns."""

    if not specs:
        return {}
    names, patterns = zip(*map(_named, specs), strict=True)
    found = resolve_blocks(patterns, list(data.columns)).items()
    groups = {name or default: group for name, (default, group) in zip(names, found, strict=True)}
    if len(groups) < len(specs):
        raise ValueError("two variables have the same name")
    return groups


def from_histograms(data: pd.DataFrame, specs: list[str], settings: dict[str, Any]) -> pd.DataFrame:

    patterns, _, edges = zip(*(spec.rpartition("@") for spec in specs), strict=True)
    if not all(patterns):
        raise ValueError("--histogram needs columns and their edges, as in 'age_*@0,15,65,100'")
    groups = _column_groups(data, list(patterns))
    old = {name: (groups[name], _edges(text)) for name, text in zip(groups, edges, strict=True)}
    used = [column for group in groups.values() for column in group]
    return _beside_labels(data, used, table_from_histograms(data, old, **settings))


def from_distributions(
    data: pd.DataFrame, specs: list[str], settings: dict[str, Any]
) -> pd.DataFrame:

    from scipy import stats

    laws, used = {}, []
    for position, spec in enumerate(specs, start=1):
        name, text = _named(spec, "x" if len(specs) == 1 else f"x{position}")
        family_name, _, arguments = text.partition(":")
        family = vars(stats).get(family_name)
        if not isinstance(family, stats.rv_continuous | stats.rv_discrete):
            raise ValueError(f"scipy.stats has no distribution {family_name!r}")
        keywords, _, sources = zip(*(p.partition("=") for p in arguments.split(",")), strict=True)
        cells = number_cells(data, find_columns(sources, list(data.columns)))
        try:
            laws[name] = family(**dict(zip(keywords, cells.values.T, strict=True)))
        except TypeError:
            shapes = f"{family.shapes}, " if family.shapes else ""
            raise ValueError(
                f"{family_name} takes {shapes}loc and, if continuous, scale; got {arguments!r}"
            ) from None
        used += cells.columns
    return _beside_labels(data, used, table_from_distributions(laws, index=data.index, **settings))
