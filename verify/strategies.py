"""Hypothesis strategies for the domains of this field."""

import math
from fractions import Fraction
from itertools import islice

from hypothesis import assume
from hypothesis import strategies as st

from ..theory.claim import Claim
from .budget import Deadline
from .families.cases import Cases
from .problem import Problem
from .proof.search import Prover
from .search.points import layers_of, point_at
from .witness import is_in_domain

_CASES = 30


def claim_points(claim: Claim) -> st.SearchStrategy[dict[str, Fraction]]:
    """Exact points of a claim's domain: ordinary, extreme, and on its boundary.

    >>> from hypothesis import find
    >>> find(claim_points(Claim("x < y", where=["0 <= x <= y <= 1"])), lambda p: p["x"] == 0)["x"]
    Fraction(0, 1)
    """
    problems = list(islice(Cases(claim, Prover(Deadline(60))), _CASES))
    coordinate = st.one_of(
        st.floats(-2, 2), st.floats(-4.5, 4.5), st.sampled_from([-math.inf, math.inf])
    )

    @st.composite
    def points(draw: st.DrawFn) -> dict[str, Fraction]:
        problem = draw(st.sampled_from(problems))
        layers = layers_of(problem.region, frozenset(problem.variables))
        for _ in range(20):
            point = point_at(layers, [draw(coordinate) for _ in layers], bits=20)
            if problem.region.contains(point) and is_in_domain(
                Problem(claim, problem.named(point))
            ):
                return problem.named(point)
        assume(False)
        raise AssertionError("unreachable")

    return points()


@st.composite
def simplex_points(draw: st.DrawFn, size: int, *, boundary: bool = True) -> list[Fraction]:
    """Exact probability vectors; with `boundary`, also points of faces and corners."""
    least = 0 if boundary else 1
    weight = st.one_of(st.integers(least, 3), st.integers(least, 10**3), st.integers(least, 10**12))
    weights = draw(st.lists(weight, min_size=size, max_size=size))
    if boundary and draw(st.booleans()):
        kept = draw(st.sets(st.integers(0, size - 1), min_size=1))
        weights = [w * (i in kept) for i, w in enumerate(weights)]
    if not any(weights):
        weights[draw(st.integers(0, size - 1))] = 1
    return [Fraction(w, sum(weights)) for w in weights]


@st.composite
def pitman_yor_parameters(draw: st.DrawFn, *, positive: bool = False) -> tuple[Fraction, Fraction]:
    """(discount, strength) with 0 <= discount < 1 and strength > -discount, or both positive."""
    tiny = Fraction(1, 1000)
    discount = draw(st.fractions(tiny if positive else 0, 1 - tiny, max_denominator=1000))
    excess = draw(st.one_of(*(st.fractions(tiny, top, max_denominator=1000) for top in (1, 1000))))
    return discount, excess if positive else excess - discount


@st.composite
def partitions(draw: st.DrawFn, max_total: int = 12, *, min_total: int = 1) -> list[int]:
    """Block sizes of a partition, largest first, such as the exponents of a mixed moment."""
    left, sizes = draw(st.integers(min_total, max_total)), []
    while left:
        sizes.append(draw(st.integers(1, left)))
        left -= sizes[-1]
    return sorted(sizes, reverse=True)
