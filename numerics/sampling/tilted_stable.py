"""Exponentially tilted stable variates, in logarithms, at a cost bounded over all parameters.

The law has Laplace transform exp(-c ((1 + s)^a - 1)), for an index a in (0, 1) and a mass c.
Kanter's representation of the stable law, rescaled, gives X = a c B(u) t^(-b) with
b = (1 - a) / a, where the angle u in (0, pi) and t > 0 have a density proportional to

    B(u) exp(-c B(u) (1 + h(t))),       h(t) = (1 - a) (t - 1) + a (t^(-b) - 1) >= 0,

    B(u) = sinc(a u)^a sinc((1 - a) u)^(1 - a) / sinc(u) >= exp(a (1 - a) u^2 / 2).

For c >= 1 that is at most a constant times exp(-(c - 1) a (1 - a) u^2 / 2) exp(-c h(t)), so u
and t can be proposed independently and accepted together. For smaller c the untilted law is
the proposal.
"""

import math

import numpy as np

from ..compilation import compiled


@compiled
def draw_log_tilted_stable(rng: np.random.Generator, index: float, log_mass: float) -> float:
    """The logarithm of X / index, where X has the law above; -inf at mass 0."""
    if log_mass == -math.inf:
        return -math.inf
    if log_mass > 0.0:
        return log_mass + _draw_from_envelope(rng, index, math.exp(log_mass))
    power = (1.0 - index) / index
    while True:
        log_scale = log_mass + _log_zolotarev(index, math.pi * rng.random())
        log_t = math.log(rng.standard_exponential() / (1.0 - index)) - log_scale
        value = log_scale - power * log_t
        if index * math.exp(value) <= rng.standard_exponential():
            return value


@compiled
def _log_zolotarev(index: float, angle: float) -> float:
    """log B(angle), with an error that shrinks in step with index (1 - index)."""
    small = min(index, 1.0 - index)
    if angle < 0.02:
        product, square = small * (1.0 - small), angle * angle
        term = (1.0 - product) * square
        return product * square * (1.0 / 2.0 + term / 36.0 + term * term / 405.0)
    if index == 0.5:
        return -math.log(math.cos(angle / 2.0))
    whole, part = math.tan(angle / 2.0), math.tan(small * angle / 2.0)
    sine, part_sine = 2.0 * whole / (1.0 + whole * whole), 2.0 * part / (1.0 + part * part)
    # sinc((1 - small) angle) / sinc(angle) - 1, by the addition formula.
    shortfall = part_sine * (part + (1.0 / whole - whole) / 2.0)
    excess = (small - shortfall) / (1.0 - small)
    return math.log1p(excess) + small * math.log(part_sine / (small * sine * (1.0 + excess)))


@compiled
def _draw_from_envelope(rng: np.random.Generator, index: float, mass: float) -> float:
    """log(B(u) t^(-b)) for a mass of at least 1."""
    rest = 1.0 - index
    power = rest / index
    precision = (mass - 1.0) * index * rest

    # In step = t - 1, the convex c h lies above a parabola on the left, and on the right
    # above both 0 and its tangent at `touch`.
    deviation = 1.0 / math.sqrt(mass * power)
    touch = math.sqrt(2.0) * deviation
    drop = math.expm1(-power * math.log1p(touch))
    slope = mass * rest * (touch - drop) / (1.0 + touch)
    flat = touch - mass * (rest * touch + index * drop) / slope
    left = deviation * math.sqrt(math.pi / 2.0)

    while True:
        if precision > 0.16:
            normal = rng.standard_normal()
            angle, allowance = abs(normal) / math.sqrt(precision), normal * normal / 2.0
        else:
            angle, allowance = math.pi * rng.random(), 0.0
        step = rng.random() * (left + flat + 1.0 / slope) - left
        if step < 0.0:
            normal = rng.standard_normal()
            step = -abs(normal) * deviation
            allowance += normal * normal / 2.0
        elif step > flat:
            tail = rng.standard_exponential()
            step = flat + tail / slope
            allowance += tail
        if angle >= math.pi or step <= -1.0:
            continue
        allowance += rng.standard_exponential()
        log_factor = -power * math.log1p(step)
        penalty = mass * (rest * step + index * math.expm1(log_factor))
        if penalty > allowance:
            continue
        log_b = _log_zolotarev(index, angle)
        if penalty + (mass + penalty) * math.expm1(log_b) - log_b <= allowance:
            return log_b + log_factor
