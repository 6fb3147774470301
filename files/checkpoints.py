"""The progress of a long MCMC run, in one file of plain arrays."""

import io
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from .atomic import write_atomically

FORMAT = "stickbreak-checkpoint 2"
# Its fingerprint cannot be computed again, so the fit compares the arrays with its data instead.
_FIRST_FORMAT = "stickbreak-checkpoint 1"


@dataclass
class Checkpoint:
    """A file that a fit writes every `interval` seconds, and resumes from if it exists.

    >>> import tempfile
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     checkpoint = Checkpoint(Path(folder, "run.npz"))
    ...     checkpoint.save("this run", {"sweeps": np.array(7)})
    ...     int(checkpoint.load("this run")["sweeps"])
    7
    """

    path: str | Path
    interval: float = 20.0

    def load(self, fingerprint: str) -> dict[str, np.ndarray] | None:
        """The saved arrays, or `None` if there is no file. Another run's file is an error."""
        if not Path(self.path).exists():
            return None
        advice = "delete it to start afresh, or write elsewhere"
        try:
            with open(self.path, "rb") as stream:
                arrays = dict(np.lib.npyio.NpzFile(stream, allow_pickle=False))
        except (ValueError, EOFError, zipfile.BadZipFile):
            raise ValueError(f"{self.path} is damaged or is no checkpoint; {advice}") from None
        written, saved = str(arrays.pop("format", "")), str(arrays.pop("fingerprint", ""))
        if written not in (FORMAT, _FIRST_FORMAT):
            raise ValueError(f"{self.path} is no checkpoint that this release reads; {advice}")
        if written == FORMAT and saved != fingerprint:
            raise ValueError(f"{self.path} is from a run with other data or settings; {advice}")
        return arrays

    def save(self, fingerprint: str, arrays: Mapping[str, np.ndarray]) -> None:
        buffer = io.BytesIO()
        np.savez(buffer, format=FORMAT, fingerprint=fingerprint, **arrays)  # pyright: ignore[reportArgumentType]
        Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        write_atomically(self.path, buffer.getvalue())
