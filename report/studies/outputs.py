"""A study as a folder: its page, its tables and its JSON."""

import json
from pathlib import Path

from ...files.atomic import write_together
from ...files.tables.writing import table_text
from ...verify.studies.results import StudyResult

OUTPUTS = ("report.html", "means.csv", "replicates.csv", "results.json")


def write_study(result: StudyResult, folder: str | Path) -> list[str]:
    """Write what `stickbreak study` does, all or nothing, and return notes on the files.

    >>> import tempfile
    >>> from dataclasses import replace
    >>> from stickbreak.verify import load_study, run_study
    >>> small = replace(load_study("cluster-growth"), sizes=(10,), replicates=(5,))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     write_study(run_study(small, jobs=1), folder)
    ['Wrote report.html, means.csv, replicates.csv, results.json to ...']
    """
    from .html import study_page  # Matplotlib is slow to import.

    tables = table_text(result.means), table_text(result.replicates)
    contents = study_page(result), *tables, json.dumps(result.to_json(), allow_nan=False)
    Path(folder).mkdir(parents=True, exist_ok=True)
    write_together({Path(folder, name): text for name, text in zip(OUTPUTS, contents, strict=True)})
    return [f"Wrote {', '.join(OUTPUTS)} to {folder}."]
