"""Time the samplers beside NumPy, in CPU time on one thread: python benchmarks/samplers.py"""

import math
import time

import numba
import numpy as np
from stickbreak.numerics.events.dirichlet import DirichletEvent
from stickbreak.numerics.processes.boosted_hdp import BoostedHDP
from stickbreak.numerics.processes.pitman_yor import PitmanYor
from stickbreak.numerics.sampling.dirichlet import sample_log_dirichlet

BASE = np.array([0.1, 0.2, 0.3, 0.4])


def microseconds_each(sampler, *arguments, size, **options):
    """The best of five runs, which leaves compilation out."""
    best = math.inf
    for seed in range(5):
        start = time.process_time()
        sampler(*arguments, size=size, rng=np.random.default_rng(seed), **options)
        best = min(best, time.process_time() - start)
    return 1e6 * best / size


def numpy_sticks(discount, strength, leftover, *, size, rng):
    """Break as many sticks as make the expected leftover small enough, in cache-sized blocks."""
    second = strength + discount * np.arange(1, 20_000)
    second = second[: np.argmax(np.cumprod(second / (second + 1 - discount)) <= leftover) + 1]
    masses = np.empty((size, BASE.size))
    for block in np.array_split(masses, max(1, size // 16)):
        weights = rng.beta(1 - discount, second, (len(block), second.size))
        weights[:, 1:] *= np.cumprod(1 - weights[:, :-1], axis=1)
        cells = np.searchsorted(BASE.cumsum()[:-1], rng.random(weights.shape))
        cells += BASE.size * np.arange(len(block))[:, None]
        block[:] = np.bincount(cells.ravel(), weights.ravel(), block.size).reshape(block.shape)
    return masses


def numpy_dirichlet(alpha, *, size, rng):
    return rng.dirichlet(alpha, size)


def pitman_yor_cost(discount, strength, size=50_000):
    process = PitmanYor(discount=discount, strength=strength)
    return microseconds_each(process.sample_masses, BASE, size=size)


def time_pitman_yor():
    exact, sticks = pitman_yor_cost(0.5, 1), microseconds_each(numpy_sticks, 0.5, 1, 1e-3, size=800)
    print(f"Pitman-Yor: exact {exact:.2f} us, NumPy sticks {sticks:.0f} us, {sticks / exact:.0f}x")
    strengths, costs = [0.01, 0.1, 1, 3, 10, 100, 1000], []
    print("discount \\ strength", *(f"{strength:5g}" for strength in strengths))
    for discount in [0.01, 0.1, 0.3, 0.5, 0.7, 0.9, 0.99]:
        row = [pitman_yor_cost(discount, strength, 20_000) for strength in strengths]
        print(f"{discount:19}", *(f"{cost:5.2f}" for cost in row))
        costs += row
    print(f"slowest over fastest: {max(costs) / min(costs):.1f}x")


def time_small_balls():
    DirichletEvent(alpha=[1, 1], centre=[1, 0], radius=0.1).estimate(size=1)
    uneven = np.random.default_rng(0).dirichlet(np.ones(50))
    for name, alpha, centre, eps, size in [
        ("middle", np.full(50, 0.5), np.full(50, 0.02), 1e-3, 100_000),
        ("uneven", np.geomspace(1e-6, 1, 50), uneven, 1e-2, 100_000),
        ("vertex", np.full(50, 1e-6), np.eye(50)[0], 1e-2, 100_000),
        ("middle", np.full(500, 0.5), np.full(500, 0.002), 1e-3, 100_000),
    ]:
        start = time.process_time()
        event = DirichletEvent(alpha=alpha, centre=centre, radius=2 * eps, floor=eps**2 / 2)
        estimate = event.estimate(size=size, rng=0)
        print(
            f"small ball, {name}, K = {alpha.size}: 1e{estimate.log_probability / math.log(10):.1f}"
            f" to {estimate.relative_error:.1%} in {time.process_time() - start:.2f} s"
        )


def time_other_samplers():
    for value in [1e-6, 0.5, 5]:
        ours, theirs = (
            microseconds_each(sampler, np.full(10, value), size=100_000)
            for sampler in (sample_log_dirichlet, numpy_dirichlet)
        )
        print(f"Dirichlet({value} x 10): logarithms {ours:.2f} us, NumPy's values {theirs:.2f} us")
    prior = BoostedHDP(concentration=1, discount=0.5, strength=1)
    cost = microseconds_each(prior.sample_masses, BASE, groups=3, size=50_000)
    print(f"boosted HDP masses, 3 groups: {cost:.2f} us")
    cost = microseconds_each(prior.sample_partition, [500_000, 500_000], size=2)
    print(f"boosted HDP partition of a million observations: {cost / 1000:.0f} ms")


if __name__ == "__main__":
    numba.config.NUMBA_NUM_THREADS = 1
    time_pitman_yor()
    time_small_balls()
    time_other_samplers()
