"""Minimising a function of a region's points by sampling and Nelder-Mead. It only proposes."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import islice

from ..budget import Deadline
from ..kernel.balls import Point
from ..kernel.region import Region
from ..kernel.terms import Term
from .points import MAX_COORDINATE, layers_of, point_at, random_coordinates

_NEAR = 0.25


class Descent:
    """`score` is infinite where it has no value, and may raise to end the search."""

    def __init__(
        self, region: Region, variables: Iterable[Term], score: Callable[[Point], float], seed: int
    ) -> None:
        self.region, self.score = region, score
        self.layers = layers_of(region, frozenset(variables))
        self._streams = [
            random_coordinates(len(self.layers), seed + k, s) for k, s in enumerate((2.5, 6))
        ]
        self._seen: list[tuple[float, list[float]]] = []
        self._visited: list[Sequence[float]] = []

    def value(self, coordinates: Sequence[float], bits: int = 53) -> float:
        point = point_at(self.layers, coordinates, bits)
        return self.score(point) if self.region.contains(point) else math.inf

    def scatter(self, count: int, deadline: Deadline) -> None:
        if len(self.layers) == 1 and not self._seen and count:
            steps = [(k + 0.5) / count * 2 - 1 for k in range(count)]
            proposals = [[MAX_COORDINATE * s * (0.3 + 0.7 * s * s)] for s in sorted(steps, key=abs)]
        else:
            proposals = [c for stream in self._streams for c in islice(stream, count // 2)]
            # In many dimensions, random points never have all their entries alike.
            proposals[:0] = [[c] * len(self.layers) for c in (0, 2, -2, 3, -3) if count]
        for coordinates in proposals:
            deadline.check()
            self._seen.append((self.value(coordinates, bits=20), coordinates))

    def _starts(self) -> Iterator[list[float]]:
        """Good points that are better than their neighbours, ordinary ones alternating with all."""
        usable = sorted((v, c) for v, c in self._seen if v < math.inf)
        finite = [[max(-5, min(x, 5)) if math.isinf(x) else x for x in c] for _, c in usable]
        radius = _NEAR * len(self.layers)
        ordinary = [c for c in finite if max(map(abs, c)) < 2.2]
        for pair in zip([*ordinary, *finite], finite, strict=False):
            for start in pair:
                better = finite[: finite.index(start)] if len(self.layers) == 1 else []
                if all(math.dist(start, other) > radius for other in (*self._visited, *better)):
                    self._visited.append(start)
                    yield start

    def minima(self, starts: int, deadline: Deadline) -> Iterator[Point]:
        from scipy.optimize import minimize

        def objective(coordinates: Sequence[float]) -> float:
            deadline.check()
            return min(self.value(coordinates), 1e300)

        size = len(self.layers)
        for start in islice(self._starts(), starts if size else 0):
            simplex = [
                start,
                *([x + 0.12 * (i == j) for i, x in enumerate(start)] for j in range(size)),
            ]
            options = {"initial_simplex": simplex, "xatol": 1e-13, "fatol": math.inf}
            best = minimize(
                objective, start, method="Nelder-Mead", options=options | {"maxfev": 110 * size}
            )
            yield point_at(self.layers, best.x)
