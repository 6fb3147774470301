"""Classes that are weighted kernel estimates over the same training rows."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..compositions.rows import Rows
from ..mixtures.family import Family, Mixture, UpdatingFamily
from .factor import Factor
from .forms import Kernel, MatrixKernel
from .smoothing import FORMS, Smoothing
from .sums import KernelSums

# Every row keeps a trace of every class, so that no class lacks centres for a block.
SMALLEST_MEMBERSHIP = 1e-10
_PROBES = 256
_JOINT_PROBES = 96
_KEPT_BYTES = 2**30


@dataclass(frozen=True)
class Classes:
    """`kernels[class][factor]`, and how much each training row belongs to each class."""

    factors: list[Factor]
    kernels: list[list[Kernel]]
    memberships: np.ndarray

    @cached_property
    def weights(self) -> np.ndarray:
        return self.memberships * self.factors[0].rows.weights

    def log_densities(self, rows: Rows, *, leave_out: bool = False) -> np.ndarray:
        """Classes by rows."""
        logs = np.zeros((len(self.kernels), len(rows)))
        for own, kernels, weights in zip(logs, self.kernels, self.weights, strict=True):
            for factor, kernel in zip(self.factors, kernels, strict=True):
                own += factor.log_density(kernel, weights, rows, leave_out=leave_out)
        return logs


class KernelFamily(UpdatingFamily):
    """A class's parameters are its kernel for each factor, and then each row's membership.

    A training row is scored without its own kernel, which would otherwise hold it in its class.
    Other rows are scored by the family `after` the one that was trained.
    """

    # A needless class costs kernels next to nothing, so chance alone would choose among such K.
    class_price = 0.015

    def __init__(
        self, rows: Rows, smoothing: Smoothing, trained: "KernelFamily | None" = None
    ) -> None:
        super().__init__(rows)
        self.settings, self._trained = smoothing, trained
        self._sums: dict[tuple[int, bytes], KernelSums] = {}
        self._recent: dict[bytes, np.ndarray] = {}

    @cached_property
    def smoothing(self) -> Smoothing:
        return self.settings.with_base(self.rows)

    @cached_property
    def factors(self) -> list[Factor]:
        blocks = range(len(self.rows.layout.blocks))
        groups = [[block] for block in blocks] if self.settings.method == 1 else [blocks]
        return [Factor(self.rows, group) for group in groups]

    @property
    def is_supported(self) -> bool:
        return all(factor.is_supported(self.settings) for factor in self.factors)

    def on(self, rows: Rows) -> "KernelFamily":
        """The same family, trained on other rows."""
        return KernelFamily(rows, self.smoothing)

    def after(self, trained: Family) -> "KernelFamily":
        assert isinstance(trained, KernelFamily)
        return KernelFamily(self.rows, self.settings, trained)

    def log_densities(self, parameters: np.ndarray) -> Iterator[np.ndarray]:
        if self._trained is None:
            logs = self._left_out(parameters)
        else:
            logs = self._trained.classes(parameters).log_densities(self.rows)
        return (logs[:, chunk].copy() for chunk in self.rows.chunks)

    def summarise(self, weights: np.ndarray, chunk: int) -> np.ndarray:
        statistics = np.zeros((len(weights), len(self.rows)))
        statistics[:, self.rows.chunks[chunk]] = weights
        return statistics

    def update(self, parameters: np.ndarray | None, statistics: np.ndarray) -> np.ndarray:
        """New memberships. Only a first estimate chooses kernels, which is the costly part."""
        memberships = np.maximum(statistics / self.rows.weights, SMALLEST_MEMBERSHIP)
        if parameters is not None:
            return np.hstack([parameters[:, : -len(self.rows)], memberships])
        probes = _PROBES if self.smoothing.method == 1 else _JOINT_PROBES
        codes = [
            [_encode(factor.choose(self.smoothing, weights, probes)[0]) for factor in self.factors]
            for weights in memberships * self.rows.weights
        ]
        return np.hstack([list(map(np.concatenate, codes)), memberships])

    def concentrations(self, parameters: np.ndarray) -> np.ndarray:
        """A bandwidth that is chosen without ties cannot collapse onto them."""
        return np.full((len(parameters), len(self.rows.layout.blocks)), np.nan)

    def n_parameters(self, mixture: Mixture) -> float:
        """The bandwidths. No criterion rests on this count."""
        return len(mixture.proportions) * len(self.factors)

    def memberships(self, parameters: np.ndarray) -> np.ndarray:
        return parameters[:, -len(self.rows) :]

    def classes(self, parameters: np.ndarray) -> Classes:
        kernels = [[self._decode(*pair) for pair in self._codes(row)] for row in parameters]
        return Classes(self.factors, kernels, self.memberships(parameters))

    def _left_out(self, parameters: np.ndarray) -> np.ndarray:
        wanted = {(at, code.tobytes()) for row in parameters for at, code in self._codes(row)}
        self._sums = {key: sums for key, sums in self._sums.items() if key in wanted}
        # The guards and the final figures ask again for the classes of the last sweep.
        keys = [row.tobytes() for row in parameters]
        self._recent = {
            key: self._recent[key] if key in self._recent else self._class_left_out(row)
            for key, row in zip(keys, parameters, strict=True)
        }
        return np.array([self._recent[key] for key in keys])

    def _class_left_out(self, row: np.ndarray) -> np.ndarray:
        logs, weights = np.zeros(len(self.rows)), row[-len(self.rows) :] * self.rows.weights
        for at, code in self._codes(row):
            factor, key = self.factors[at], (at, code.tobytes())
            if key not in self._sums:
                room = _KEPT_BYTES - sum(sums.kept_bytes for sums in self._sums.values())
                self._sums[key] = KernelSums(self._decode(at, code), factor.own_pairing, room=room)
            logs += self._sums[key].log_density(factor.of_centres(weights)) + factor.volumes
        return logs

    def _codes(self, row: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
        start = 0
        for at, factor in enumerate(self.factors):
            yield at, row[start : (start := start + 2 + _side(factor.points.sizes) ** 2)]

    def _decode(self, at: int, code: np.ndarray) -> Kernel:
        sizes = self.factors[at].points.sizes
        shape = code[2:].reshape(_side(sizes), -1)
        return self.smoothing.kernel(sizes, FORMS[int(code[0])], float(code[1]), shape)


def _side(sizes: tuple[int, ...]) -> int:
    return sum(sizes) - len(sizes)


def _encode(kernel: Kernel) -> np.ndarray:
    shape = kernel.shape if isinstance(kernel, MatrixKernel) else np.zeros(_side(kernel.sizes) ** 2)
    return np.append([FORMS.index(kernel.form), kernel.bandwidth], shape)
