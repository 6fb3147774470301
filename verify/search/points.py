"""Rational points of a region, placed by one real coordinate for each variable.

A coordinate near 0 gives an ordinary value, one near 6 is within 1e-80 of a bound or as large as
1e80, and an infinite one sits on the bound.
"""

import math
import random
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice

from flint import fmpq

from ..kernel.balls import Point, is_moderate, rational_near
from ..kernel.region import Layer, Region
from ..kernel.terms import Term, in_order

MAX_COORDINATE = 7.2
_SAMPLES = 18


@cache
def layers_of(region: Region, variables: frozenset[Term]) -> tuple[Layer, ...]:
    return (*region.layers, *(Layer(v, ()) for v in in_order(variables - region.free)))


def _rational(value: float, bits: int) -> fmpq:
    mantissa, exponent = math.frexp(value)
    return fmpq(round(math.ldexp(mantissa, bits))) * fmpq(2) ** (exponent - bits)


def ends_at(layer: Layer, point: Point) -> tuple[fmpq | None, fmpq | None]:
    """The variable's range, near enough, given the values of the earlier layers."""
    ends: dict[int, list[fmpq]] = {1: [], -1: []}
    for side, bound, strict in layer.bounds:
        if is_moderate(value := point.value(bound)):
            end = side * rational_near(value)
            if layer.variable.whole:
                end = fmpq(end.floor() + 1 if strict else end.ceil())
            ends[side].append(side * end)
    return max(ends[1], default=None), min(ends[-1], default=None)


def _placed(low: fmpq | None, high: fmpq | None, coordinate: float, bits: int) -> fmpq:
    end = low if coordinate < 0 else high
    if math.isinf(coordinate) and end is not None:
        return end
    stretch = math.sinh(max(-MAX_COORDINATE, min(coordinate, MAX_COORDINATE)))
    if low is not None and high is not None:
        offset = (high - low) * _rational(1 / (1 + math.exp(abs(stretch))), bits)
        return low + offset if coordinate < 0 else high - offset
    if low is not None:
        return low + _rational(math.exp(stretch), bits)
    if high is not None:
        return high - _rational(math.exp(-stretch), bits)
    return _rational(math.sinh(stretch), bits)


def point_at(layers: Sequence[Layer], coordinates: Sequence[float], bits: int = 53) -> Point:
    """A point that is usually in the region; `Region.contains` has the last word."""
    point = Point({})
    for layer, coordinate in zip(layers, coordinates, strict=True):
        value = _placed(*ends_at(layer, point), coordinate, bits)
        point.assign(
            layer.variable, fmpq((value + fmpq(1, 2)).floor()) if layer.variable.whole else value
        )
    return point


def random_coordinates(dimension: int, seed: int, spread: float) -> Iterator[list[float]]:
    """Mostly ordinary coordinates, with some out to `spread` and some on a bound."""
    rng = random.Random(seed)

    def coordinate() -> float:
        kind = rng.random()
        if kind < 0.12:
            return rng.choice([-math.inf, math.inf]) if spread > 4 else -math.inf
        return rng.uniform(-spread, spread) if kind < 0.45 else rng.gauss(0, 0.9)

    while True:
        yield [coordinate() for _ in range(dimension)]


@cache
def _proposals(dimension: int) -> list[list[float]]:
    return list(islice(random_coordinates(dimension, seed=1, spread=2.8), 120))


@cache
def samples(region: Region, variables: frozenset[Term] = frozenset()) -> list[Point]:
    """A few varied points of the region, which let a search skip what is plainly false."""
    layers = layers_of(region, variables)
    if not layers:
        return [] if region.facts else [Point({})]
    if len(layers) == 1:
        grid = [0.05, -0.9, 1.1, -1.8, 1.9, -0.4, 0.55, -3.1, 3, -1.35, 1.5, -2.4, 2.4, 0.3, 0.8]
        proposals = [[c] for c in (*grid, -0.15, -0.65, -math.inf)]
    else:
        proposals = _proposals(len(layers))
    found: dict[tuple, Point] = {}
    for tries, coordinates in enumerate(proposals):
        point = point_at(layers, coordinates, bits=9)
        if region.contains(point):
            found.setdefault(tuple(map(str, point.values.values())), point)
        if len(found) >= _SAMPLES + 2 * min(len(layers), 4) - tries // 6:
            break
    return list(found.values())


@cache
def sampled_signs(term: Term, region: Region) -> frozenset[int]:
    """The signs that the term certainly takes somewhere in the region."""
    seen = set()
    for point in samples(region, term.free - region.free):
        seen.add(point.sign(term))
        if seen >= {1, -1}:
            break
    return frozenset(sign for sign in seen if sign is not None)
