"""Draws in the layout that ArviZ reads."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from .diagnostics import SCALARS
from .draws import Draw
from .schema import Schema


def data_tree(
    schema: Schema, draws: Sequence[Draw], chains: int, log_likelihood: np.ndarray | None
) -> Any:
    """The quantities that keep their meaning from draw to draw; atoms do not."""
    try:
        import xarray
    except ImportError:
        raise ImportError("export needs xarray: pip install 'stickbreak[arviz]'") from None

    def variable(values: Any, *dimensions: str) -> tuple[tuple[str, ...], np.ndarray]:
        array = np.asarray(values)
        return ("chain", "draw", *dimensions), array.reshape(chains, -1, *array.shape[1:])

    scalars = np.array([[len(draw.atoms), *draw.process[:3]] for draw in draws])
    variables = {name: variable(column) for name, column in zip(SCALARS, scalars.T, strict=True)}
    covariances = schema.covariances([draw.covariances for draw in draws])
    variables["covariance"] = variable(covariances, "group", "column", "other_column")
    occupied = [(draw.counts[:-1] > 0).sum(axis=1) for draw in draws]
    variables["group_clusters"] = variable(occupied, "group")
    steps = {"chain": np.arange(chains), "draw": np.arange(len(draws) // chains)}
    names = {"group": schema.groups, "column": schema.columns, "other_column": schema.columns}
    tree = {"posterior": xarray.Dataset(variables, steps | names)}
    if log_likelihood is not None:
        tree["log_likelihood"] = xarray.Dataset({"x": variable(log_likelihood, "row")}, steps)
    return xarray.DataTree.from_dict(tree)
