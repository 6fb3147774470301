"""The file argument and reading options of every command that reads a table."""

import functools
import inspect
import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    import pandas as pd

RenormaliseOption = Annotated[
    bool, typer.Option("--renormalise", help="Accept rows whose total differs from the rest.")
]
OutFileOption = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Write CSV here, not to standard output.")
]


@dataclass(frozen=True)
class TableFile:
    """A table to read. Its fields become a command's argument and options."""

    file: Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, Excel or Parquet table.")]
    id_column: Annotated[
        str | None, typer.Option("--id", metavar="COLUMN", help="The column that names the rows.")
    ] = None
    sheet: Annotated[str | None, typer.Option(help="A sheet's name, or its number from 1.")] = None
    long: Annotated[
        str | None,
        typer.Option(metavar="ID,[BLOCK,]BIN,VALUE", help="The file has a row per unit and bin."),
    ] = None
    transpose: Annotated[
        bool, typer.Option("--transpose", help="The file has a column per unit.")
    ] = False
    blanks_zero: Annotated[
        bool, typer.Option("--blanks-zero", help="Blank cells among numbers mean zero.")
    ] = False
    decimal: Annotated[
        str | None, typer.Option(metavar=".|,", help="The decimal mark, if it is in doubt.")
    ] = None
    header: Annotated[
        bool | None,
        typer.Option("--header/--no-header", help="Whether the first row names the columns."),
    ] = None
    encoding: Annotated[str | None, typer.Option(help="Of a text file, if not UTF-8.")] = None

    def read(self) -> "pd.DataFrame":
        from ..files.tables.reading import read_table

        options = dict(vars(self))
        return read_table(options.pop("file"), **options)


def reads_table(command: Callable[..., None]) -> Callable[..., None]:
    """Let Typer fill the command's `source` parameter from the fields of `TableFile`."""
    argument, *options = inspect.signature(TableFile).parameters.values()
    own = inspect.signature(command).parameters.values()
    parameters = [argument if parameter.name == "source" else parameter for parameter in own]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        fields = {field.name: values.pop(field.name) for field in (argument, *options)}
        try:
            command(source=TableFile(**fields), **values)
        except MemoryError:
            raise ValueError(f"{fields['file']}: there is not enough memory for this job") from None

    run.__annotations__ = {p.name: p.annotation for p in (*parameters, *options)}
    run.__dict__["__signature__"] = inspect.Signature([*parameters, *options])
    return run


def print_notes(notes: Iterable[str]) -> None:
    """Say what was assumed on standard error, since standard output holds the table."""
    from ..report.terminal import printable

    for note in notes:
        print(f"note: {printable(note)}", file=sys.stderr)


def emit_table(table: "pd.DataFrame", out: Path | None, *, quiet: bool) -> None:
    """Write CSV to `out` or else, unless `quiet`, to standard output."""
    from ..files.tables.writing import table_text, write_table
    from ..report.terminal import printable

    if out is not None:
        write_table(table, out)
        print_notes([f"Wrote {len(table):,} rows to {out}."])
    elif not quiet:
        text = table_text(table)
        sys.stdout.write(printable(text) if sys.stdout.isatty() else text)
