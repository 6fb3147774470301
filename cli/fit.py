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
MODELS = {
    "dirichlet": "DirichletMixture",
    "shared-gamma": "SharedGammaMixture",
    "copula": "CopulaMixture",
    "kernel": "KernelMixture",
}
_OWN_OPTIONS = {
    "pattern": ("--share", "shared-gamma"),
    "shrinkage": ("--shrinkage", "copula"),
    "method": ("--method", "kernel"),
    "kernel": ("--kernel", "kernel"),
    "bandwidth": ("--bandwidth", "kernel"),
    "n_resamples": ("--resamples", "kernel"),
}
OUTPUTS = ("memberships.csv", "parameters.csv", "model.json", "report.html")
CORRELATIONS = "correlations.csv"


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
    model: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help=f"{', '.join(MODELS)}. Several with commas, or all for the first three, are "
            "compared by held-out likelihood, and the best is reported.",
        ),
    ] = "dirichlet",
    algorithm: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="For dirichlet: em (default), sem, cem or dc. For copula: quasi-newton (default) "
            "or mcem.",
        ),
    ] = None,
    share: Annotated[
        list[str] | None,
        typer.Option(
            metavar="COLUMNS",
            help="For shared-gamma: bins of different blocks that have one gamma. Repeat for "
            "each such gamma. [default: learnt]",
        ),
    ] = None,
    shrinkage: Annotated[
        float | None,
        typer.Option(
            metavar="ROWS",
            help="For copula: imagined rows with independent blocks. [default: chosen]",
        ),
    ] = None,
    method: Annotated[
        int | None,
        typer.Option(
            metavar="1|2|3",
            help="For kernel: a kernel for each block (default), or a copula or shared-gamma "
            "kernel over all blocks.",
        ),
    ] = None,
    kernel: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="For kernel: aitchison-lauder or matrix. [default: chosen]"
        ),
    ] = None,
    bandwidth: Annotated[
        float | None,
        typer.Option(
            metavar="NUMBER", help="For kernel: one for all classes and blocks. [default: chosen]"
        ),
    ] = None,
    resamples: Annotated[
        int | None,
        typer.Option(min=0, help="For kernel: the refits that measure stability. [default: 10]"),
    ] = None,
    criterion: Annotated[
        str | None,
        typer.Option(
            metavar="bic|icl|heldout",
            help="What chooses K. [default: bic; heldout for kernels on several blocks]",
        ),
    ] = None,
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
    n_init: Annotated[
        int | None, typer.Option(min=1, help="The number of fresh starts. [default: by model]")
    ] = None,
    max_iter: Annotated[int, typer.Option(min=1, help="The most sweeps in one run.")] = 10_000,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Cluster a table of histograms with a mixture."""
    from ..files.atomic import check_folder
    from ..files.tables.histograms import prepare_histograms

    names, choices = _model_names(model), _class_counts(classes)
    if out is not None:
        check_folder(out, [*OUTPUTS, *[CORRELATIONS] * ("copula" in names)], [source.file])
    if names == ["kernel"] and not counts:
        counts = ["none"]  # Kernels model shares.
    data = prepare_histograms(
        source.read(), block, weights=weights, frequencies=frequencies, use_sizes=counts != ["none"]
    )

    from ..numerics.mixtures.comparison import compare_models
    from ..numerics.mixtures.explanation import check_distance
    from ..report.mixtures.summary import summarise_fit

    check_distance(distance)
    estimators = _estimators(
        names,
        algorithm and algorithm.lower(),
        n_components=choices,
        blocks=data.blocks,
        criterion=criterion and criterion.lower(),
        counts=_count_marks([*(counts or []), *data.counted], data.blocks),
        detection_limit=_detection_limits(detection_limit or [], data.blocks),
        renormalise=renormalise,
        pattern=share and _pattern(share, data.blocks),
        shrinkage=shrinkage,
        method=method,
        kernel=kernel and kernel.lower(),
        bandwidth=bandwidth,
        n_resamples=resamples,
        n_init=n_init,
        max_iter=max_iter,
        random_state=seed,
    )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "the fit had not converged")  # The summary says so.
        for name, estimator in estimators.items():
            print_notes([f"Fitting the {name} model."] * (len(names) > 1))
            estimator.fit(data.table, sample_weight=data.weights)
        ranking = None
        if len(names) > 1:
            print_notes(["Cross-validating."])
            ranking = compare_models(estimators, data.table, data.weights, random_state=seed)
        estimator = estimators[names[0] if ranking is None else str(ranking.index[0])]
        summary = summarise_fit(
            estimator,
            data.table,
            data.weights,
            distance=distance,
            with_algorithms=compare_algorithms,
            comparison=ranking,
            notes=data.notes,
        )
    written = [] if out is None else _write(summary, data.table, out, source.file.name)
    if as_json:
        print_json(summary.to_json())
    else:
        from ..report.mixtures.text import print_fit

        print_fit(summary)
    if written:
        print_notes([f"Wrote {', '.join(written)} to {out}."])
        if notice := estimator.notice:
            print_notes([f"model.json {notice}"])
    raise typer.Exit(ExitCode.OK if estimator.converged_ else ExitCode.INCONCLUSIVE)


def _class_counts(text: str) -> Any:
    if text == "auto":
        return text
    match = re.fullmatch(r"(\d{1,3})(?:[:-](\d{1,3}))?", text.strip())
    if not match or not 1 <= int(match[1]) <= int(match[2] or match[1]):
        raise ValueError(f"-k must be a number from 1 to 999 or a range like 1:8, got {text!r}")
    return range(int(match[1]), int(match[2]) + 1) if match[2] else int(match[1])


def _model_names(text: str) -> list[str]:
    names = list(MODELS)[:3] if text.lower() == "all" else text.lower().replace(" ", "").split(",")
    if not set(names) <= set(MODELS):
        raise ValueError(
            f"--model must be one of {', '.join(MODELS)}, several with commas, or all; got {text!r}"
        )
    return list(dict.fromkeys(names))


def _estimators(names: list[str], algorithm: str | None, **settings: Any) -> dict[str, Any]:
    """Each model with the settings that it has. One that is `None` keeps each model's default."""
    from .. import numerics

    estimators = {name: getattr(numerics, MODELS[name])() for name in names}
    offering = [e for e in estimators.values() if algorithm in e.algorithms]
    for estimator in offering or estimators.values():
        estimator.set_params(algorithm=algorithm)
    for setting, value in settings.items():
        takers = [e for e in estimators.values() if setting in e.get_params()]
        if value is not None and not takers:
            option, model = _OWN_OPTIONS[setting]
            raise ValueError(f"{option} is an option of --model {model}")
        for estimator in takers if value is not None else []:
            estimator.set_params(**{setting: value})
    return estimators


