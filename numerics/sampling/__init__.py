"""Compiled random variates and the seeded streams that drive them."""
