"""Chains as the plain arrays of a checkpoint, and back.

The pilot run, and so the prior, may come out otherwise in another release or on another processor.
The chains then carry on from where they stand, and draw their current round again.
"""

import hashlib
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Protocol

import numpy as np

from .draws import Draw, pack_draws, unpack_draws
from .state import CLUSTERS, FAILURES, REST, SMALLEST_WEIGHT, Prior, Rows, State, state_from


class Store(Protocol):
    """Where a run keeps its progress; `stickbreak.files.Checkpoint` is one."""

    interval: float

    def load(self, fingerprint: str) -> Mapping[str, np.ndarray] | None: ...
    def save(self, fingerprint: str, arrays: Mapping[str, np.ndarray]) -> None: ...


@dataclass
class Chain:
    rng: np.random.Generator
    state: State
    sweeps: int = 0
    trace: list[np.ndarray] = field(default_factory=list)
    draws: list[Draw] = field(default_factory=list)


class Keeper:
    """Saves and resumes one run. `settings` are its chains, draws and seed; when to stop is not
    among them, so that a run can be extended."""

    def __init__(
        self, store: Store, rows: Rows, prior: Prior, settings: tuple[int, int, int | None]
    ) -> None:
        self.store, self.rows, self.prior, self.seeded = store, rows, prior, settings[2] is not None
        self.run = _digest(repr(settings), rows.recorded, rows.groups, prior.full, prior.fixed)
        self.model = _digest("", *rows, *prior)

    def save(self, chains: list[Chain], target: int) -> None:
        arrays = {"target": target, "model": self.model}
        for number, chain in enumerate(chains):
            own = {"rng": json.dumps(chain.rng.bit_generator.state), "sweeps": chain.sweeps}
            own |= {"trace": chain.trace, **chain.state._asdict()}
            own |= {f"draws.{name}": array for name, array in pack_draws(chain.draws).items()}
            arrays |= {f"{number}.{name}": value for name, value in own.items()}
        self.store.save(self.run, {name: np.asarray(value) for name, value in arrays.items()})

    def resume(self, fresh: list[Chain], target: int) -> tuple[list[Chain], int]:
        """The saved chains and the end of their round; or these, if nothing is saved."""
        arrays = self.store.load(self.run)
        if arrays is None:
            return fresh, target
        count, target = sum(name.endswith(".rng") for name in arrays), int(arrays["target"])
        chains = [_unpacked(arrays, number) for number in range(count)]
        if "model" not in arrays and not self._is_same_run(chains, fresh):
            raise ValueError(
                "the checkpoint is from a run with other data or settings; delete it to start "
                "afresh, or write elsewhere"
            )
        if str(arrays.get("model")) != self.model:
            chains = [
                Chain(chain.rng, _carried(chain.state, self.rows), min(chain.sweeps, target // 2))
                for chain in chains
            ]
        return chains, target

    def _is_same_run(self, chains: list[Chain], fresh: list[Chain]) -> bool:
        """For format 1, whose fingerprint covers a pilot run that cannot be repeated."""
        rows, fixed, state = self.rows, self.prior.fixed, chains[0].state
        # A seed sets the increment of a generator, which then never changes.
        old, new = (each[0].rng.bit_generator.state["state"]["inc"] for each in (chains, fresh))
        if len(chains) != len(fresh) or state.roots.shape != fresh[0].state.roots.shape:
            return False
        sizes, set_alike = state.counts.sum(axis=1), np.isnan(fixed) | (fixed == state.process[:3])
        if (self.seeded and old != new) or any(sizes < np.diff(rows.starts)) or not all(set_alike):
            return False
        # Nearly every interval must hold one of its group's values. Some heaps were wider.
        held = []
        for values, lows, highs in zip(state.values.T, rows.lows.T, rows.highs.T, strict=True):
            saved = np.sort(8.0 * np.repeat(np.arange(len(sizes)), sizes) + values.clip(-3, 3))
            low = np.searchsorted(saved, 8.0 * rows.groups + lows.clip(-3, 3) - 1e-9)
            held.append(low < np.searchsorted(saved, 8.0 * rows.groups + highs.clip(-3, 3) + 1e-9))
        return bool(np.mean(held) > 0.8)


def _digest(text: str, *parts: Any) -> str:
    digest = hashlib.sha256(text.encode())
    for part in parts:
        digest.update(np.ascontiguousarray(part).data)
    return digest.hexdigest()


def _unpacked(arrays: Mapping[str, np.ndarray], number: int) -> Chain:
    rng = np.random.default_rng()
    rng.bit_generator.state = json.loads(str(arrays[f"{number}.rng"]))
    state = State(*(arrays[f"{number}.{name}"] for name in State._fields))
    packed = {name: arrays[f"{number}.draws.{name}"] for name in ("clusters", *Draw._fields)}
    draws = unpack_draws(packed, *state.roots.shape[:2])
    return Chain(
        rng, state, int(arrays[f"{number}.sweeps"]), list(arrays[f"{number}.trace"]), draws
    )


def _carried(old: State, rows: Rows) -> State:
    """The same parameters and counts, for rows that may be in another order, or thinned.

    Labels are matched by rank in the first column. A sweep begins by drawing them again.
    """
    sizes = old.counts.sum(axis=1)
    order = np.lexsort([old.values[:, 0], np.repeat(np.arange(len(sizes)), sizes)])
    ranks = np.arange(len(rows.groups)) - rows.starts[rows.groups]
    ranks = ranks * sizes[rows.groups] // np.diff(rows.starts)[rows.groups]
    labels = old.labels[order[(np.cumsum(sizes) - sizes)[rows.groups] + ranks]]
    state = state_from(
        rows,
        values=rows.filled(),
        labels=labels,
        atoms=old.atoms,
        root=old.roots[0],
        process=old.process[:REST],
    )
    state.roots[:], state.weights[:] = old.roots, old.weights[np.unique(labels)]
    dropped = np.delete(old.weights[: old.tallies[CLUSTERS]], np.unique(labels)).sum()
    state.process[REST] = max(old.process[REST] + dropped, SMALLEST_WEIGHT)
    state.tallies[FAILURES] = old.tallies[FAILURES]
    state.tune()
    return state
