"""Rows of probability vectors: their blocks, their checks and their zeros."""
