"""`stickbreak fit`."""

import re
import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from .conventions import ExitCode, JsonOption, SeedOption, print_json
from .reading import RenormaliseOption, TableFile, print_notes, reads_table

if TYPE_CHECKING:
    import pandas as pd

    from ..report.mixtures.summary import FitSummary

# The value of --model, and its estimator in `numerics`.
MODELS = {"dirichlet": "DirichletMixture"}
OUTPUTS = ("memberships.csv", "parameters.csv", "model.json", "report.html")


@reads_table
def fit(
    source: TableFile,
    block: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SPEC",
            help="One histogram's columns: a glob or a list with commas. Repeat for each block. "
            "[default: found from names and totals]",
        ),
    ] = None,
    classes: Annotated[
        str, typer.Option("-k", metavar="K|LOW:HIGH", help="The number of classes, or a range.")
    ] = "auto",
    model: Annotated[str, typer.Option(metavar="|".join(MODELS), help="The family.")] = "dirichlet",
    algorithm: Annotated[
        str | None, typer.Option(metavar="NAME", help="em (default), sem, cem or dc.")
    ] = None,
    criterion: Annotated[
        str, typer.Option(metavar="bic|icl|heldout", help="What chooses K.")
    ] = "bic",
    out: Annotated[
        Path | None, typer.Option(metavar="DIR", help=f"Write {', '.join(OUTPUTS)} here.")
    ] = None,
    counts: Annotated[
        list[str] | None,
        typer.Option(
            metavar="BLOCK|all|none",
            help="Model a block as multinomial counts. [default: small counts with zeros]",
        ),
    ] = None,
    detection_limit: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[BLOCK=]SHARE",
            help="A zero means a share below this, such as 0.005 or 0.5%. [default: inferred]",
        ),
    ] = None,
    renormalise: RenormaliseOption = False,
    weights: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="Relative row weights, as in a survey.")
    ] = None,
    frequencies: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="How many times each row occurs.")
    ] = None,
    distance: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="For the variance explained: euclidean, hellinger, aitchison or wasserstein.",
        ),
    ] = "hellinger",
    compare_algorithms: Annotated[
        bool, typer.Option("--compare-algorithms", help="Also fit the chosen K by each algorithm.")
    ] = False,
    n_init: Annotated[int, typer.Option(min=1, help="The number of fresh starts.")] = 10,
    max_iter: Annotated[int, typer.Option(min=1, help="The most sweeps in one run.")] = 10_000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Cluster a table of histograms with a mixture."""
    from .. import numerics
    from ..files.atomic import refuse_overwriting
    from ..files.tables.histograms import prepare_histograms

    if model not in MODELS:
        raise ValueError(f"--model must be one of {', '.join(MODELS)}, got {model!r}")
    choices = _class_counts(classes)
    if out is not None:
        if out.exists() and not out.is_dir():
            raise ValueError(f"--out needs a folder, but {out} is a file")
        for name in OUTPUTS:
            refuse_overwriting(out / name, [source.file])
    data = prepare_histograms(
        source.read(), block, weights=weights, frequencies=frequencies, use_sizes=counts != ["none"]
    )

    from ..numerics.mixtures.explanation import check_distance
    from ..report.mixtures.summary import summarise_fit

    check_distance(distance)
    estimator = getattr(numerics, MODELS[model])(
        choices,
        blocks=data.blocks,
        algorithm=algorithm and algorithm.lower(),
        criterion=criterion.lower(),
        counts=_count_marks([*(counts or []), *data.counted], data.blocks),
        detection_limit=_detection_limits(detection_limit or [], data.blocks),
        renormalise=renormalise,
        n_init=n_init,
        max_iter=max_iter,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the fit had not converged")  # The summary says so.
        estimator.fit(data.table, sample_weight=data.weights)
        summary = summarise_fit(
            estimator,
            data.table,
            data.weights,
            distance=distance,
            with_algorithms=compare_algorithms,
            notes=data.notes,
        )
    if out is not None:
        _write(summary, data.table, out, source.file.name)
    if as_json:
        print_json(summary.to_json())
    else:
        from ..report.mixtures.text import print_fit

        print_fit(summary)
    if out is not None:
        print_notes([f"Wrote {', '.join(OUTPUTS)} to {out}."])
    raise typer.Exit(ExitCode.OK if estimator.converged_ else ExitCode.INCONCLUSIVE)


def _class_counts(text: str) -> Any:
    if text == "auto":
        return text
    match = re.fullmatch(r"(\d{1,3})(?:[:-](\d{1,3}))?", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise ValueError(f"-k must be a number from 1 to 999 or a range like 1:8, got {text!r}")
    return range(int(match[1]), int(match[2]) + 1) if match[2] else int(match[1])


def _block_name(text: str, blocks: dict[str, list[str]]) -> str:
    """A block given by its name, or by the pattern that defined it."""
    from ..numerics.compositions.blocks import SEPARATORS, fold

    for name, columns in blocks.items():
        if fold(text).rstrip("*" + SEPARATORS) == fold(name) or text.split(",") == columns:
            return name
    raise ValueError(f"there is no block {text!r}; the blocks are {', '.join(blocks)}")


def _count_marks(marked: list[str], blocks: dict[str, list[str]]) -> Any:
    if "all" in marked or "none" in marked:
        return "all" in marked
    return {_block_name(text, blocks): True for text in marked} or "auto"


def _detection_limits(specs: list[str], blocks: dict[str, list[str]]) -> dict[str, float] | None:
    limits = {}
    for spec in sorted(specs, key=lambda spec: "=" in spec):
        name, _, text = spec.rpartition("=")
        try:
            limit = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise ValueError(f"--detection-limit needs a share, got {spec!r}") from None
        limits |= dict.fromkeys([_block_name(name, blocks)] if name else blocks, limit)
    return limits or None


def _write(summary: "FitSummary", table: "pd.DataFrame", folder: Path, title: str) -> None:
    from ..files.atomic import write_atomically
    from ..files.models import save
    from ..files.tables.writing import with_other_columns, write_table
    from ..report.mixtures.html import fit_page

    model, page = summary.model, fit_page(summary, title)
    folder.mkdir(parents=True, exist_ok=True)
    memberships, parameters, saved, report = (folder / name for name in OUTPUTS)
    write_table(with_other_columns(summary.memberships, table, model.layout_.columns), memberships)
    write_table(model.parameter_table(), parameters)
    save(model, saved)
    write_atomically(report, page)
