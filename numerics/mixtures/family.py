"""What the driver needs from a family of class densities, and from an optimiser."""

import copy
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from ..compositions.rows import Rows

# The weight, in rows, of the prior of an anchored family.
_PRIOR_ROWS = 0.01


class Family(ABC):
    """A kind of class density, bound to the rows that it is fitted to or scores.

    Parameters are a matrix with one row per class, so that the driver can reorder and copy
    classes without knowing what they mean. EM extrapolates them, and needs them unconstrained.
    Arrays over classes and rows have the classes first. A `chunk` is a position in
    `rows.chunks`.
    """

    # The held-out nats a row that each further class must gain.
    class_price = 0.0

    def __init__(self, rows: Rows) -> None:
        self.rows = rows
        # The share of every row that each class gets beside its own rows.
        self.anchor = 0.0

    @property
    def fewest_rows(self) -> float:
        """The least weight of a class: three rows, less what they share with other classes."""
        return 0 if self.anchor else 2.5 * self.rows.unit

    @property
    def is_supported(self) -> bool:
        """Whether the rows are enough for a first estimate."""
        return True

    def anchored(self) -> Self:
        """The family under a weak prior that the rows set, which lets no class collapse."""
        twin = copy.copy(self)
        twin.anchor = _PRIOR_ROWS * self.rows.unit / float(self.rows.weights.sum())
        return twin

    @abstractmethod
    def log_densities(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        """A fresh array of classes by rows for each chunk in turn."""

    @abstractmethod
    def summarise(self, weights: np.ndarray, chunk: int) -> np.ndarray:
        """Statistics of a weighted chunk that add up over chunks.

        During a sweep this is called right after the chunk's log-densities were yielded.
        """

    @abstractmethod
    def first_estimate(self, weights: np.ndarray) -> np.ndarray:
        """Parameters for classes with these weights on all the rows."""

    @abstractmethod
    def concentrations(self, parameters: np.ndarray) -> np.ndarray:
        """How tight each class is in each block, as a Dirichlet's sum of alpha.

        It is NaN for a block whose likelihood is bounded, since that cannot collapse.
        """

    def n_parameters(self, mixture: "Mixture") -> float:
        """What BIC counts for the classes, leaving out their proportions."""
        return mixture.parameters.size

    def variants(self, parameters: np.ndarray) -> list[np.ndarray]:
        """A first estimate, and any others that are worth a run from the same classes."""
        return [parameters]

    def after(self, trained: "Family") -> "Family":
        """The family that scores these rows with parameters that were fitted by `trained`."""
        return self

    def precise(self) -> Self:
        """The family for figures that are reported, if fitting makes do with rougher densities."""
        return self


class UpdatingFamily(Family):
    """A family with an M step of its own, which EM and its variants need."""

    @abstractmethod
    def update(self, parameters: np.ndarray | None, statistics: np.ndarray) -> np.ndarray:
        """Parameters that fit the statistics no worse; `None` asks for a first estimate."""

    def off_plateau(self, parameters: np.ndarray) -> np.ndarray:
        """Parameters drawn back from where the likelihood is so flat that a chain would stick."""
        return parameters

    def first_estimate(self, weights: np.ndarray) -> np.ndarray:
        parts = [self.summarise(weights[:, c], i) for i, c in enumerate(self.rows.chunks)]
        return self.update(None, np.sum(parts, axis=0))


@dataclass(frozen=True)
class Mixture:
    """Class proportions and one row of parameters per class."""

    proportions: np.ndarray
    parameters: np.ndarray


@dataclass(frozen=True)
class Step:
    """A mixture, the objective that it reaches, and the sweeps over the rows that it cost.

    `remaining` is the nats still to gain, from an optimiser that can tell better than the trace
    of the objective does. It is infinite if the optimiser is stuck short of an optimum.
    """

    mixture: Mixture
    objective: float
    sweeps: int
    remaining: float | None = None


# An optimiser yields ever better steps from a start, for as long as the driver asks. One with a
# stopping rule of its own, as a stochastic one needs, returns when that is met.
Optimiser = Callable[[Any, Mixture, np.random.Generator], Iterator[Step]]
