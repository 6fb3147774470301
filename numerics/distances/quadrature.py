"""Integrals on the line, by adaptive Clenshaw-Curtis rules on a mesh that misses no component."""

import math

import numpy as np
from numpy.polynomial import chebyshev

from ..compilation import compiled
from ..sampling.dirichlet import Floats
from .integrands import TOTAL_VARIATION, integrand
from .mixture import Components, GaussianMixtureDensity, log_densities

_POINTS, _TAIL = 33, 4
_REACH, _WIDTH = 12.0, 6.0  # In standard deviations: of the mesh, and of a panel at most.
_MOST_SPLITS = 2000
_NARROWEST = 1e-15

_NODES = chebyshev.chebpts2(_POINTS)
_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, _POINTS - 1))
_WEIGHTS = np.array(chebyshev.chebval(1, chebyshev.chebint(_COEFFICIENTS, lbnd=-1)))
_SLOPES = chebyshev.chebvander(_NODES, _POINTS - 2) @ chebyshev.chebder(_COEFFICIENTS)
_ANCHOR, _LOW, _HIGH, _VALUE, _ERROR, _NOISE, _CUT = range(7)


def integrate_line(
    kind: int, centre: float, p: GaussianMixtureDensity, q: GaussianMixtureDensity, tolerance: float
) -> tuple[float, float]:
    """The integral, and an estimate of its error that includes rounding."""
    edges = np.unique(np.concatenate([_lattices(p.components), _lattices(q.components)]))
    return _integrate(kind, centre, p.components, q.components, edges, tolerance)


@compiled
def _lattices(mixture: Components) -> Floats:
    """Multiples of a power of 2 around each mean, so that like components share their points."""
    points, count = np.empty(12 * len(mixture.log_peaks)), 0
    for k in range(len(mixture.log_peaks)):
        mean, deviation = mixture.means[k, 0], 1 / mixture.whiteners[k, 0, 0]
        if deviation < _NARROWEST * abs(mean):
            raise ValueError("a component is narrower than 1e-15 of its mean; shift both mixtures")
        step = 2.0 ** np.floor(math.log2(_WIDTH * deviation))
        first = math.floor(mean / step - _REACH * deviation / step)
        for multiple in range(first, math.ceil(mean / step + _REACH * deviation / step) + 1):
            points[count] = multiple * step
            count += 1
    return points[:count]


@compiled
def _integrate(
    kind: int, centre: float, p: Components, q: Components, edges: Floats, tolerance: float
) -> tuple[float, float]:
    """Split the worst panel until the error meets the tolerance, or is only rounding."""
    count = len(edges) - 1
    panels = np.empty((count + _MOST_SPLITS, 7))
    for i in range(count):
        panels[i, _ANCHOR], panels[i, _LOW], panels[i, _HIGH] = edges[i], 0, edges[i + 1] - edges[i]
        _measure(kind, centre, p, q, panels[i])
    while True:
        value, error, noise, worst = 0.0, 0.0, 0.0, 0
        for i in range(count):
            value += panels[i, _VALUE]
            error += panels[i, _ERROR]
            noise += panels[i, _NOISE]
            worst = i if panels[i, _ERROR] > panels[worst, _ERROR] else worst
        if error + noise <= tolerance * value or error <= noise or count == len(panels):
            return value, error + noise
        left, right = panels[worst], panels[count]
        right[_ANCHOR], right[_LOW], right[_HIGH] = left[_ANCHOR], left[_CUT], left[_HIGH]
        left[_HIGH] = left[_CUT]
        _measure(kind, centre, p, q, left)
        _measure(kind, centre, p, q, right)
        count += 1


@compiled
def _measure(kind: int, centre: float, p: Components, q: Components, panel: Floats) -> None:
    """Fill in a panel's integral, its errors, and where to split it."""
    half = (panel[_HIGH] - panel[_LOW]) / 2
    anchors, offsets = np.empty((_POINTS, 1)), np.empty((_POINTS, 1))
    for i in range(_POINTS):
        anchors[i, 0], offsets[i, 0] = panel[_ANCHOR], panel[_LOW] + half * (1 + _NODES[i])
    ones = np.ones(max(len(p.log_peaks), len(q.log_peaks)))
    log_p, log_q = (
        log_densities(p, anchors, offsets, ones),
        log_densities(q, anchors, offsets, ones),
    )
    rows = integrand(kind, centre, log_p[0], log_q[0], np.zeros(_POINTS))
    value = error = noise = 0.0
    for i in range(_POINTS):
        value += _WEIGHTS[i] * rows[0, i]
        noise += _WEIGHTS[i] * rows[1, i]
    # The last Chebyshev coefficients measure what the polynomial misses.
    for degree in range(_POINTS - _TAIL, _POINTS):
        coefficient = 0.0
        for i in range(_POINTS):
            coefficient += _COEFFICIENTS[degree, i] * rows[0, i]
        error += abs(coefficient)
    cut = 0.0
    if kind == TOTAL_VARIATION:
        kinks, cut = _crossings(rows[0])
        cut = cut if kinks > error else 0.0
        error += kinks
    panel[_VALUE], panel[_ERROR], panel[_NOISE] = half * abs(value), half * error, half * noise
    panel[_CUT] = panel[_LOW] + half * (1 + cut)


@compiled
def _crossings(values: Floats) -> tuple[float, float]:
    """What is lost if p - q is taken to keep its sign, and the place of the worst crossing.

    It may cross 0 from one node to the next, or cross and return between them.
    """
    slopes, above, below = np.zeros(_POINTS), 0.0, 0.0
    for i in range(_POINTS):
        if 0 < i < _POINTS - 1:
            above += _WEIGHTS[i] * max(values[i], 0.0)
            below -= _WEIGHTS[i] * min(values[i], 0.0)
        for j in range(_POINTS):
            slopes[i] += _SLOPES[i, j] * values[j]
    total, worst, place = 4 * min(above, below), 0.0, 0.0
    for i in range(_POINTS - 1):
        left, right, gap = abs(values[i]), abs(values[i + 1]), _NODES[i + 1] - _NODES[i]
        steepest, error, share = max(abs(slopes[i]), abs(slopes[i + 1])), 0.0, 0.5
        if (values[i] > 0) != (values[i + 1] > 0) and left + right > 0:
            share = left / (left + right)
            # A root just inside an end costs only the sliver that it cuts off.
            sliver = left if i == 0 else right if i == _POINTS - 2 else left + right
            error = 2 * gap * sliver * (sliver / (left + right))
        elif (slopes[i] > 0) != (slopes[i + 1] > 0) and min(left, right) < gap * steepest:
            error = gap * gap * steepest
        total += error
        if error > worst:
            worst, place = error, _NODES[i] + share * gap
    return total, place
