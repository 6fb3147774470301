"""`stickbreak table`."""

from typing import TYPE_CHECKING, Annotated, Any

import typer

from .conventions import JsonOption, print_json
from .reading import (
    OutFileOption,
    RenormaliseOption,
    TableFile,
    emit_table,
    print_notes,
    reads_table,
)

if TYPE_CHECKING:
    import pandas as pd


def _repeated(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text)


@reads_table
def table(
    source: TableFile,
    by: Annotated[
        str | None, typer.Option(metavar="KEY", help="Group raw observations by these columns.")
    ] = None,
    columns: Annotated[
        str | None,
        typer.Option(metavar="A,B", help="With --by: the variables. [default: all measurements]"),
    ] = None,
    interval: Annotated[
        list[str] | None,
        _repeated("[NAME=]LOW,HIGH", "An interval's columns. [default: pairs like x_min, x_max]"),
    ] = None,
    histogram: Annotated[
        list[str] | None,
        _repeated("[NAME=]SPEC@EDGES", "A histogram's columns and old edges: 'age_*@0,15,65,100'."),
    ] = None,
    distribution: Annotated[
        list[str] | None,
        _repeated("[NAME=]LAW:P=COLUMN,...", "A SciPy distribution: norm:loc=mean,scale=sd."),
    ] = None,
    bins: Annotated[
        list[str] | None,
        _repeated(
            "[NAME=]N|EDGES", "A number of equal-mass bins, or edges: 0,10,inf. [default: 5]"
        ),
    ] = None,
    outside: Annotated[
        str, typer.Option(metavar="error|bins|drop", help="For mass beyond the given edges.")
    ] = "error",
    out: OutFileOption = None,
    renormalise: RenormaliseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Build a table of histograms from observations, intervals, histograms or distributions."""
    from ..files.atomic import refuse_overwriting

    if sum(bool(kind) for kind in (by, interval, histogram, distribution)) > 1:
        raise ValueError("give only one of --by, --interval, --histogram and --distribution")
    if columns and not by:
        raise ValueError("--columns needs --by, the column that says which rows form a group")
    if out is not None:
        refuse_overwriting(out, [source.file])
    settings = {"bins": _bins(bins or []), "outside": outside}
    data = source.read()
    if by:
        result = _from_observations(data, by, columns, settings)
    elif histogram:
        result = _from_histograms(data, histogram, settings | {"renormalise": renormalise})
    elif distribution:
        result = _from_distributions(data, distribution, settings)
    else:
        result = _from_intervals(data, interval or [], settings)
    notes = data.attrs["notes"] + result.attrs["notes"]
    print_notes(notes)
    emit_table(result, out, quiet=as_json)
    if as_json:
        print_json(_as_json(result) | {"notes": notes})


def _named(spec: str, default: str = "") -> tuple[str, str]:
    name, sign, rest = spec.partition("=")
    return (name.strip(), rest) if sign and ":" not in name else (default, spec)


def _edges(text: str) -> list[float]:
    try:
        return [float(edge) for edge in text.split(",")]
    except ValueError:
        raise ValueError(f"edges are numbers with commas between them, got {text!r}") from None


def _bins(specs: list[str]) -> dict[str | None, Any]:
    pairs = (_named(spec) for spec in specs)
    return {name or None: int(text) if text.isdecimal() else _edges(text) for name, text in pairs}


def _beside_labels(data: "pd.DataFrame", used: list[str], result: "pd.DataFrame") -> "pd.DataFrame":
    from ..files.tables.writing import with_other_columns

    joined = with_other_columns(result, data, used)
    joined.attrs = result.attrs
    return joined


def _from_observations(
    data: "pd.DataFrame", by: str, columns: str | None, settings: dict[str, Any]
) -> "pd.DataFrame":
    from ..files.tables.histograms import with_sizes
    from ..files.tables.reading import refuse_lookalikes
    from ..numerics.compositions.blocks import match_columns
    from ..numerics.tables.sources import table_from_observations

    if data.index.dtype.kind not in "iu":
        data = data.assign(**{str(data.index.name): data.index}).rename_axis(None)
    for name in match_columns(f"{by},{columns}" if columns else by, list(data.columns)):
        refuse_lookalikes(data[name])
    return with_sizes(
        table_from_observations(data, by=by, columns=columns, counts=True, **settings)
    )


def _from_intervals(
    data: "pd.DataFrame", specs: list[str], settings: dict[str, Any]
) -> "pd.DataFrame":
    from ..numerics.compositions.inference import interval_columns
    from ..numerics.tables.sources import table_from_intervals

    intervals = _column_groups(data, specs) or interval_columns(list(data.columns))
    if not intervals:
        raise ValueError(
            "say what the rows hold: --by KEY for raw observations, or --interval, --histogram "
            "or --distribution"
        )
    used = [column for pair in intervals.values() for column in pair]
    return _beside_labels(data, used, table_from_intervals(data, intervals, **settings))


def _column_groups(data: "pd.DataFrame", specs: list[str]) -> dict[str, list[str]]:
    """Each `[NAME=]SPEC` as a name and its columns."""
    from ..numerics.compositions.blocks import resolve_blocks

    if not specs:
        return {}
    names, patterns = zip(*map(_named, specs), strict=True)
    found = resolve_blocks(patterns, list(data.columns)).items()
    groups = {name or default: group for name, (default, group) in zip(names, found, strict=True)}
    if len(groups) < len(specs):
        raise ValueError("two variables have the same name")
    return groups


def _from_histograms(
    data: "pd.DataFrame", specs: list[str], settings: dict[str, Any]
) -> "pd.DataFrame":
    from ..numerics.tables.sources import table_from_histograms

    patterns, _, edges = zip(*(spec.rpartition("@") for spec in specs), strict=True)
    if not all(patterns):
        raise ValueError("--histogram needs columns and their edges, as in 'age_*@0,15,65,100'")
    groups = _column_groups(data, list(patterns))
    old = {name: (groups[name], _edges(text)) for name, text in zip(groups, edges, strict=True)}
    used = [column for group in groups.values() for column in group]
    return _beside_labels(data, used, table_from_histograms(data, old, **settings))


def _from_distributions(
    data: "pd.DataFrame", specs: list[str], settings: dict[str, Any]
) -> "pd.DataFrame":
    from scipy import stats

    from ..numerics.compositions.blocks import find_columns
    from ..numerics.compositions.cells import number_cells
    from ..numerics.tables.sources import table_from_distributions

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


def _as_json(result: "pd.DataFrame") -> dict[str, Any]:
    from ..report.mixtures.values import json_values, row_ids

    blocks = [
        {
            "name": name,
            "columns": columns,
            "shares": [json_values(row) for row in result[columns].to_numpy()],
        }
        for name, columns in result.attrs["blocks"].items()
    ]
    return {"ids": row_ids(result), "blocks": blocks}
