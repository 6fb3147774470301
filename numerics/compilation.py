"""Compiling with Numba, with a cache on disk that never outlives the source."""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

import numba

_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (.*)", re.MULTILINE)


def compiler(**options: Any) -> Callable[[Callable[..., Any]], Any]:
    """A decorator with further options for `numba.njit`.

    Its functions release the GIL and use no Numba threading layer, so they are safe after a fork.
    """
    options |= {"nogil": True, "error_model": "numpy"}

    def decorate(function: Callable[..., Any]) -> Any:
        # Numba names the cache after the function, and misses changes in the files that it calls.
        function.__qualname__ += f"_{_source_digest(Path(function.__code__.co_filename))}"
        try:
            return numba.njit(function, cache=True, **options)
        except RuntimeError:  # Neither the package's folder nor the user's cache can be written.
            return numba.njit(function, **options)

    return decorate


compiled = compiler()


@cache
def _source_digest(path: Path) -> str:
    """Of a module and, at any depth, of those that it imports from this package."""
    source = path.read_text(encoding="utf-8")
    imported = [
        _source_digest(path.parents[len(dots) - 1] / f"{name.replace('.', '/')}.py")
        for dots, module, names in _RELATIVE_IMPORT.findall(source)
        for name in (module or names).split(", ")
    ]
    return hashlib.sha256("".join([source, *imported]).encode()).hexdigest()[:8]
