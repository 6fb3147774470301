"""Small dense algebra and variates for the compiled moves, where a call to LAPACK costs more."""

import math

import numpy as np

from ..compilation import compiled, compiler
from ..sampling.dirichlet import draw_log_gamma
from .state import SMALLEST_WEIGHT

# For loops that hold no NaN, and whose sums and minima may be taken in any order.
vectorised = compiler(fastmath={"reassoc", "contract", "nnan", "nsz"})


@compiled
def decay(t: float) -> float:
    """exp(-t) for t >= 0, to 12 digits up to t = 80, in a form that compiles to SIMD."""
    s = t * (1 / 4096)
    power = 1 + s * (1 + s * (1 / 2 + s * (1 / 6 + s * (1 / 24 + s * (1 / 120 + s * (1 / 720))))))
    for _ in range(12):
        power *= power
    return 1 / power


@compiled
def draw_key(rng: np.random.Generator) -> np.uint64:
    return np.uint64(rng.random() * 2.0**53)


@compiled
def uniform(key: np.uint64, position: int) -> float:
    """A uniform variate of the SplitMix64 stream with that key. Unlike `rng`, it is inlined."""
    bits = key + np.uint64(position) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@compiled
def draw_gamma(rng: np.random.Generator, shape: float) -> float:
    return max(math.exp(draw_log_gamma(rng, shape)), SMALLEST_WEIGHT)


@compiled
def invert_root(matrix: np.ndarray, root: np.ndarray) -> float:
    """Set `root` to the inverse Cholesky factor of `matrix`, and return its log-determinant.

    Only lower triangles are read and written. The result is NaN unless `matrix` is positive.
    """
    size, log_determinant = len(matrix), 0.0
    for i in range(size):
        pivot = matrix[i, i]
        for j in range(i - 1, -1, -1):
            entry = 0.0
            for k in range(j + 1):
                entry += root[j, k] * matrix[i, k]
            root[i, j] = entry
            pivot -= entry * entry
        if not pivot > 0:
            return math.nan
        log_determinant += math.log(pivot)
        root[i, i] = 1 / math.sqrt(pivot)
        for j in range(i):
            entry = 0.0
            for k in range(j, i):
                entry += root[i, k] * root[k, j]
            root[i, j] = -entry * root[i, i]
    return log_determinant


@compiled
def square_root_into(root: np.ndarray, factor: float, product: np.ndarray) -> None:
    """Set `product` to `factor` W'W, for the lower triangular W in `root`."""
    for i in range(len(root)):
        for j in range(i + 1):
            entry = 0.0
            for k in range(i, len(root)):
                entry += root[k, i] * root[k, j]
            product[i, j] = product[j, i] = factor * entry


@compiled
def visit_atom(
    rng: np.random.Generator,
    counts: np.ndarray,
    sums: np.ndarray,
    precisions: np.ndarray,
    origin: np.ndarray,
    offset: np.ndarray,
    memory: float,
) -> float:
    """The log of an atom's prior density over its conditional density, at `origin + offset`.

    Group j has `counts[j]` rows on the atom, whose differences from `origin` add to `sums[j]`.
    First `offset` takes a step that keeps its conditional law and has correlation `memory`:
    0 draws it afresh, 1 leaves it, and a negative value overrelaxes (Adler, 1981).
    """
    size = len(origin)
    precision, root = np.zeros((size, size)), np.zeros((size, size))
    shift, white, old = np.zeros(size), np.zeros(size), np.zeros(size)
    for i in range(size):
        precision[i, i], shift[i] = 1.0, -origin[i]
    for group in range(len(counts)):
        if counts[group]:
            for i in range(size):
                for j in range(size):
                    precision[i, j] += counts[group] * precisions[group, i, j]
                    shift[i] += precisions[group, i, j] * sums[group, j]
    log_ratio = -0.5 * invert_root(precision, root)
    for i in range(size):
        for j in range(i + 1):
            white[i] += root[i, j] * shift[j]
    for i in range(size - 1, -1, -1):
        before = after = 0.0
        for j in range(i + 1, size):
            before += root[j, i] * old[j]
            after += root[j, i] * white[j]
        old[i] = (offset[i] - before) / root[i, i]
        noise = memory * (old[i] - white[i])
        if memory < 1:
            noise += math.sqrt(1 - memory**2) * rng.standard_normal()
            offset[i] = after + root[i, i] * (white[i] + noise)
        white[i] += noise
        log_ratio += 0.5 * (noise**2 - (origin[i] + offset[i]) ** 2)
    return log_ratio
