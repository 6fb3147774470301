"""Held-out likelihood of the three models on a table, by five folds, for each K.

python benchmarks/dependent_real.py FILE PATTERN... --dirichlet K... --shared K... --copula K...
"""

import argparse
import time

from stickbreak.files import read_table
from stickbreak.numerics import CopulaMixture, DirichletMixture, SharedGammaMixture

KINDS = {"dirichlet": DirichletMixture, "shared": SharedGammaMixture, "copula": CopulaMixture}

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("file")
parser.add_argument("blocks", nargs="+")
for name in KINDS:
    parser.add_argument(f"--{name}", type=int, nargs="+", default=[], metavar="K")
options = parser.parse_args()
table = read_table(options.file)
for name, kind in KINDS.items():
    single = kind(1, blocks=options.blocks).fit(table)
    rows = single.rows(table).merged()
    for classes in getattr(options, name):
        start = time.process_time()
        score = single.held_out(rows, classes, seed=0) @ rows.weights / rows.weights.sum()
        print(f"{kind.title}, K={classes}: {score:.2f} ({time.process_time() - start:.0f} s)")
