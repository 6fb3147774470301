"""Probabilities of events, however rare."""
