"""Held-out log-likelihood of small groups, beside scikit-learn's BayesianGaussianMixture.

    python benchmarks/hdp_accuracy.py [FLIGHTS.csv]

The flights are those of nycflights13 in January, with carrier, dep_delay and arr_delay.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.mixture import BayesianGaussianMixture
from stickbreak.numerics import BoostedHDPMixture
from threadpoolctl import threadpool_limits


def peer_scores(train, test):
    """On standardised columns, which suits its priors."""
    centre, spread = train.mean(axis=0), train.std(axis=0)
    model = BayesianGaussianMixture(n_components=min(10, len(train)), max_iter=1000, random_state=0)
    model.fit((train - centre) / spread)
    return model.score_samples((test - centre) / spread) - np.log(spread).sum()


def compare(name, X, groups, sizes, splits):
    """Each group trains on `sizes[group]` rows; those with at most 30 are tested on up to 200."""
    results = []
    for split in range(splits):
        order = np.random.default_rng(split).permutation(len(X))
        rows, labels = X[order], groups[order]
        rank, size = pd.Series(labels).groupby(labels).cumcount(), pd.Series(labels).map(sizes)
        train, test = (
            (rank < size).to_numpy(),
            ((rank >= size) & (rank < size + 200) & (size <= 30)).to_numpy(),
        )
        model = BoostedHDPMixture(max_sweeps=1000, random_state=0)
        model.fit(rows[train], groups=labels[train])
        separate = [
            peer_scores(rows[train & (labels == group)], rows[test & (labels == group)])
            for group in np.unique(labels[test])
        ]
        own, pooled = (
            model.score(rows[test], groups=labels[test]),
            peer_scores(rows[train], rows[test]),
        )
        results.append([own, pooled.mean(), np.concatenate(separate).mean()])
    results = np.array(results)
    print(
        "{}: boosted HDP {:.3f}, pooled {:.3f}, separate {:.3f};".format(
            name, *results.mean(axis=0)
        ),
        f"best in {np.sum(results.argmax(axis=1) == 0)} of {splits} splits",
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    penguins = pd.read_csv(Path(__file__).parents[1] / "examples/penguins.csv")
    penguins = penguins.dropna(subset="body_mass_g")
    X, islands = penguins.iloc[:, 2:6].to_numpy(), penguins["island"].to_numpy()
    compare("penguins, 15 an island", X, islands, dict.fromkeys(islands, 15), 5)
    sizes = {"Biscoe": 168, "Dream": 124, "Torgersen": 10}
    compare("penguins, 10 of Torgersen beside all others", X, islands, sizes, 5)
    for path in sys.argv[1:]:
        for column, most in (("arr_delay", 300), ("dep_delay", 300), ("dep_delay", 5000)):
            flights = pd.read_csv(path).dropna(subset=column)
            counts = flights["carrier"].value_counts()
            sizes = {name: most if count > 1000 else 20 for name, count in counts.items()}
            title = f"{column}, 20 of each small carrier and up to {most} of each large"
            compare(title, flights[[column]].to_numpy(), flights["carrier"].to_numpy(), sizes, 3)
