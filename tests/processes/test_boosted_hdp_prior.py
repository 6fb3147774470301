"""Each test of a law has a false-alarm rate of about 1e-6 for each comparison."""

import numpy as np
import pytest
from scipy import stats
from stickbreak.numerics.processes.boosted_hdp import BoostedHDP


@pytest.mark.parametrize(
    ("concentration", "discount", "strength", "sizes", "exact_mean"),
    [
        (1, 0, 1, [5, 5], 26228731 / 12096000),
        (1, 0.5, 1, [5, 5], 5980011313 / 1887436800),
        (2, 0.25, 1.5, [2, 3, 4], 5099687 / 1432080),
        (1, 0, 1, [1000], 2.60646960179347),
        (1, 0.5, 1, [1000], 4.40623854130987),
        # With a table for each observation, the partition is the parent's.
        (1e15, 0, 1, [10], 7381 / 2520),
        (1e15, 0.5, 1, [4, 0, 6], 707825 / 131072),
        (1e15, 0.25, 2, [6], 30599 / 8192),
    ],
)
def test_mean_number_of_clusters(concentration, discount, strength, sizes, exact_mean):
    prior = BoostedHDP(concentration=concentration, discount=discount, strength=strength)
    labels = prior.sample_partition(sizes, size=min(200_000, 10**7 // sum(sizes)), rng=0)
    assert stats.ttest_1samp(labels.max(axis=1) + 1, exact_mean).pvalue > 1e-6
    assert np.diff(np.maximum.accumulate(labels, axis=1), prepend=-1).max() == 1


@pytest.mark.parametrize(
    ("concentration", "discount", "strength"), [(2, 0.5, 1), (0.3, 0.7, -0.4), (1e-6, 0, 0.01)]
)
def test_masses_and_partitions_describe_one_prior(concentration, discount, strength):
    prior = BoostedHDP(concentration=concentration, discount=discount, strength=strength)
    first, second = prior.sample_masses([0.3, 0.5], groups=2, size=100_000, rng=1)[:, :, 0].T
    labels = prior.sample_partition([3, 2], size=100_000, rng=2)
    across = (1 - discount) / (1 + strength)
    within = (1 + concentration * across) / (1 + concentration)
    for product, tie in [(first * second, across), (first**2, within)]:
        assert stats.ttest_1samp(product, 0.3 * tie + 0.09 * (1 - tie)).pvalue > 1e-6
    for (i, j), tie in [((2, 4), across), ((1, 2), within), ((3, 4), within)]:
        assert stats.binomtest((labels[:, i] == labels[:, j]).sum(), 100_000, tie).pvalue > 1e-6
    # All five observations fall in the set when each of their clusters does.
    by_partition = 0.3 ** (labels.max(axis=1) + 1)
    assert stats.ttest_ind(first**3 * second**2, by_partition, equal_var=False).pvalue > 1e-6


def test_tiny_sets_give_no_nan():
    prior = BoostedHDP(concentration=1e-6, discount=0.01, strength=1)
    logs = prior.sample_log_masses([1e-30, 0, 1], groups=2, size=1000, rng=0)
    np.testing.assert_allclose(np.exp(logs), np.broadcast_to([0, 0, 1], logs.shape))


def test_bad_input_is_named():
    with pytest.raises(ValueError, match="concentration"):
        BoostedHDP(concentration=0, discount=0.5, strength=1)
    with pytest.raises(ValueError, match="discount"):
        BoostedHDP(concentration=1, discount=1, strength=1)
    prior = BoostedHDP(concentration=1, discount=0.5, strength=1)
    with pytest.raises(ValueError, match=r"group_sizes\[1\]"):
        prior.sample_partition([3, -1])
    with pytest.raises(ValueError, match="groups"):
        prior.sample_masses([1], groups=0)
