"""Monte Carlo tests of claims, and of formulas against independent samplers."""
