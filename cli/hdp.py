"""`stickbreak hdp`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .conventions import ExitCode, JsonOption, SeedOption, print_json
from .reading import TableFile, print_notes, reads_table

if TYPE_CHECKING:
    import pandas as pd

    from ..report.grouped.summary import GroupedSummary

OUTPUTS = ("memberships.csv", "clusters.csv", "densities.csv", "model.json", "report.html")
CHECKPOINT = "checkpoint.npz"


@reads_table
def hdp(
    source: TableFile,
    columns: Annotated[
        str, typer.Option(metavar="A,B", help="The measurements: a list with commas, or a glob.")
    ],
    group: Annotated[
        str | None,
        typer.Option(metavar="COLUMN", help="What names each row's group. [default: one group]"),
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR",
            help=f"Write {', '.join(OUTPUTS)} here. An unfinished run resumes from here.",
        ),
    ] = None,
    covariance: Annotated[str, typer.Option(metavar="full|diag", help="Of each group.")] = "full",
    concentration: Annotated[
        float | None, typer.Option(help="Of the groups' processes. [default: learnt]")
    ] = None,
    discount: Annotated[
        float | None, typer.Option(help="Of their parent; 0 is the HDP. [default: learnt]")
    ] = None,
    strength: Annotated[float | None, typer.Option(help="Of the parent. [default: learnt]")] = None,
    resolution: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[COLUMN=]STEP", help="What values were rounded to. [default: from ties]"
        ),
    ] = None,
    chains: Annotated[int, typer.Option(min=2, help="The number of chains.")] = 4,
    max_rhat: Annotated[float, typer.Option(min=1, help="The R-hat to get below.")] = 1.01,
    min_ess: Annotated[float, typer.Option(min=0, help="The effective size to reach.")] = 400,
    max_sweeps: Annotated[
        int | None, typer.Option(min=20, help="The cap for each chain. [default: by data size]")
    ] = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Fit Gaussian mixtures with shared clusters to grouped data (a boosted HDP)."""
    from ..files.atomic import check_folder
    from ..files.checkpoints import Checkpoint
    from ..files.tables.groups import prepare_groups

    if out is not None:
        check_folder(out, [*OUTPUTS, CHECKPOINT], [source.file])
    table = source.read()
    notes = table.attrs["notes"]
    table, names, group = prepare_groups(table, columns, group)

    from ..numerics.grouped.estimator import BoostedHDPMixture
    from ..report.grouped.summary import summarise_groups
    from ..report.grouped.text import print_groups, progress_display

    model = BoostedHDPMixture(
        concentration=concentration,
        discount=discount,
        strength=strength,
        covariance_type=covariance.lower(),
        resolution=_resolutions(resolution or [], names),
        n_chains=chains,
        max_rhat=max_rhat,
        min_ess=min_ess,
        max_sweeps=max_sweeps,
        random_state=seed,
    )
    checkpoint = None if out is None else Checkpoint(out / CHECKPOINT)
    if out is not None and (out / CHECKPOINT).exists():
        print_notes([f"Resuming from {out / CHECKPOINT}."])
    with warnings.catch_warnings(), progress_display() as progress:
        warnings.filterwarnings("ignore", "NOT CONVERGED")  # The summary says so first.
        groups = None if group is None else table[group]
        model.fit(table[names], groups=groups, checkpoint=checkpoint, progress=progress)
    summary = summarise_groups(model, table, notes=notes)
    if as_json:
        print_json(summary.to_json())
    else:
        print_groups(summary)
    if out is not None:
        _write(summary, table, out, source.file.name)
        print_notes([f"Wrote {', '.join(OUTPUTS)} to {out}."])
        if model.converged_:
            (out / CHECKPOINT).unlink(missing_ok=True)
        else:
            print_notes(["The same command with a higher --max-sweeps continues this run."])
    raise typer.Exit(ExitCode.OK if model.converged_ else ExitCode.INCONCLUSIVE)


def _resolutions(specs: list[str], columns: list[str]) -> dict[str, Any] | None:
    from ..numerics.compositions.blocks import find_columns

    steps = {}
    for spec in sorted(specs, key=lambda spec: "=" in spec):
        name, _, text = spec.rpartition("=")
        try:
            step = float(text)
        except ValueError:
            raise ValueError(f"--resolution needs a number, got {spec!r}") from None
        steps |= dict.fromkeys(find_columns([name], columns) if name else columns, step)
    return steps or None


def _write(summary: "GroupedSummary", table: "pd.DataFrame", folder: Path, title: str) -> None:
    from ..files.atomic import write_together
    from ..files.models import model_text
    from ..files.tables.writing import table_text, with_other_columns
    from ..report.grouped.html import groups_page

    model = summary.model
    memberships = with_other_columns(model.predict_table(table), table, model.schema_.columns)
    tables = map(table_text, (memberships, summary.cluster_table(), summary.densities))
    texts = *tables, model_text(model), groups_page(summary, title)
    folder.mkdir(parents=True, exist_ok=True)
    write_together({folder / name: text for name, text in zip(OUTPUTS, texts, strict=True)})
