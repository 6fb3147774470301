"""Held-out log-likelihood of small groups, beside scikit-learn's BayesianGaussianMixture.

python benchmarks/hdp_accuracy.py
"""

import warnings

import numpy as np
import pandas as pd
from example_files import FLIGHTS, PENGUINS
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
    means = dict(zip(("own", "pooled", "separate"), np.mean(results, axis=0), strict=True))
    wins = int(np.sum(np.argmax(results, axis=1) == 0))
    return {"training rows": name, **means, "wins": wins, "splits": splits}


def penguins():
    table = pd.read_csv(PENGUINS).dropna(subset="body_mass_g")
    X, islands = table.iloc[:, 2:6].to_numpy(), table["island"].to_numpy()
    cases = {
        "penguins, 15 an island": dict.fromkeys(islands, 15),
        "penguins, 10 of Torgersen": {"Biscoe": 168, "Dream": 124, "Torgersen": 10},
    }
    return pd.DataFrame([compare(name, X, islands, sizes, 5) for name, sizes in cases.items()])


def flights(cases=(("arr_delay", 300), ("dep_delay", 300), ("dep_delay", 5000))):
    """With 20 rows of each small carrier, and up to that many of each large one."""
    records = []
    for column, most in cases:
        table = pd.read_csv(FLIGHTS).dropna(subset=column)
        counts = table["carrier"].value_counts()
        sizes = {name: most if count > 1000 else 20 for name, count in counts.items()}
        X, carriers = table[[column]].to_numpy(), table["carrier"].to_numpy()
        records.append(compare(f"{column}, up to {most}", X, carriers, sizes, 3))
    return pd.DataFrame(records)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    threadpool_limits(1)
    print(pd.concat([penguins(), flights()]).round(3).to_string(index=False))
