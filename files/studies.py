"""The finished replicates of a study, each in a small JSON file of its own."""

import hashlib
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from pydantic import ValidationError

from ..verify.studies.case import Outcome, Table
from ..verify.studies.study import Replicate
from .atomic import write_atomically

FORMAT = "stickbreak-replicate 1"
_MAX_BYTES = 100_000


class _Record(Table):
    format: Literal["stickbreak-replicate 1"]
    fingerprint: str
    case: str
    size: int
    number: int
    values: dict[str, float]
    converged: bool
    failure: str | None


@dataclass(frozen=True)
class StudyStore:
    """A folder in which `run_study` keeps each replicate at once, and from which it resumes.

    >>> import tempfile
    >>> from dataclasses import replace
    >>> from stickbreak.verify import load_study, run_study
    >>> small = replace(load_study("cluster-growth"), sizes=(10,), replicates=(2,))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     result = run_study(small, jobs=1, store=StudyStore(folder))
    ...     len(list(Path(folder, "replicates").iterdir()))
    6
    """

    folder: str | Path

    @property
    def _replicates(self) -> Path:
        return Path(self.folder, "replicates")

    def load(self, fingerprint: str) -> dict[Replicate, Outcome]:
        """Every stored replicate. One from another study is an error."""
        try:  # A folder that cannot be made should fail before any work is done.
            self._replicates.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise OSError(f"cannot write to {self._replicates}: {error.strerror}") from error
        outcomes = {}
        for path in sorted(self._replicates.glob("[0-9a-f]*.json")):
            record = _read(path)
            if record.fingerprint != fingerprint:
                raise ValueError(
                    f"{self.folder} holds a study with other cases or another seed; write to "
                    "another folder, or delete this one to start afresh"
                )
            replicate = Replicate(record.case, record.size, record.number)
            outcomes[replicate] = Outcome(record.values, record.converged, record.failure)
        return outcomes

    def save(self, fingerprint: str, replicate: Replicate, outcome: Outcome) -> None:
        record = {"format": FORMAT, "fingerprint": fingerprint}
        record |= replicate._asdict() | outcome._asdict()
        # Two studies that start at once in one folder never replace each other's files.
        case = hashlib.sha256((fingerprint + replicate.case).encode()).hexdigest()[:16]
        path = self._replicates / f"{case}-{replicate.size}-{replicate.number}.json"
        write_atomically(path, json.dumps(record, allow_nan=False) + "\n")


def _read(path: Path) -> _Record:
    with path.open("rb") as stream:
        content = stream.read(_MAX_BYTES)
    try:
        return _Record.model_validate_json(content)
    except ValidationError:
        raise ValueError(
            f"{path} is damaged, or is no replicate that this release reads; delete it to run "
            "that replicate again"
        ) from None
