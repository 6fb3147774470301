"""The example tables that the benchmarks read."""

from pathlib import Path

EXAMPLES = Path(__file__).parents[1] / "examples"
AGES = EXAMPLES / "age_bands_1970_2020.csv"
FLIGHTS = EXAMPLES / "flights_jan2013.csv"
PENGUINS = EXAMPLES / "penguins.csv"
