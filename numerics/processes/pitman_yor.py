"""The Pitman-Yor process: exact masses of disjoint sets, and stick-breaking."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from ..compilation import compiled
from ..sampling.dirichlet import Floats, draw_log_gamma, normalise_logs
from ..sampling.streams import Seed, check_count, draw_rows
from ..sampling.tilted_stable import draw_log_tilted_stable

# Double precision cannot carry the rejection step of the sampler beyond these.
SMALLEST_PARAMETER = 1e-100
LARGEST_STRENGTH = 1e15


@dataclass(frozen=True)
class Sticks:
    """The first stick-breaking weights of each draw (a row), and the mass beyond them."""

    log_weights: Floats
    log_leftover: Floats

    @property
    def weights(self) -> Floats:
        return np.exp(self.log_weights)

    @property
    def leftover(self) -> Floats:
        return np.exp(self.log_leftover)


@dataclass(frozen=True, kw_only=True)
class PitmanYor:
    """The Pitman-Yor process, for 0 <= discount < 1 and strength > -discount.

    Discount 0 is the Dirichlet process.

    >>> process = PitmanYor(discount=0.5, strength=1.0)
    >>> masses = process.sample_masses([0.1, 0.2, 0.7], size=100_000, rng=0)
    >>> masses.mean(axis=0).round(2)
    array([0.1, 0.2, 0.7])
    """

    discount: float
    strength: float

    def __post_init__(self) -> None:
        discount, strength = float(self.discount), float(self.strength)
        if not 0 <= discount < 1:
            raise ValueError(f"discount must lie in [0, 1), not {discount}")
        if not strength > -discount:
            raise ValueError(f"strength must exceed -discount = {0 - discount}, not {strength}")
        if strength > LARGEST_STRENGTH:
            raise ValueError(f"strength must be at most {LARGEST_STRENGTH:g}, not {strength}")
        if 0 < discount < SMALLEST_PARAMETER or strength + discount < SMALLEST_PARAMETER:
            raise ValueError(
                f"a positive discount, and strength + discount, must be at least "
                f"{SMALLEST_PARAMETER}; got discount {discount} and strength {strength}"
            )
        object.__setattr__(self, "discount", discount)
        object.__setattr__(self, "strength", strength)

    def sample_masses(self, base_masses: ArrayLike, *, size: int = 1, rng: Seed = None) -> Floats:
        """Draw the masses of disjoint sets exactly, as an array of shape (size, sets).

        `base_masses` are the sets' masses under the base measure. They may total less than 1.
        """
        logs = self.sample_log_masses(base_masses, size=size, rng=rng)
        return np.exp(logs, out=logs)

    def sample_log_masses(
        self, base_masses: ArrayLike, *, size: int = 1, rng: Seed = None
    ) -> Floats:
        """The logarithms of `sample_masses`, right even where the masses underflow.

        >>> process = PitmanYor(discount=0.01, strength=1.0)
        >>> logs = process.sample_log_masses([1e-30], size=5, rng=0)
        >>> bool(np.all((-np.inf < logs) & (logs < -1000)))
        True
        """
        base, sets = complete_partition(base_masses)
        arguments = self.discount, self.strength, base
        return draw_rows(
            fill_log_masses, *arguments, size=size, shape=(sets,), variates=base.size, rng=rng
        )

    def sample_sticks(self, count: int, *, size: int = 1, rng: Seed = None) -> Sticks:
        """Break the first `count` sticks of each draw, and report the mass that is left over.

        >>> sticks = PitmanYor(discount=0.5, strength=1.0).sample_sticks(100, size=2, rng=0)
        >>> (sticks.weights.sum(axis=1) + sticks.leftover).round(12)
        array([1., 1.])
        """
        count = check_count("count", count)
        arguments = self.discount, self.strength
        logs = draw_rows(
            _fill_sticks, *arguments, size=size, shape=(count + 1,), variates=2 * count, rng=rng
        )
        return Sticks(log_weights=logs[:, :-1], log_leftover=logs[:, -1])


def complete_partition(base_masses: ArrayLike) -> tuple[Floats, int]:
    """Check base masses; return them with any remainder appended, and how many were given."""
    masses = np.array(base_masses, dtype=float)
    if masses.ndim != 1 or masses.size == 0:
        raise ValueError(f"base_masses must be a non-empty vector, not of shape {masses.shape}")
    for index in np.flatnonzero(~((masses >= 0) & (masses <= 1))):
        raise ValueError(f"base_masses[{index}] must lie in [0, 1], not {masses[index]}")
    remainder = 1 - math.fsum(masses)
    if remainder < -1e-12:
        raise ValueError(f"base_masses must total at most 1, not {1 - remainder}")
    # A remainder that rounding alone explains is no set.
    return (np.append(masses, remainder) if remainder > 1e-15 else masses), masses.size


@compiled
def _break_stick(
    rng: np.random.Generator, discount: float, strength: float, pieces: Floats
) -> None:
    """Write log V and log(1 - V) into `pieces`, for V ~ Beta(1 - discount, strength + discount)."""
    pieces[0] = draw_log_gamma(rng, 1.0 - discount)
    pieces[1] = draw_log_gamma(rng, strength + discount)
    normalise_logs(pieces)


@compiled
def _fill_sticks(rng: np.random.Generator, rows: Floats, discount: float, strength: float) -> None:
    pieces = np.empty(2)
    for row in range(len(rows)):
        log_leftover = 0.0
        for stick in range(rows.shape[1] - 1):
            _break_stick(rng, discount, strength + stick * discount, pieces)
            rows[row, stick] = log_leftover + pieces[0]
            log_leftover += pieces[1]
        rows[row, -1] = log_leftover


@compiled
def fill_log_masses(
    rng: np.random.Generator, rows: Floats, discount: float, strength: float, base: Floats
) -> None:
    """Normalise tilted stable variables of gamma mass (Pitman and Yor 1997, Proposition 21)."""
    logs, log_base, pieces = np.empty(base.size), np.empty(base.size), np.empty(2)
    for i in range(base.size):
        log_base[i] = math.log(base[i])
    # That needs a positive strength, and loses digits near 0. Beyond its first stick the
    # process is Pitman-Yor again, with strength + discount.
    stick_first = strength < discount / 100.0
    rest_strength = strength + discount if stick_first else strength
    for row in range(len(rows)):
        if discount == 0.0:
            for i in range(base.size):
                logs[i] = draw_log_gamma(rng, strength * base[i])
        else:
            log_mass = draw_log_gamma(rng, rest_strength / discount)
            for i in range(base.size):
                logs[i] = draw_log_tilted_stable(rng, discount, log_mass + log_base[i])
        normalise_logs(logs)
        if stick_first:
            _break_stick(rng, discount, strength, pieces)
            position, owner = rng.random(), 0
            for i in range(base.size):
                logs[i] += pieces[1]
                if position >= 0.0 and base[i] > 0.0:
                    position, owner = position - base[i], i
            logs[owner] = min(0.0, np.logaddexp(logs[owner], pieces[0]))
        for i in range(rows.shape[1]):
            rows[row, i] = logs[i]
