"""Each test of a law has a false-alarm rate of about 1e-6 for each comparison."""

import multiprocessing

import mpmath
import numba
import numpy as np
import pytest
from scipy import special, stats
from stickbreak.numerics.sampling.dirichlet import sample_log_dirichlet
from stickbreak.numerics.sampling.tilted_stable import _log_zolotarev, draw_log_tilted_stable

SIZE = 200_000


@numba.njit
def log_tilted_stables(rng, index, log_mass, out):
    for i in range(out.size):
        out[i] = draw_log_tilted_stable(rng, index, log_mass)


def tilted_stables(index, mass):
    logs = np.empty(SIZE)
    log_tilted_stables(
        np.random.default_rng([1, int(index * 1e9), int(mass)]), index, np.log(mass), logs
    )
    return index * np.exp(logs)


@pytest.mark.parametrize("alpha", [[0.3, 0.9, 2.5], [1.0, 1.0], [1e4, 30.0, 1.01], [1e12, 1e12]])
def test_dirichlet_marginals_are_beta(alpha):
    draws = np.exp(sample_log_dirichlet(alpha, 50_000, rng=0))
    np.testing.assert_allclose(draws.sum(axis=1), 1, rtol=1e-14)
    for column, own in zip(draws.T, alpha, strict=True):
        law = stats.beta(own, sum(alpha) - own) if own < 1e9 else stats.norm(0.5, (8 * own) ** -0.5)
        assert stats.kstest(column, law.cdf).pvalue > 1e-6


@pytest.mark.parametrize("scale", [1e-3, 1e-6, 1e-100])
def test_tiny_alpha_keeps_its_logarithms(scale):
    alpha = scale * np.array([1.0, 2.0, 5.0])
    logs = sample_log_dirichlet(alpha, SIZE, rng=1)
    expected = special.digamma(alpha) - special.digamma(alpha.sum())
    assert np.all(np.abs(stats.ttest_1samp(logs * scale, expected * scale).statistic) < 5)
    winners = np.bincount(logs.argmax(axis=1))
    assert stats.chisquare(winners, SIZE * alpha / alpha.sum()).pvalue > 1e-6


@pytest.mark.parametrize("index", [1e-6, 0.01, 0.2, 0.5, 0.8, 0.99])
@pytest.mark.parametrize("mass", [0.05, 0.99, 1.01, 1.7, 4.0, 30.0, 1e3, 1e7])
def test_tilted_stable_laplace_transform(index, mass):
    mass = mass / index if index < 1e-3 else mass
    draws, mean = tilted_stables(index, mass), index * mass
    for rate in np.array([0.1, 0.4, 1.0]) / np.sqrt(mean * (1 - index)):
        # Centring keeps the values in range when the mass is large.
        log_expected = rate * mean - mass * np.expm1(index * np.log1p(rate))
        assert stats.ttest_1samp(np.exp(rate * (mean - draws) - log_expected), 1).pvalue > 1e-6


@pytest.mark.parametrize("mass", [1e-8, 0.5, 1.0, 1.5, 1.7, 10.0, 1e4])
def test_index_one_half_is_inverse_gaussian(mass):
    law = stats.invgauss(1 / mass, scale=mass**2 / 2)
    assert stats.kstest(tilted_stables(0.5, mass)[:50_000], law.cdf).pvalue > 1e-6


@pytest.mark.parametrize("index", [1e-30, 1e-6, 0.3, 0.5, 0.9, 1 - 1e-12])
def test_zolotarev_function_keeps_its_digits(index):
    with mpmath.workdps(80):
        a = mpmath.mpf(index)
        for angle in [1e-9, 0.0199, 0.0201, 1.0, 3.0, np.pi - 1e-9]:
            exact = mpmath.sinc(a * angle) ** a * mpmath.sinc((1 - a) * angle) ** (1 - a)
            exact = float(mpmath.log(exact / mpmath.sinc(angle)))
            assert _log_zolotarev(index, angle) == pytest.approx(exact, rel=1e-10, abs=0)


def test_draws_depend_on_the_seed_alone(monkeypatch):
    def draw(threads, rng):
        monkeypatch.setattr(numba.config, "NUMBA_NUM_THREADS", threads)
        return sample_log_dirichlet([0.5, 2.0], 100_000, rng)

    assert np.array_equal(draw(1, 7), draw(3, np.random.default_rng(7)))
    generator = np.random.default_rng(7)
    successive = np.concatenate([draw(2, generator), draw(2, generator)])
    assert np.unique(successive[:, 0]).size == 200_000


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_worker_gives_the_same_draws():
    arguments = [0.5, 2.0], 100_000, 3
    here = sample_log_dirichlet(*arguments)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert np.array_equal(pool.apply_async(sample_log_dirichlet, arguments).get(60), here)


@pytest.mark.parametrize(
    ("alpha", "size", "message"),
    [
        ([1, 0], 1, r"alpha\[1\]"),
        ([np.nan], 1, r"alpha\[0\]"),
        ([], 1, "non-empty"),
        ([1, 1], -1, "size"),
        ([1, 1], 2.5, "size"),
        ([1, 1], 10**12, "too large"),
    ],
)
def test_bad_input_is_named(alpha, size, message):
    with pytest.raises(ValueError, match=message):
        sample_log_dirichlet(alpha, size)
