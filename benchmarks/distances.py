"""Time the distances beside their peers, and count their misses: python benchmarks/distances.py"""

import math
import time

import numpy as np
from scipy.integrate import quad
from scipy.stats import ortho_group
from stickbreak.numerics import (
    GaussianMixtureDensity,
    hellinger,
    kl_divergence,
    kl_variation,
    total_variation,
)
from threadpoolctl import threadpool_limits

DISTANCES = hellinger, total_variation, kl_divergence, kl_variation
# Each is a function of the two densities at a point.
INTEGRANDS = {
    hellinger: lambda p, q: (math.sqrt(p) - math.sqrt(q)) ** 2,
    total_variation: lambda p, q: abs(p - q) / 2,
    kl_divergence: lambda p, q: p * math.log(p / q) if p and q else 0.0,
}


def timed(function, repeats=3):
    """The least CPU time of a few calls, and the value."""
    best = math.inf
    for _ in range(repeats):
        start = time.process_time()
        value = function()
        best = min(best, time.process_time() - start)
    return best, value


def random_pair(count, dimension, rng, step=0.3, spread=0.3, shift=0.0):
    """A mixture, and one that differs from it by about `step` in every parameter."""
    weights, means = rng.dirichlet(np.full(count, 3.0)), rng.normal(0, 2, (count, dimension))
    roots = np.eye(dimension) + 0.2 * np.tril(rng.normal(size=(count, dimension, dimension)), -1)
    roots *= np.exp(rng.normal(0, spread, (count, 1, 1)))
    pair = []
    for size, offset in ((0.0, 0.0), (step, shift)):
        shares = weights * np.exp(rng.normal(0, size, count))
        scaled = roots * np.exp(rng.normal(0, size / dimension, (count, dimension, 1)))
        pair.append(
            GaussianMixtureDensity(
                weights=shares / shares.sum(),
                means=means + offset + rng.normal(0, size / dimension**0.5, means.shape),
                covariances=scaled @ scaled.swapaxes(1, 2),
            )
        )
    return pair


def scalar_density(mixture):
    """Plain Python for a few components and NumPy for many, whichever `quad` runs faster."""
    means, rates = mixture.means[:, 0], -0.5 / mixture.covariances[:, 0, 0]
    peaks = mixture.weights * np.sqrt(-rates / np.pi)
    if len(means) > 20:
        return lambda x: peaks @ np.exp(rates * (x - means) ** 2)
    parts = list(zip(peaks.tolist(), rates.tolist(), means.tolist(), strict=True))
    return lambda x: sum([peak * math.exp(rate * (x - mean) ** 2) for peak, rate, mean in parts])


def by_quad(distance, p, q):
    """To 1e-10, on the range that holds the mass."""
    f, g, integrand = scalar_density(p), scalar_density(q), INTEGRANDS[distance]
    means = np.concatenate([p.means, q.means]).ravel()
    reach = 9 * np.concatenate([p.covariances, q.covariances]).ravel() ** 0.5
    ends, root = ((means - reach).min(), (means + reach).max()), 1 + (distance is hellinger)
    value = quad(lambda x: integrand(f(x), g(x)), *ends, epsabs=0, epsrel=root * 1e-10, limit=500)
    return value[0] ** (1 / root)


def beside_quad(distance, count):
    """Mean seconds for us and for `quad` on ten pairs, and their largest relative difference."""
    rng, rows = np.random.default_rng(count), []
    for p, q in (random_pair(count, 1, rng) for _ in range(10)):
        ours, found = timed(lambda p=p, q=q: distance(p, q))
        theirs, value = timed(lambda p=p, q=q: by_quad(distance, p, q))
        rows.append((ours, theirs, abs(value / found.value - 1)))
    return *np.mean(rows, axis=0)[:2], np.max(rows, axis=0)[2]


