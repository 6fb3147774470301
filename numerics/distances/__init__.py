"""Distances between Gaussian mixtures, with error estimates."""
