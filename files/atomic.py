"""Outputs that appear whole or not at all, and never replace an input."""

import os
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path


def refuse_overwriting(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise `ValueError` if `output` is one of `inputs`, under any name."""
    for source in inputs:
        if os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source):
            raise ValueError(f"{output} is an input file; choose another name for the output")


def check_folder(folder: Path, names: Iterable[str], inputs: Sequence[str | Path]) -> None:
    """Raise `ValueError` unless files of these names can go in `folder`, beside the inputs."""
    if folder.exists() and not folder.is_dir():
        raise ValueError(f"--out needs a folder, but {folder} is a file")
    for name in names:
        refuse_overwriting(folder / name, inputs)


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Write beside `path`, then rename, so that a failure leaves any older file intact."""
    target = Path(path).resolve()
    if target.exists() and not target.is_file():
        raise ValueError(f"cannot write {path}: it is not a regular file")
    try:
        with tempfile.TemporaryDirectory(dir=target.parent, prefix=".stickbreak-") as folder:
            draft = Path(folder, target.name)
            with draft.open("wb") as stream:
                stream.write(content.encode() if isinstance(content, str) else content)
                stream.flush()
                os.fsync(stream.fileno())
            if target.exists():
                draft.chmod(target.stat().st_mode)
            draft.replace(target)
    except OSError as error:
        raise OSError(f"cannot write {path}: {error.strerror}") from error
