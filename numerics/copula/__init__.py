"""Dirichlet blocks joined by a Gaussian copula on their gammas (Emilion 2017, model 3)."""
