"""`stickbreak fit`."""

import logging
import warnings
from pathlib import Path
from typing import Annotated

import typer

from .conventions import ExitCode, JsonOption, SeedOption, print_json
from .reading import RenormaliseOption, TableFile, print_notes, reads_table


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
            help="dirichlet, shared-gamma, copula or kernel. Several with commas, or all for the "
            "first three, are compared by held-out likelihood, and the best is reported.",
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
        Path | None,
        typer.Option(metavar="DIR", help="Write the tables, model.json and report.html here."),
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
    from ..numerics.mixtures.comparison import compare_models
    from ..numerics.mixtures.estimator import PENALISED
    from ..numerics.mixtures.explanation import check_distance
    from ..report.mixtures.outputs import CORRELATIONS, OUTPUTS, write_fit
    from ..report.mixtures.summary import summarise_fit
    from . import fit_settings as settings

    names, choices = settings.model_names(model), settings.class_counts(classes)
    check_distance(distance)
    if out is not None:
        check_folder(out, [*OUTPUTS, *[CORRELATIONS] * ("copula" in names)], [source.file])
    if names == ["kernel"] and not counts:
        counts = ["none"]  # Kernels model shares.
    data = prepare_histograms(
        source.read(), block, weights=weights, frequencies=frequencies, use_sizes=counts != ["none"]
    )
    estimators = settings.make_estimators(
        names,
        algorithm and algorithm.lower(),
        n_components=choices,
        blocks=data.blocks,
        criterion=criterion and criterion.lower(),
        counts=settings.count_marks([*(counts or []), *data.counted], data.blocks),
        detection_limit=settings.detection_limits(detection_limit or [], data.blocks),
        renormalise=renormalise,
        pattern=share and settings.sharing_pattern(share, data.blocks),
        shrinkage=shrinkage,
        method=method,
        kernel=kernel and kernel.lower(),
        bandwidth=bandwidth,
        n_resamples=resamples,
        n_init=n_init,
        max_iter=max_iter,
        random_state=seed,
    )
    logging.basicConfig(format="note: %(message)s")
    logging.getLogger("stickbreak").setLevel(logging.INFO)
    with warnings.catch_warnings():
        # The summary says both.
        warnings.filterwarnings("ignore", f"the fit had not converged|{PENALISED}")
        for name, estimator in estimators.items():
            print_notes([f"Fitting the {name} model."] * (len(names) > 1))
            estimator.fit(data.table, sample_weight=data.weights)
        ranking = None
        if len(names) > 1:
            print_notes(["Cross-validating."])
            ranking = compare_models(estimators, data.table, data.weights, random_state=seed)
        summary = summarise_fit(
            estimators[names[0] if ranking is None else str(ranking.index[0])],
            data.table,
            data.weights,
            distance=distance,
            with_algorithms=compare_algorithms,
            comparison=ranking,
            notes=data.notes,
        )
    notes = [] if out is None else write_fit(summary, data.table, out, source.file.name)
    if as_json:
        print_json(summary.to_json())
    else:
        from ..report.mixtures.text import print_fit

        print_fit(summary)
    print_notes(notes)
    raise typer.Exit(ExitCode.OK if summary.model.converged_ else ExitCode.INCONCLUSIVE)
