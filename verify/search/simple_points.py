"""Points with small numerators and denominators: the ones a reader can check by hand."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from itertools import count

from flint import fmpq

from ..budget import Deadline
from ..kernel.balls import Point
from ..kernel.region import Layer
from ..problem import as_fraction
from .points import ends_at

_SIMPLE = "1 0 2 1/2 3 -1 1/10 10 1/3 2/3 4 5 3/2 1/4 3/4 -2 -1/2 9/10 6 7 8 9 1/5 1/100 100 20 -10"
_POOL = [fmpq(*map(int, text.split("/"))) for text in _SIMPLE.split()]


def _choices(layer: Layer, earlier: Point) -> list[fmpq]:
    low, high = ends_at(layer, earlier)

    def fits(value: fmpq) -> bool:
        return (low is None or value >= low) and (high is None or value <= high)

    values = list(filter(fits, _POOL))
    extra = [end for end in (low, high) if end is not None]
    if len(extra) == 2:
        extra += [extra[0] + (extra[1] - extra[0]) * fmpq(k, 4) for k in (2, 1, 3)]
    elif extra:
        extra += [extra[0] + step * (1 if high is None else -1) for step in (1, 2, 10)]
    # An irrational bound arrives as a long fraction, for which a short one in range stands in.
    extra = [v if v.height_bits() < 64 else next(filter(fits, roundings(v)), v) for v in extra]
    lead = 3 if len(values) > 4 else 0
    values = [*values[:lead], *extra[:1], *values[lead:6], *extra[1:], *values[6:]]
    excluded = [earlier.value(bound.value) for bound in layer.bounds if bound.strict]
    kept = (v for v in values if (v.q == 1 or not layer.variable.whole) and v not in excluded)
    return list(dict.fromkeys(kept))


def simple_points(layers: Sequence[Layer]) -> Iterator[Point]:
    """Simplest first; they respect the layers' bounds but may break other conditions."""
    order = count()
    queue = [(0, 0, next(order), Point({}))]
    while queue:
        rank, _, _, point = heapq.heappop(queue)
        done = len(point.values)
        if done == len(layers):
            yield point
            continue
        for extra, value in enumerate(_choices(layers[done], point)):
            longer = Point({**point.values, layers[done].variable: value})
            heapq.heappush(queue, (rank + extra, -done, next(order), longer))


def roundings(value: fmpq) -> list[fmpq]:
    """Short decimals and continued-fraction convergents of a value, simplest first."""
    exact = as_fraction(value)
    found = {exact.limit_denominator(10**k) for k in range(16)} | {exact.limit_denominator(30)}
    size = len(str(abs(value.p))) - len(str(value.q))
    for digits in range(20):
        unit = Fraction(10) ** (size - digits)
        found |= {(exact // unit) * unit, (exact // unit + 1) * unit}
    return sorted((fmpq(f.numerator, f.denominator) for f in found), key=_complexity)


def _complexity(value: fmpq) -> tuple[float, int]:
    digits = (str(abs(part)) for part in (value.p, value.q))
    return sum(len(text.rstrip("0")) + len(text) / 10 for text in digits), int(
        abs(value.p) + value.q
    )


def simplest(
    layers: Sequence[Layer], point: Point, works: Callable[[Point], bool], deadline: Deadline
) -> Point:
    """Shrink a point that works, one variable at a time."""
    for _ in range(2):
        for position, layer in enumerate(layers):
            current = point.values[layer.variable]
            options = [*_choices(layer, point)[:8], *roundings(current)]
            for value in sorted(dict.fromkeys(options), key=_complexity):
                if deadline.left < 0:
                    return point
                if _complexity(value) >= _complexity(current):
                    break
                if value.q == 1 or not layer.variable.whole:
                    trial = with_value(layers, point, position, value)
                    if works(trial):
                        point = trial
                        break
    return point


def with_value(layers: Sequence[Layer], point: Point, position: int, value: fmpq) -> Point:
    """Change one variable; later ones that sat on a bound follow it."""
    values = {**point.values, layers[position].variable: value}
    for layer in layers[position + 1 :]:
        for old, new in zip(ends_at(layer, point), ends_at(layer, Point(values)), strict=True):
            if old is not None and new is not None and old == point.values[layer.variable]:
                values[layer.variable] = new
    return Point(values)
