"""Distributions of probability vectors."""
