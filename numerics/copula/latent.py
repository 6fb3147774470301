"""The normal scores v of a row's gammas, as functions of what the row leaves unobserved.

A point has one coordinate s for each block, the normal score of its total, and then one
coordinate w for each zero. Under independence they are all standard normal, and

    v = V(log y + T(s))                              for a share y,
    v = Φ⁻¹(Φ(w) Φ(c)),  c = V(log δ + T(s))         for a zero below the limit δ.

The second is −V₁(log(exp T₁(−w) + exp T₁(−c))) with the splines of shape 1, which come last.
"""

import math
from typing import NamedTuple

import numpy as np

from ..compilation import compiler
from .splines import Splines, find_cell, inlined, lookup, read_cell

_MOST_STEPS = 60
_SMALLEST_PIVOT = 0.1
_compiled = compiler(fastmath={"contract", "reassoc"})


class Tables(NamedTuple):
    """V and ∂V/∂α for the bins, the totals and shape 1; T for the last two, up to `reach`."""

    scores: Splines
    sensitivities: Splines
    quantiles: Splines
    reach: float


class Cohort(NamedTuple):
    """Rows that have the same blocks and the same number of zeros.

    `bins` and `blocks` say which they have, and `starts` where each block begins among `bins`.
    `logs` holds log δ for a zero, and `slots` its coordinate in a point; 0 marks a share.
    """

    logs: np.ndarray
    slots: np.ndarray
    bins: np.ndarray
    blocks: np.ndarray
    starts: np.ndarray


@inlined
def _censor(tables: Tables, w: float, c: float) -> tuple[float, float, float, float, float, float]:
    """The score v of a zero, then v_w, v_c, v_ww, v_wc and v_cc."""
    quantiles, reach = tables.quantiles, tables.reach
    a, a1, a2 = lookup(quantiles, len(quantiles.centres) - 1, min(max(-w, -reach), reach))
    b, b1, b2 = lookup(quantiles, len(quantiles.centres) - 1, min(max(-c, -reach), reach))
    ratio = math.exp(-abs(a - b))
    share = (1 if a > b else ratio) / (1 + ratio)
    e, e1, e2 = lookup(
        tables.scores, len(tables.scores.centres) - 1, max(a, b) + math.log(1 + ratio)
    )
    in_w, in_c, mixed = share * a1, (1 - share) * b1, share * (1 - share)
    return (
        -e,
        e1 * in_w,
        e1 * in_c,
        -e2 * in_w * in_w - e1 * (share * a2 + mixed * a1 * a1),
        -e2 * in_w * in_c + e1 * mixed * a1 * b1,
        -e2 * in_c * in_c - e1 * ((1 - share) * b2 + mixed * b1 * b1),
    )


@inlined
def _row_scores(
    tables: Tables, cohort: Cohort, row: int, points: np.ndarray, slopes: bool, out: np.ndarray
) -> None:
    """Fill `out` with v, points by bins, and if `slopes` with ∂v/∂α and ∂v/∂A.

    The last two columns of `points` are scratch space.
    """
    scores, sensitivities, quantiles, reach = tables
    logs, slots, bins, blocks, starts = cohort
    count, totals, drifts = len(points), points.shape[1] - 2, points.shape[1] - 1
    for j in range(len(blocks)):
        block, own = blocks[j], len(scores.centres) - len(quantiles.centres) + blocks[j]
        for q in range(count):
            points[q, totals], slope, _ = lookup(
                quantiles, block, min(max(points[q, j], -reach), reach)
            )
            if slopes:
                points[q, drifts] = -slope * lookup(sensitivities, own, points[q, totals])[0]
        for k in range(starts[j], starts[j + 1]):
            which, log, slot = bins[k], logs[row, k], slots[row, k]
            if slopes:
                for q in range(count):
                    place = find_cell(scores, which, log + points[q, totals])
                    out[0, q, k], slope, _ = read_cell(scores, place)
                    out[1, q, k] = read_cell(sensitivities, place)[0]
                    out[2, q, k] = slope * points[q, drifts]
            else:
                for q in range(count):
                    out[0, q, k] = lookup(scores, which, log + points[q, totals])[0]
            for q in range(count if slot else 0):
                out[0, q, k], _, chain, _, _, _ = _censor(tables, points[q, slot], out[0, q, k])
                if slopes:
                    out[1, q, k] *= chain
                    out[2, q, k] *= chain


