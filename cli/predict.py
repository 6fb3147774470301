"""`stickbreak predict`."""

from pathlib import Path
from typing import Annotated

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


@reads_table
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A saved model.json.")],
    source: TableFile,
    out: OutFileOption = None,
    renormalise: RenormaliseOption = False,
    as_json: JsonOption = False,
) -> None:
    """Apply a saved model to a table, matching columns by name."""
    from ..files.atomic import refuse_overwriting
    from ..files.models import load
    from ..files.tables.histograms import prepare_for_model
    from ..files.tables.writing import with_other_columns
    from ..report.mixtures.values import prediction_json

    if out is not None:
        refuse_overwriting(out, [model, source.file])
    estimator = load(model)
    if "renormalise" in estimator.get_params():
        estimator.set_params(renormalise=renormalise)
    table, columns, notes = prepare_for_model(source.read(), estimator)
    results = estimator.predict_table(table)
    print_notes(notes)
    emit_table(with_other_columns(results, table, columns), out, quiet=as_json)
    if as_json:
        print_json(prediction_json(results) | {"notes": notes})
