"""`stickbreak table`."""

from typing import Annotated, Any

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
    from ..report.mixtures.values import table_json
    from . import table_sources as sources

    if sum(bool(kind) for kind in (by, interval, histogram, distribution)) > 1:
        raise ValueError("give only one of --by, --interval, --histogram and --distribution")
    if columns and not by:
        raise ValueError("--columns needs --by, the column that says which rows form a group")
    if out is not None:
        refuse_overwriting(out, [source.file])
    settings = {"bins": sources.bin_settings(bins or []), "outside": outside}
    data = source.read()
    if by:
        result = sources.from_observations(data, by, columns, settings)
    elif histogram:
        result = sources.from_histograms(data, histogram, settings | {"renormalise": renormalise})
    elif distribution:
        result = sources.from_distributions(data, distribution, settings)
    else:
        result = sources.from_intervals(data, interval or [], settings)
    notes = data.attrs["notes"] + result.attrs["notes"]
    print_notes(notes)
    emit_table(result, out, quiet=as_json)
    if as_json:
        print_json(table_json(result) | {"notes": notes})
