"""`stickbreak predict`."""

from pathlib import Path
from typing import Annotated

import typer

from .conventions import JsonOption, SeedOption, print_json
from .reading import (
    OutFileOption,
    RenormaliseOption,
    TableFile,
    emit_table,
    print_notes,
    reads_table,
)


@reads_table
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.json.")],
    source: TableFile,
    out: OutFileOption = None,
    target: Annotated[
        list[str] | None,
        typer.Option(metavar="BLOCK", help="Predict this block from the others. Repeat for more."),
    ] = None,
    level: Annotated[float, typer.Option(help="The probability of a target's intervals.")] = 0.9,
    draws: Annotated[int, typer.Option(help="Simulations for each row's targets.")] = 2000,
    renormalise: RenormaliseOption = False,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Apply a saved model to a table, matching columns by name."""
    from ..files.atomic import refuse_overwriting
    from ..files.models import load
    from ..files.tables.groups import prepare_for_groups
    from ..files.tables.histograms import prepare_for_model
    from ..files.tables.writing import with_other_columns
    from ..numerics.mixtures.prediction import find_blocks, without_blocks
    from ..report.mixtures.values import json_records, prediction_json

    if out is not None:
        refuse_overwriting(out, [model, source.file])
    estimator = load(model)
    if "renormalise" in estimator.get_params():
        estimator.set_params(renormalise=renormalise)
    grouped = hasattr(estimator, "groups_")
    if grouped and target:
        raise ValueError("--target needs a model of histograms, and this one is of grouped data")
    table, hidden = source.read(), find_blocks(estimator.layout_, target) if target else []
    if hidden:
        table = without_blocks(table, estimator.layout_, hidden)
    if grouped:
        table, columns, notes = prepare_for_groups(table, estimator)
    else:
        table, columns, notes = prepare_for_model(table, estimator, hidden)
    results, extra = estimator.predict_table(table), {}
    if target:
        shares = estimator.predict_blocks(
            table, target, level=level, draws=draws, random_state=seed
        )
        results[list(shares)] = shares.to_numpy()
        extra = {"level": level, "predictions": json_records(shares)} if as_json else {}
        basis = "The intervals take the fitted model as true, so they can be too narrow."
        if estimator.is_calibrated():
            basis = "The intervals are calibrated on held-out training rows."
        notes.append(
            f"Predicted shares are means with {100 * level:.4g}% intervals, from the other blocks. "
            + basis
        )
    print_notes(notes)
    emit_table(with_other_columns(results, table, columns), out, quiet=as_json)
    if as_json:
        print_json(prediction_json(results) | extra | {"notes": notes})