def numpy_density(mixture, X):
    total = np.zeros(len(X))
    for weight, mean, root in zip(mixture.weights, mixture.means, mixture.roots, strict=True):
        whitened = (X - mean) @ np.linalg.inv(root).T
        squares = np.einsum("ij,ij->i", whitened, whitened)
        total += weight / np.prod(np.diag(root)) * np.exp(-squares / 2)
    return total


def monte_carlo_terms(distance, p, q, size, rng):
    """Terms whose mean is the integral, from independent draws of (p + q) / 2."""
    X = np.vstack([p.sample(size // 2, rng), q.sample(size // 2, rng)])
    f, g = numpy_density(p, X), numpy_density(q, X)
    if distance is hellinger:
        return 2 * (np.sqrt(f) - np.sqrt(g)) ** 2 / (f + g)
    if distance is total_variation:
        return np.abs(f - g) / (f + g)
    return 2 * (f * np.log(f / g) - f + g) / (f + g)


def beside_monte_carlo(distance, dimension, count=5):
    """Our seconds, and those that plain Monte Carlo needs for a 99% interval as narrow.

    The peer's time is scaled up from the time and the variance of 20,000 draws.
    """
    rng, size = np.random.default_rng(dimension), 20_000
    p, q = random_pair(count, dimension, rng)
    ours, found = timed(lambda: distance(p, q), repeats=2)
    theirs, terms = timed(lambda: monte_carlo_terms(distance, p, q, size, rng))
    relative = found.error / found.value * (1 + (distance is hellinger))
    needed = (2.576 * terms.std() / terms.mean() / relative) ** 2
    return ours, theirs * needed / size, found.error / found.value


def hard_pair(rng):
    """In one dimension: overlapping, spiky, nearly equal or barely touching."""
    styles = {}, {"spread": 2.5}, {"step": 1e-4}, {"shift": 12.0}
    return random_pair(rng.integers(2, 7), 1, rng, **styles[rng.integers(len(styles))])


def embedded(pair, dimension, rng):
    """The pair times a standard Gaussian, then rotated, which changes no distance."""
    rotation = ortho_group.rvs(dimension, random_state=rng)
    for each in pair:
        covariances = np.tile(np.eye(dimension), (len(each.weights), 1, 1))
        covariances[:, :1, :1] = each.covariances
        yield GaussianMixtureDensity(
            weights=each.weights,
            means=each.means * rotation[:, 0],
            covariances=rotation @ covariances @ rotation.T,
        )


def misses(dimension, tolerance, pairs):
    """How many intervals miss the quadrature to 1e-13, and how many there are."""
    rng, count = np.random.default_rng(dimension), 0
    for pair in (hard_pair(rng) for _ in range(pairs)):
        p, q = pair if dimension == 1 else embedded(pair, dimension, rng)
        for distance in DISTANCES:
            found = distance(p, q, tolerance=tolerance, rng=rng)
            exact = distance(*pair, tolerance=1e-13)
            count += abs(found.value - exact.value) > found.error + exact.error
    return count, pairs * len(DISTANCES)


def main():
    for distance in INTEGRANDS:
        for count in (3, 30, 300):
            ours, theirs, gap = beside_quad(distance, count)
            print(
                f"{distance.__name__}, {count} components: {1e3 * ours:.3f} ms, "
                f"quad {1e3 * theirs:.2f} ms ({theirs / ours:.1f}x), differing by {gap:.0e}"
            )
        for dimension in (2, 5, 20):
            ours, theirs, error = beside_monte_carlo(distance, dimension)
            print(
                f"{distance.__name__}, {dimension} dimensions, to {error:.1e}: {ours:.2f} s, "
                f"Monte Carlo {theirs:.2f} s ({theirs / ours:.1f}x)"
            )
    for dimension, tolerance, pairs in (
        (1, 1e-4, 2000),
        (1, 1e-10, 2000),
        (2, 0.02, 150),
        (8, 0.02, 100),
    ):
        print(f"d = {dimension} to {tolerance:g}: misses, of", misses(dimension, tolerance, pairs))


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
