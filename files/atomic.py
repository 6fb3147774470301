"""Outputs that appear whole or not at all, and never replace an input."""

import os
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Any


def refuse_overwriting(output: str | Path, inputs: Iterable[str | Path]) -> None:
    """Raise `ValueError` if `output` is one of `inputs`, under any name."""
    for source in inputs:
        if os.path.exists(output) and os.path.exists(source) and os.path.samefile(output, source):
            raise ValueError(f"{output} is an input file; choose another name for the output")


def check_folder(folder: Path, names: Iterable[str], inputs: Sequence[str | Path]) -> None:
    """Raise `ValueError` unless files of these names can go in `folder`, beside the inputs."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir():
        raise ValueError(f"--out needs a folder, but {nearest} is a file")
    if not os.access(nearest, os.W_OK):
        raise ValueError(f"cannot write to {folder}: {nearest} is read-only")
    for name in names:
        refuse_overwriting(folder / name, inputs)


def write_atomically(path: str | Path, content: str | bytes) -> None:
    """Write beside `path`, then rename, so that a failure leaves any older file intact."""
    write_together({path: content})


def write_together(contents: Mapping[Any, str | bytes]) -> None:
    """Write files that belong together: none replaces an older one until all are on the disk."""
    drafts = {}
    with ExitStack() as folders:
        for path, content in contents.items():
            target = Path(path).resolve()
            if target.exists() and not target.is_file():
                raise ValueError(f"cannot write {path}: it is not a regular file")
            try:
                folder = tempfile.TemporaryDirectory(dir=target.parent, prefix=".stickbreak-")
                draft = drafts[target] = Path(folders.enter_context(folder), target.name)
                with draft.open("wb") as stream:
                    stream.write(content.encode() if isinstance(content, str) else content)
                    stream.flush()
                    os.fsync(stream.fileno())
                if target.exists():
                    draft.chmod(target.stat().st_mode)
            except OSError as error:
                raise OSError(f"cannot write {path}: {error.strerror}") from error
        for target, draft in drafts.items():
            draft.replace(target)
