"""Held-out likelihood of the three models on a table, by five folds, for each K.

python benchmarks/dependent_real.py FILE PATTERN... --dirichlet K... --shared K... --copula K...
"""

import argparse

from stickbreak.files import read_table
from stickbreak.numerics import CopulaMixture, DirichletMixture, SharedGammaMixture

KINDS = {"dirichlet": DirichletMixture, "shared": SharedGammaMixture, "copula": CopulaMixture}


def held_out(file, blocks, model, classes):
    table = read_table(file)
    single = KINDS[model](1, blocks=blocks).fit(table)
    rows = single.rows(table).merged()
    return single.held_out(rows, classes, seed=0) @ rows.weights / rows.weights.sum()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file")
    parser.add_argument("blocks", nargs="+")
    for name in KINDS:
        parser.add_argument(f"--{name}", type=int, nargs="+", default=[], metavar="K")
    options = parser.parse_args()
    for name in KINDS:
        for classes in getattr(options, name):
            print(
                f"{name}, K={classes}: {held_out(options.file, options.blocks, name, classes):.2f}"
            )
