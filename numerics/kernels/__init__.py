"""Kernel density estimates on the simplex, and mixtures of them (Emilion 2017, part IV)."""
