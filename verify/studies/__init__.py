"""Replicated simulations, described by small TOML files."""
