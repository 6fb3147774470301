"""Each test of a law has a false-alarm rate of about 1e-6 for each comparison."""

from collections import defaultdict

import numpy as np
import pytest
from scipy import special, stats
from stickbreak.numerics.processes.pitman_yor import PitmanYor


def urn_moment(discount, strength, powers, base):
    """The chance that successive draws from the urn fall in the sets, `powers` times in each."""
    chances, drawn = {0: 1.0}, 0
    for power, mass in zip(powers, base, strict=True):
        states = {(tables, 0): chance for tables, chance in chances.items()}
        for inside in range(power):
            following = defaultdict(float)
            for (tables, own), chance in states.items():
                new = (strength + discount * tables) / (strength + drawn) if drawn else 1
                following[tables + 1, own + 1] += chance * new * mass
                if own:
                    following[tables, own] += (
                        chance * (inside - discount * own) / (strength + drawn)
                    )
            states, drawn = following, drawn + 1
        chances = defaultdict(float)
        for (tables, _), chance in states.items():
            chances[tables] += chance
    return sum(chances.values())


def test_the_urn_gives_a_known_moment():
    assert urn_moment(0.5, 1, [2, 2], [0.1, 0.2]) == pytest.approx(13 / 16000)


@pytest.mark.parametrize("discount", [0, 1e-12, 0.01, 0.25, 0.5, 0.75, 0.99])
@pytest.mark.parametrize("strength", ["negative", "near zero", 0.01, 1, 7, 1000])
def test_mixed_moments_match_the_urn(discount, strength):
    special_cases = {"negative": -0.6 * discount, "near zero": 0} if discount else {}
    strength = special_cases.get(strength, 1e-3) if isinstance(strength, str) else strength
    base = [0.1, 0.25, 0.45]
    process = PitmanYor(discount=discount, strength=strength)
    masses = process.sample_masses(base, size=100_000, rng=int(1e4 * (1 + discount + strength)))
    for powers in [(1, 0, 0), (0, 0, 1), (2, 0, 0), (0, 1, 1), (0, 0, 3), (1, 2, 2)]:
        expected = urn_moment(discount, strength, powers, base)
        # The normal approximation needs a product that is not almost always 0.
        if sum(powers) > 3 and strength < 1 or powers == (0, 1, 1) and expected < 1e-4:
            continue
        products = np.prod([m**p for m, p in zip(masses.T, powers, strict=True)], axis=0)
        assert stats.ttest_1samp(products, expected).pvalue > 1e-6, powers


@pytest.mark.parametrize("strength", [-0.4, 0.0, 0.004, 0.5, 3.0, 200.0])
def test_half_of_the_space_at_discount_one_half_is_beta(strength):
    masses = PitmanYor(discount=0.5, strength=strength).sample_log_masses([0.5], size=50_000, rng=2)
    lower = np.exp(masses[masses < np.log(0.5)])
    law = stats.beta(strength + 0.5, strength + 0.5)
    assert stats.kstest(2 * law.cdf(lower), "uniform").pvalue > 1e-6


@pytest.mark.parametrize(("discount", "mass"), [(1e-6, 0.3), (0.05, 1e-200), (0.7, 0.2)])
def test_strength_zero_is_lamperti(discount, mass):
    process = PitmanYor(discount=discount, strength=0)
    logs = process.sample_log_masses([mass, 1 - mass], size=50_000, rng=3)
    # The ratio of two stable variables, to the power of their index.
    ratio = np.exp(discount * (logs[:, 0] - logs[:, 1]) - special.logit(mass))
    angle = np.pi * discount
    uniform = np.arctan2(ratio * np.sin(angle), 1 + ratio * np.cos(angle)) / angle
    assert stats.kstest(uniform, "uniform").pvalue > 1e-6


@pytest.mark.parametrize("discount", [1e-100, 0.3])
def test_the_largest_strength_has_the_right_spread(discount):
    masses = PitmanYor(discount=discount, strength=1e15).sample_masses([0.2], size=50_000, rng=4)
    law = stats.norm(0.2, np.sqrt(0.16 * (1 - discount) / 1e15))
    assert stats.kstest(masses[:, 0], law.cdf).pvalue > 1e-6


@pytest.mark.parametrize(("discount", "strength"), [(0, 1), (0.5, 1), (0.5, -0.499)])
def test_null_sets_get_nothing_and_the_whole_space_everything(discount, strength):
    process = PitmanYor(discount=discount, strength=strength)
    np.testing.assert_allclose(process.sample_masses([0, 1, 0], size=50, rng=0), [[0, 1, 0]] * 50)
    np.testing.assert_allclose(process.sample_masses([0.1] * 10, size=50, rng=0).sum(axis=1), 1)


@pytest.mark.parametrize(("discount", "strength"), [(0, 2), (0.5, 1), (0.9, -0.5)])
def test_sticks_and_their_leftover(discount, strength):
    sticks = PitmanYor(discount=discount, strength=strength).sample_sticks(8, size=30_000, rng=5)
    np.testing.assert_allclose(sticks.weights.sum(axis=1) + sticks.leftover, 1)
    second = strength + discount * np.arange(1, 9)
    kept = second / (second + 1 - discount)
    assert stats.ttest_1samp(sticks.leftover, kept.prod()).pvalue > 1e-6
    assert stats.ttest_1samp(sticks.weights[:, 2], kept[:2].prod() * (1 - kept[2])).pvalue > 1e-6


@pytest.mark.parametrize(
    ("discount", "strength", "base", "message"),
    [
        (1, 1, [1], "discount"),
        (-0.1, 1, [1], "discount"),
        (0, 0, [1], "strength"),
        (0.5, np.nan, [1], "strength"),
        (0.5, np.inf, [1], "strength"),
        (0.5, 1, [0.5, -0.1], r"base_masses\[1\]"),
        (0.5, 1, [0.6, 0.6], "total"),
        (0.5, 1, 0.5, "vector"),
    ],
)
def test_bad_input_is_named(discount, strength, base, message):
    with pytest.raises(ValueError, match=message):
        PitmanYor(discount=discount, strength=strength).sample_masses(base)
