"""Fitted models as versioned JSON, which holds only data and opens in every later release."""

import json
import reprlib
import textwrap
from importlib.metadata import version
from pathlib import Path
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd

from .. import numerics
from .atomic import write_atomically

FORMAT = "stickbreak-model"
VERSION = 1
LARGEST_FILE = 2**30
# The name that a file gives its model, and the class in `numerics` that it opens as.
MODELS = {
    "dirichlet-mixture": "DirichletMixture",
    "shared-gamma-mixture": "SharedGammaMixture",
    "copula-mixture": "CopulaMixture",
    "kernel-mixture": "KernelMixture",
    "boosted-hdp-mixture": "BoostedHDPMixture",
}


class Model(Protocol):
    """What saving, loading and `stickbreak predict` need of an estimator."""

    def get_params(self, deep: bool = True) -> dict[str, Any]: ...
    def to_state(self) -> dict[str, Any]: ...
    def restore_state(self, state: dict[str, Any]) -> Self: ...
    def predict_table(self, X: Any) -> pd.DataFrame: ...


def save(model: Model, path: str | Path) -> None:
    """Write a fitted model atomically.

    >>> import tempfile
    >>> X = numerics.Dirichlet([2, 3, 5]).sample(50, rng=0)
    >>> model = numerics.DirichletMixture(1).fit(X)
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save(model, Path(folder, "model.json"))
    ...     load(Path(folder, "model.json")).score(X) == model.score(X)
    True
    """
    write_atomically(path, model_text(model))


def model_text(model: Model) -> str:
    """The content of a saved model."""
    kinds = {name: kind for kind, name in MODELS.items()}
    if type(model).__name__ not in kinds:
        raise ValueError(f"cannot save a {type(model).__name__}; only {', '.join(kinds)}")
    document = {
        "format": FORMAT,
        "version": VERSION,
        "written_by": f"stickbreak {version('stickbreak')}",
        "model": kinds[type(model).__name__],
        "settings": model.get_params(),
        "state": model.to_state(),
    }
    return json.dumps(document, indent=1, allow_nan=False, default=_plain) + "\n"


def load(path: str | Path) -> Any:
    """The model that `save` wrote; see there for an example."""
    path = Path(path)
    if not path.is_file():
        raise FileNotFoundError(f"{path}: there is no such file")
    if path.stat().st_size > LARGEST_FILE:
        raise ValueError(f"{path} is not a saved model: it is larger than 1 GiB")
    try:
        document = json.loads(path.read_bytes(), parse_constant=_refuse_constant)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"{path} is not a saved model: it is not valid JSON ({error})") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ValueError(f"{path} is not a saved model; `stickbreak fit --out` writes model.json")
    kind, written = document.get("model"), document.get("version")
    if not isinstance(kind, str) or not isinstance(written, int | float) or not written >= 1:
        raise ValueError(f"{path} is damaged: 'model' must be a name, and 'version' a whole number")
    if written > VERSION or kind not in MODELS:
        raise ValueError(
            f"{path} holds a {reprlib.repr(kind)} model in format version {reprlib.repr(written)}, "
            "which this release cannot read; upgrade stickbreak"
        )
    try:
        model: Model = getattr(numerics, MODELS[kind])(**document["settings"])
        return model.restore_state(document["state"])
    except KeyError as error:
        raise ValueError(f"{path} is damaged: {error} is missing") from None
    except (TypeError, ValueError, ArithmeticError, IndexError, RecursionError) as error:
        raise ValueError(f"{path} is damaged: {textwrap.shorten(str(error), 200)}") from None


def _refuse_constant(name: str) -> None:
    raise ValueError(f"{name} is not a number")


def _plain(value: object) -> Any:
    """A setting as JSON. A generator's state has moved on since the fit, so it is not kept."""
    if isinstance(value, np.random.Generator | np.random.RandomState):
        return None
    if isinstance(value, np.ndarray | np.generic | range | pd.Index):
        return np.asarray(value).tolist()
    if isinstance(value, numerics.CopulaDirichlet | numerics.SharedGammaDirichlet):
        from ..numerics.kernels.smoothing import describe_base

        return describe_base(value)
    raise ValueError(f"cannot save the setting {value!r}")
