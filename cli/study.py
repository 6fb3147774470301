"""`stickbreak study`."""

from pathlib import Path
from typing import Annotated

import typer

from .conventions import ExitCode, JsonOption, SeedOption, print_json
from .reading import print_notes


def study(
    source: Annotated[
        str,
        typer.Argument(
            metavar="STUDY", help="A TOML file, or contraction, cluster-growth or refinement."
        ),
    ],
    quick: Annotated[
        bool, typer.Option("--quick", help="Use the file's [quick] sizes and replicates.")
    ] = False,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help="Write report.html and the tables here. An unfinished study resumes from here. "
            "[default: STUDY-results, with any seed but 0 appended]",
        ),
    ] = None,
    jobs: Annotated[
        int | None, typer.Option(min=1, help="The number of processes. [default: every core]")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask scheduler's workers.")
    ] = None,
    show: Annotated[
        bool, typer.Option("--show", help="Print the study's file, to copy and edit; run nothing.")
    ] = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Run replicated simulations from a TOML file, and plot them with their uncertainty."""
    from ..verify.studies.loading import load_study, study_path

    loaded, path = load_study(source, quick=quick), study_path(source)
    if show:
        return _show(path.read_text(encoding="utf-8-sig"), as_json)

    from ..files.atomic import check_folder
    from ..files.studies import StudyStore
    from ..report.studies.outputs import OUTPUTS, write_study
    from ..report.studies.text import print_study, progress_display
    from ..verify.studies.running import run_study

    folder = out or Path(f"{loaded.name}-results" + f"-{seed}" * bool(seed))
    check_folder(folder, OUTPUTS, [path])
    options = {"seed": seed, "jobs": jobs, "scheduler": scheduler, "store": StudyStore(folder)}
    try:
        with progress_display() as progress:
            result = run_study(loaded, progress=progress, **options)
    except KeyboardInterrupt:
        print_notes([f"Stopped. The same command resumes from {folder}."])
        raise typer.Exit(ExitCode.INTERRUPTED) from None
    if as_json:
        print_json(result.to_json())
    else:
        print_study(result)
    print_notes(write_study(result, folder))
    raise typer.Exit(ExitCode.OK if result.converged else ExitCode.INCONCLUSIVE)


def _show(text: str, as_json: bool) -> None:
    import tomllib

    from ..report.terminal import printable

    if as_json:
        print_json(tomllib.loads(text))
    else:
        print(printable(text), end="")