@inlined
def _point_slopes(
    tables: Tables, cohort: Cohort, row: int, point: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with v, v_s and v_ss for each bin and, for a zero, with v_w, v_ww and v_ws."""
    for j in range(len(cohort.blocks)):
        s = min(max(point[j], -tables.reach), tables.reach)
        total, t1, t2 = lookup(tables.quantiles, cohort.blocks[j], s)
        for k in range(cohort.starts[j], cohort.starts[j + 1]):
            v, v1, v2 = lookup(tables.scores, cohort.bins[k], cohort.logs[row, k] + total)
            v_s, v_ss = v1 * t1, v2 * t1 * t1 + v1 * t2
            if cohort.slots[row, k]:
                v, v_w, v_c, v_ww, v_wc, v_cc = _censor(
                    tables, float(point[cohort.slots[row, k]]), v
                )
                out[3, k], out[4, k], out[5, k] = v_w, v_ww, v_wc * v_s
                v_s, v_ss = v_c * v_s, v_cc * v_s * v_s + v_c * v_ss
            out[0, k], out[1, k], out[2, k] = v, v_s, v_ss


@_compiled
def node_scores(
    tables: Tables,
    cohort: Cohort,
    rows: np.ndarray,
    frames: np.ndarray,
    nodes: np.ndarray,
    slopes: bool,
) -> tuple[np.ndarray, np.ndarray]:
    """`_row_scores` at the points mode + L⁻ᵀ node, and the squared length of those points.

    `nodes` holds one matrix of nodes for all the rows, or one for each.
    """
    count, size = nodes.shape[1], nodes.shape[2]
    out = np.empty((len(rows), 3 if slopes else 1, count, len(cohort.bins)))
    lengths, points = np.empty((len(rows), count)), np.empty((count, size + 2))
    for i in range(len(rows)):
        row, own = rows[i], i if len(nodes) > 1 else 0
        for q in range(count):
            length = 0.0
            for a in range(size):
                point = frames[row, size, a]
                for b in range(a, size):
                    point += frames[row, b, a] * nodes[own, q, b]
                points[q, a] = point
                length += point * point
            lengths[i, q] = length
        _row_scores(tables, cohort, row, points, slopes, out[i])
    return out, lengths


@_compiled
def locate(
    tables: Tables, cohort: Cohort, coupling: np.ndarray, size: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Maximise h = −(point² + v′ `coupling` v)/2 for each row, by Newton's method from 0.

    With −h″ = LL′, returns each row's frame (L⁻¹ with the mode beneath it), −log |L| and the
    maximum.
    """
    count, width = cohort.logs.shape
    slots, starts = cohort.slots, cohort.starts
    frames, volumes, peaks = np.zeros((count, size + 1, size)), np.empty(count), np.empty(count)
    out, pull, point = np.empty((6, width)), np.empty(width), np.empty(size)
    step, slope, root = np.empty(size), np.empty(size), np.empty((size, size))
    moved = np.empty((size, width))  # The coupling times ∂v/∂point.
    for row in range(count):
        for a in range(size):
            point[a] = step[a] = 0.0
        best, gain, volume = -np.inf, 0.0, 1.0
        for _ in range(_MOST_STEPS):
            _point_slopes(tables, cohort, row, point, out)
            height = 0.0
            for k in range(width):
                total = 0.0
                for m in range(width):
                    total += coupling[k, m] * out[0, m]
                pull[k] = total
                height -= total * out[0, k] / 2
            for a in range(size):
                height -= point[a] ** 2 / 2
            if not height >= best:
                for a in range(size):
                    step[a] /= 2
                    point[a] -= step[a]
                gain /= 2
                if gain < 1e-6:
                    break
                continue
            best = height
            for a in range(size):
                slope[a] = -point[a]
                for b in range(size):
                    root[a, b] = 1.0 if a == b else 0.0
                for m in range(width):
                    moved[a, m] = 0.0
            for j in range(len(starts) - 1):
                for k in range(starts[j], starts[j + 1]):
                    if slots[row, k]:
                        root[slots[row, k], j] += pull[k] * out[5, k]
                    for layer in range(1, 5 if slots[row, k] else 3, 2):
                        a, first = j if layer == 1 else slots[row, k], out[layer, k]
                        slope[a] -= pull[k] * first
                        root[a, a] += pull[k] * out[layer + 1, k]
                        for m in range(width):
                            moved[a, m] += first * coupling[k, m]
            for j in range(len(starts) - 1):
                for k in range(starts[j], starts[j + 1]):
                    for layer in range(1, 5 if slots[row, k] else 3, 2):
                        a = j if layer == 1 else slots[row, k]
                        for b in range(a + 1):
                            root[a, b] += out[layer, k] * moved[b, k]
            gain, volume = 0.0, 1.0
            for a in range(size):  # A row of L, and then of its inverse.
                for b in range(a + 1):
                    total = root[a, b]
                    for c in range(b):
                        total -= root[a, c] * root[b, c]
                    if b < a:
                        root[a, b] = total * frames[row, b, b]
                    else:
                        frames[row, a, a] = 1 / math.sqrt(max(total, _SMALLEST_PIVOT))
                volume *= frames[row, a, a]
                whitened = frames[row, a, a] * slope[a]
                for b in range(a):
                    total = 0.0
                    for c in range(b, a):
                        total -= root[a, c] * frames[row, c, b]
                    frames[row, a, b] = total * frames[row, a, a]
                    whitened += frames[row, a, b] * slope[b]
                gain += whitened * whitened / 2
                step[a] = 0.0
                for b in range(a + 1):
                    step[b] += frames[row, a, b] * whitened
            for a in range(size):
                point[a] += step[a]
            if gain < 1e-3:
                best += gain
                break
        for a in range(size):
            frames[row, size, a] = point[a]
        volumes[row], peaks[row] = math.log(volume), best
    return frames, volumes, peaks
