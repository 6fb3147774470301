"""What every kind of study supplies: a case, which is simulated at each size."""

import warnings
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Annotated, ClassVar, NamedTuple

import numpy as np
from pydantic import BaseModel, ConfigDict, Field


class Table(BaseModel):
    """A table of a study file. Nothing is coerced, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Measure(NamedTuple):
    """A number that each replicate gives. With `power_law`, a slope is fitted to its logarithm."""

    name: str
    heading: str
    meaning: str
    power_law: bool = False


class Outcome(NamedTuple):
    """One replicate. A `failure` says why it has no values."""

    values: dict[str, float]
    converged: bool = True
    failure: str | None = None


class Bound(NamedTuple):
    """A rate n^power log(n)^log_power that theory gives, up to a constant."""

    power: float
    log_power: float
    formula: str

    def logs(self, sizes: Sequence[int] | np.ndarray) -> np.ndarray:
        return self.power * np.log(sizes) + self.log_power * np.log(np.log(sizes))


class Case(Table):
    """One `[[case]]`. A subclass has a field for each key, and the first measure is its main one.

    A stored study keeps only the keys that differ from their defaults, so these never change.
    """

    name: Annotated[str, Field(min_length=1, max_length=60)]

    title: ClassVar[str]
    size_name: ClassVar[str] = "n"
    size_meaning: ClassVar[str]
    measures: ClassVar[tuple[Measure, ...]]

    @abstractmethod
    def check_size(self, size: int) -> None:
        """Raise `ValueError` if the case cannot be simulated at this size."""

    @abstractmethod
    def simulate(self, size: int, rng: np.random.Generator) -> Outcome: ...

    def exact_means(self, size: int) -> dict[str, float]:
        """The expectations of those measures that have a formula."""
        return {}

    def bound(self) -> Bound | None:
        """The rate at which theory says that the main measure falls, at the slowest."""
        return None


@contextmanager
def fitting() -> Iterator[None]:
    """One BLAS thread, so that digits match on any worker, and no warning that `Outcome` holds."""
    from sklearn.exceptions import ConvergenceWarning
    from threadpoolctl import threadpool_limits

    with warnings.catch_warnings(), threadpool_limits(1, user_api="blas"):
        warnings.simplefilter("ignore", ConvergenceWarning)
        yield
