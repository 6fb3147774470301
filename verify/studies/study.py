"""A study: cases, the sizes at which each is simulated, and how many times."""

import hashlib
import json
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from .case import Case


class Replicate(NamedTuple):
    """The place of one simulation in a study. `number` counts from 0."""

    case: str
    size: int
    number: int

    def generator(self, seed: int) -> np.random.Generator:
        """Random numbers that depend on nothing else: not the order, the worker or other cases."""
        return np.random.default_rng(int(_digest([seed, *self]), 16))


@dataclass(frozen=True, kw_only=True)
class Study:
    """What `load_study` returns. `replicates` has a count for each of the `sizes`.

    >>> from stickbreak.verify import load_study
    >>> study = load_study("cluster-growth")
    >>> [case.name for case in study.cases]
    ['DP', 'HDP', 'boosted HDP']
    """

    name: str
    kind: str
    title: str
    cases: tuple[Case, ...]
    sizes: tuple[int, ...]
    replicates: tuple[int, ...]

    def plan(self) -> list[Replicate]:
        """Every replicate, ordered so that all sizes fill up at the same pace."""
        counts = dict(zip(self.sizes, self.replicates, strict=True))
        plan = [
            Replicate(case.name, size, number)
            for size, count in counts.items()
            for number in range(count)
            for case in self.cases
        ]
        return sorted(plan, key=lambda each: each.number / counts[each.size])

    def fingerprint(self, seed: int) -> str:
        """Of all that decides a replicate's values, so sizes and replicates can be added later."""
        cases = {case.name: case.model_dump(exclude_defaults=True) for case in self.cases}
        return _digest([self.kind, seed, cases])


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True).encode()).hexdigest()
