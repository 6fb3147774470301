"""Proposing points: samples of a region, and candidates for a counterexample."""
