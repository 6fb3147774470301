"""Dirichlet blocks that share some of their gammas (Emilion 2017, model 2)."""