def _pattern(shares: list[str], blocks: dict[str, list[str]]) -> Any:
    from ..numerics.compositions.blocks import match_columns
    from ..numerics.shared_gamma.pattern import Pattern

    columns = [column for own in blocks.values() for column in own]
    groups = [[columns.index(name) for name in match_columns(spec, columns)] for spec in shares]
    for spec, group in zip(shares, groups, strict=True):
        if len(set(group)) < 2:
            raise ValueError(f"--share needs two columns or more, as in a_x,b_x; got {spec!r}")
    return Pattern.joining(groups, [len(own) for own in blocks.values()]).blocks


def _count_marks(marked: list[str], blocks: dict[str, list[str]]) -> Any:
    from ..numerics.compositions.blocks import find_block

    if "all" in marked or "none" in marked:
        return "all" in marked
    return {find_block(text, blocks): True for text in marked} or "auto"


def _detection_limits(specs: list[str], blocks: dict[str, list[str]]) -> dict[str, float] | None:
    from ..numerics.compositions.blocks import find_block

    limits = {}
    for spec in sorted(specs, key=lambda spec: "=" in spec):
        name, _, text = spec.rpartition("=")
        try:
            limit = float(text.removesuffix("%")) / (100 if text.endswith("%") else 1)
        except ValueError:
            raise ValueError(f"--detection-limit needs a share, got {spec!r}") from None
        limits |= dict.fromkeys([find_block(name, blocks)] if name else blocks, limit)
    return limits or None


def _write(summary: "FitSummary", table: "pd.DataFrame", folder: Path, title: str) -> list[str]:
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
    if summary.correlations is None:
        return list(OUTPUTS)
    write_table(summary.correlations, folder / CORRELATIONS)
    return [*OUTPUTS, CORRELATIONS]
