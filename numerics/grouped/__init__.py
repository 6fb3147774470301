"""Boosted HDP Gaussian mixtures of grouped data: the sampler and what is read from its draws."""
