"""The `stickbreak` command. Each command imports its libraries when it runs, so help is instant."""

import atexit
import gc
import io
import sys
from typing import Annotated

import typer

from . import check, fit, hdp, predict, rate, study, table
from .conventions import ExitCode

app = typer.Typer(
    help="Check the bounds in Bayesian nonparametric proofs, and fit mixtures.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# A statement may start with a minus sign, which is not an option.
app.command(context_settings={"ignore_unknown_options": True})(check.check)
app.command()(rate.rate)
app.command()(table.table)
app.command()(fit.fit)
app.command()(hdp.hdp)
app.command()(predict.predict)
app.command()(study.study)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib import metadata

        print("stickbreak", metadata.version("stickbreak"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    """Run the command line; bad input gets one message and no traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal cannot encode is spelt out, not fatal.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make a million objects that never die. Scanning them took a quarter of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        app()
    except (ValueError, OSError) as error:
        from ..report.terminal import printable

        print(f"error: {printable(str(error))}", file=sys.stderr)
        sys.exit(ExitCode.BAD_INPUT)
