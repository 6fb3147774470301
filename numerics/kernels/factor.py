"""The blocks that one kernel covers, with the training rows as its centres."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.special import logsumexp, softmax

from ..compositions.rows import Rows
from .bandwidth import choose_kernel
from .forms import AitchisonLauder, Kernel
from .joint import JointKernel
from .neighbours import completed, twin_groups
from .points import Points, have_zeros, place
from .smoothing import Smoothing
from .sums import KernelSums, Pairing

ZERO_NODES = 64
_MOST_COPIES = 32


class Factor:
    """Weights are for all the training rows; those that have any of `blocks` are the centres."""

    def __init__(self, rows: Rows, blocks: Sequence[int]) -> None:
        self.rows, self.blocks = rows, blocks
        self.points, self.volumes = place(rows, blocks)
        # The copies of a row with zeros become several centres, each at its own node.
        copies = np.where(
            have_zeros(rows, blocks), np.clip(np.rint(rows.weights), 1, _MOST_COPIES), 1
        )
        self._holders = np.repeat(
            np.arange(len(rows)), (copies * self.points.present.any(axis=1)).astype(int)
        )
        self._portions = 1 / copies[self._holders]
        placed = place(rows.take(self._holders), blocks)[0]
        self._whole = np.flatnonzero(placed.present.all(axis=1))
        self.centres = completed(placed)

    def is_supported(self, smoothing: Smoothing) -> bool:
        return len(np.unique(self.centres.ties[self._whole])) >= _fewest_centres(smoothing)

    def require_support(self, smoothing: Smoothing) -> None:
        if not self.is_supported(smoothing):
            names = ", ".join(repr(self.rows.layout.blocks[block].name) for block in self.blocks)
            raise ValueError(
                f"this kernel estimate needs {_fewest_centres(smoothing)} or more distinct rows "
                f"with {'all of the blocks' if len(self.blocks) > 1 else 'the block'} {names}"
            )

    def choose(
        self, smoothing: Smoothing, weights: np.ndarray, probes: int
    ) -> tuple[Kernel, dict[str, float]]:
        return choose_kernel(
            smoothing.guesses(self.points.sizes),
            self._twinned,
            self.of_centres(weights)[self._whole],
            probes=probes,
            bandwidth=smoothing.bandwidth,
        )

    def of_centres(self, weights: np.ndarray) -> np.ndarray:
        return weights[self._holders] * self._portions

    @cached_property
    def own_pairing(self) -> Pairing:
        """The training rows, each without the kernel that is centred on it."""
        return Pairing.of(self.points, self.centres, (self._ties, self._ties[self._holders]))

    def log_density(
        self, kernel: Kernel, weights: np.ndarray, rows: Rows, *, leave_out: bool = False
    ) -> np.ndarray:
        """At any rows. With `leave_out`, a training row does without its own kernel."""
        hidden = have_zeros(rows, self.blocks)
        owners = np.append(np.flatnonzero(~hidden), np.repeat(np.flatnonzero(hidden), ZERO_NODES))
        points, volumes = place(rows.take(owners), self.blocks, _nodes(hidden))
        ties = (_whole_ties(rows)[owners], self._ties[self._holders]) if leave_out else None
        sums = KernelSums(kernel.precise(), Pairing.of(points, self.centres, ties))
        logs = sums.log_density(self.of_centres(weights)) + volumes
        result, exact = np.empty(len(rows)), np.sum(~hidden)
        result[~hidden] = logs[:exact]
        result[hidden] = logsumexp(logs[exact:].reshape(-1, ZERO_NODES), axis=1, b=1 / ZERO_NODES)
        return result * rows.presence[list(self.blocks)].any(axis=0)

    def knows(self, rows: Rows) -> np.ndarray:
        """Which rows are training rows."""
        return np.isin(_whole_ties(rows), self._ties)

    def draw(
        self, kernel: Kernel, weights: np.ndarray, size: int, rng: np.random.Generator
    ) -> np.ndarray:
        own = self.of_centres(weights)
        return kernel.draw(self.centres.take(rng.choice(len(own), size, p=own / own.sum())), rng)

    def draw_given(
        self,
        kernel: JointKernel,
        weights: np.ndarray,
        rows: Rows,
        size: int,
        rng: np.random.Generator,
    ) -> np.ndarray:
        """Rows by draws by bins, of the blocks that each row lacks given those that it has."""
        points = place(rows, self.blocks, np.zeros(len(rows), int))[0]
        odds = kernel.log_matrix(points, self.centres) + np.log(self.of_centres(weights))
        picks = np.concatenate([rng.choice(len(p), size, p=p) for p in softmax(odds, axis=1)])
        copies = points.take(np.repeat(np.arange(len(rows)), size))
        return kernel.draw_given(copies, self.centres.take(picks), rng).reshape(len(rows), size, -1)

    @cached_property
    def _twinned(self) -> Points:
        """The centres that lacked nothing, tied to those that are left out with them."""
        centres, holders = self.centres.take(self._whole), self._holders[self._whole]
        filled = [np.count_nonzero(self.rows.values(b, holders), axis=1) for b in self.blocks]
        # The rows at a vertex are spread evenly below the limit, so they can score one another.
        apart = -1 - np.arange(len(centres))
        ties = np.where(np.max(filled, axis=0) > 1, twin_groups(centres), apart)
        return replace(centres, ties=ties)

    @cached_property
    def _ties(self) -> np.ndarray:
        return _whole_ties(self.rows)


def _fewest_centres(smoothing: Smoothing) -> int:
    """One row will do if nothing about the kernel is to be learnt."""
    fixed = smoothing.shape is not None or smoothing.forms == (AitchisonLauder.form,)
    fixed = fixed if smoothing.method == 1 else smoothing.base is not None
    return 1 if smoothing.bandwidth and fixed else 3


def _whole_ties(rows: Rows) -> np.ndarray:
    return place(rows, range(len(rows.layout.blocks)))[0].ties


def _nodes(hidden: np.ndarray) -> np.ndarray:
    return np.append(np.zeros(np.sum(~hidden), int), np.tile(np.arange(ZERO_NODES), hidden.sum()))
