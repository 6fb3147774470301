"""The options, JSON output and exit codes that every command shares."""

import json
from enum import IntEnum
from typing import Annotated

import typer


class ExitCode(IntEnum):
    OK = 0
    UNEXPECTED = 1
    BAD_INPUT = 2
    INCONCLUSIVE = 3
    INCONSISTENT = 4
    INTERRUPTED = 130


JsonOption = Annotated[bool, typer.Option("--json", help="Print only JSON on standard output.")]
SeedOption = Annotated[int, typer.Option(min=0, help="Seed of the random numbers.")]


def repeatable(name: str, metavar: str, help: str) -> typer.models.OptionInfo:
    return typer.Option(name, metavar=metavar, help=f"{help} Repeatable.", show_default=False)


def print_json(value: object) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))
