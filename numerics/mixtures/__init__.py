"""Finite mixtures: one fitting driver, and the families that it fits."""
