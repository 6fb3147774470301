"""A fit as a folder: its tables, its saved model and its page."""

from pathlib import Path
from typing import Any

from ...files.atomic import write_together
from ...files.models import model_text
from ...files.tables.writing import table_text, with_other_columns
from ...numerics.compositions.cells import as_frame
from .summary import FitSummary

OUTPUTS: tuple[str, ...] = ("memberships.csv", "parameters.csv", "model.json", "report.html")
CORRELATIONS = "correlations.csv"


def write_fit(
    summary: FitSummary, X: Any, folder: str | Path, title: str = "Mixture fit"
) -> list[str]:
    """Write what `stickbreak fit --out` does, all or nothing, and return notes on the files.

    >>> import tempfile
    >>> from stickbreak.numerics import Dirichlet, DirichletMixture
    >>> from stickbreak.report import summarise_fit
    >>> X = Dirichlet([2, 3]).sample(50, rng=0)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_fit(summarise_fit(DirichletMixture(1).fit(X), X), X, folder)
    ['Wrote memberships.csv, parameters.csv, model.json, report.html to ...']
    """
    from .html import fit_page  # Matplotlib is slow to import.

    model, folder = summary.model, Path(folder)
    memberships = with_other_columns(summary.memberships, as_frame(X), model.layout_.columns)
    tables = map(table_text, (memberships, model.parameter_table()))
    files = dict(zip(OUTPUTS, (*tables, model_text(model), fit_page(summary, title)), strict=True))
    if summary.correlations is not None:
        files[CORRELATIONS] = table_text(summary.correlations)
    folder.mkdir(parents=True, exist_ok=True)
    write_together({folder / name: content for name, content in files.items()})
    notes = [f"Wrote {', '.join(files)} to {folder}."]
    if model.notice:
        notes.append(f"model.json {model.notice}")
    if CORRELATIONS not in files and (folder / CORRELATIONS).exists():
        notes.append(f"The {CORRELATIONS} in that folder is not from this fit.")
    return notes
