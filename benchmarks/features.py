"""Each feature on a small and a large input, through Python and the command line.

A job imports what it needs when it is called, so that its first call includes the imports.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from example_files import AGES, PENGUINS

STUDY = """format = 1
kind = "cluster-growth"
sizes = [100, 10000]
replicates = {}
[[case]]
name = "boosted"
concentration = 1
parent = {{ discount = 0.5, strength = 1 }}
"""


class Feature(NamedTuple):
    name: str
    input: str
    job: Callable[[], object]
    command: tuple = ()
    race: str = ""
    """The name of its comparison in `races.py`."""


def write_inputs():
    """Into the working folder."""
    import numpy as np
    import pandas as pd
    from dependent_data import CLASSES, draw
    from kernels_data import simulate as curved
    from mixtures import simulate
    from stickbreak.files import save
    from stickbreak.numerics import DirichletMixture

    rng, two_blocks = np.random.default_rng(11), [f"{b}_{i}" for b in "ab" for i in range(4)]
    two_blocks.remove("a_3")
    for rows in (1000, 10_000):
        pd.DataFrame(draw(CLASSES, rows, rng), columns=two_blocks).to_csv(
            f"dependent{rows}.csv", index=False
        )
        pd.DataFrame(curved(rows, "curved", 11)[0], columns=two_blocks).to_csv(
            f"curved{rows}.csv", index=False
        )
    for rows in (10_000, 1_000_000):
        values = pd.DataFrame(
            {"unit": rng.integers(rows // 100, size=rows), "x": rng.gamma(3, size=rows)}
        )
        values.to_csv(f"observations{rows}.csv", index=False)
    for rows in (1000, 100_000):
        table = pd.DataFrame(simulate(rows, 10, 5, spread=0.5, seed=11), columns=list("abcdefghij"))
        table.to_csv(f"shares{rows}.csv", index=False, float_format="%.6g")
    save(DirichletMixture(5, random_state=0).fit(table), "model.json")
    group = rng.integers(20, size=20_000)
    x = rng.normal(4.0 * rng.binomial(2, rng.random(20)[group]))
    pd.DataFrame({"group": group, "x": x}).to_csv("grouped.csv", index=False)
    for replicates in (20, 500):
        Path(f"study{replicates}.toml").write_text(STUDY.format(replicates))


def check_one():
    from stickbreak.theory import Claim
    from stickbreak.verify import check

    check(Claim("digamma(x) < log(x)", ["x > 0"]))


def check_all():
    from stickbreak.theory import catalogue_claims
    from stickbreak.verify import check_each

    list(check_each(catalogue_claims()))


def call(name, *arguments, **options):
    """A job that calls a public function of `verify`."""

    def job():
        from stickbreak import verify

        getattr(verify, name)(*arguments, **options)

    return job


def moment(sets):
    def job():
        from stickbreak.theory import Claim
        from stickbreak.verify import evaluate

        evaluate(Claim(statement), {})

    masses = ", ".join(f"1/{100 + i}" for i in range(sets))
    statement = f"py_moment(1/3, 3/2, {[10] * sets}, [{masses}]) > 0"
    return Feature("Exact moment", f"{sets} sets, exponents of 10", job)


def draws(size):
    def job():
        from stickbreak.numerics import PitmanYor

        PitmanYor(discount=0.3, strength=1).sample_masses([0.1, 0.2, 0.3, 0.4], size=size, rng=0)

    return job


def small_ball(size):
    def job():
        from stickbreak.numerics import DirichletEvent

        event = DirichletEvent(
            alpha=[0.5] * size, centre=[1 / size] * size, radius=2e-3, floor=5e-7
        )
        event.estimate(size=100_000, rng=0)

    return job


def distance(dimension):
    def job():
        import numpy as np
        from distances import random_pair
        from stickbreak.numerics import hellinger

        hellinger(*random_pair(5, dimension, np.random.default_rng(11)))

    return job


def table(rows):
    def job():
        from stickbreak.files import read_table
        from stickbreak.numerics import table_from_observations

        table_from_observations(read_table(f"observations{rows}.csv"), by="unit")

    command = ("table", f"observations{rows}.csv", "--by", "unit", "--out", "out.csv")
    return Feature("Build a table", f"{rows:,} observations", job, command)


def fit(name, estimator, model, path, classes, input, race=""):
    def job():
        from stickbreak import numerics
        from stickbreak.files import prepare_histograms, read_table

        prepared = prepare_histograms(read_table(path))
        getattr(numerics, estimator)(classes, blocks=prepared.blocks, random_state=0).fit(
            prepared.table
        )

    command = ("fit", path, "--model", model, "-k", classes)
    return Feature(name, f"{input}, K = {classes}", job, command, race)


def predict(rows):
    def job():
        from stickbreak.files import load, read_table

        load("model.json").predict_proba(read_table(f"shares{rows}.csv"))

    command = ("predict", "model.json", f"shares{rows}.csv", "--out", "out.csv")
    return Feature("Predict", f"{rows:,} rows", job, command)


def grouped(path, columns, group, input, race=""):
    def job():
        from stickbreak.files import read_table
        from stickbreak.numerics import BoostedHDPMixture

        rows = read_table(path)
        BoostedHDPMixture(random_state=0).fit(rows[columns], groups=rows[group])

    command = ("hdp", path, "--columns", ",".join(columns), "--group", group)
    return Feature("Boosted HDP", input, job, command, race)


def study(replicates):
    def job():
        from stickbreak.verify import load_study, run_study

        run_study(load_study(f"study{replicates}.toml"))

    command = ("study", f"study{replicates}.toml", "--out", "fresh")
    return Feature("Study", f"{2 * replicates:,} replicates", job, command)


DIRICHLET = ("Dirichlet mixture", "DirichletMixture", "dirichlet")
SHARED = ("Shared gammas", "SharedGammaMixture", "shared-gamma")
COPULA = ("Copula mixture", "CopulaMixture", "copula")
KERNEL = ("Kernel mixture", "KernelMixture", "kernel")
MEASUREMENTS = ["bill_length_mm", "bill_depth_mm", "flipper_length_mm", "body_mass_g"]
FEATURES = [
    Feature(
        "Check",
        "one statement",
        check_one,
        ("check", "digamma(x) < log(x)", "--where", "x > 0"),
        "claims",
    ),
    Feature("Check", "the catalogue", check_all, ("check",)),
    Feature(
        "Rate",
        "one term",
        call("solve_rate", entropy="eps^(-d/beta)"),
        ("rate", "--entropy", "eps^(-d/beta)"),
    ),
    Feature("Rate", "Theorem 4, symbolic", call("mixture_rate"), ("rate",)),
    moment(10),
    moment(100),
    Feature("Pitman-Yor draws", "1,000", draws(1000), race="pitman_yor"),
    Feature("Pitman-Yor draws", "1,000,000", draws(10**6)),
    Feature("Small ball", "50 parts", small_ball(50)),
    Feature("Small ball", "500 parts", small_ball(500)),
    Feature("Hellinger distance", "1 dimension", distance(1), race="quadrature"),
    Feature("Hellinger distance", "10 dimensions", distance(10), race="monte_carlo"),
    table(10_000),
    table(1_000_000),
    fit(*DIRICHLET, AGES, 4, "age bands", "dirichlet_mle"),
    fit(*DIRICHLET, "shares100000.csv", 5, "100,000 rows", "dirichlet_mixture"),
    fit(*SHARED, "dependent1000.csv", 2, "1,000 rows"),
    fit(*SHARED, "dependent10000.csv", 2, "10,000 rows"),
    fit(*COPULA, "dependent1000.csv", 2, "1,000 rows", "copula_density"),
    fit(*COPULA, "dependent10000.csv", 2, "10,000 rows", "copula_fit"),
    fit(*KERNEL, "curved1000.csv", 3, "1,000 rows", "kernel_mixture"),
    fit(*KERNEL, "curved10000.csv", 3, "10,000 rows"),
    predict(1000),
    predict(100_000),
    grouped(PENGUINS, MEASUREMENTS, "island", "penguins", "hdp"),
    grouped("grouped.csv", ["x"], "group", "20,000 rows, 20 groups"),
    study(20),
    study(500),
]

if __name__ == "__main__":
    write_inputs()
