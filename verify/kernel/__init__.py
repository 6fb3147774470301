"""Exact terms, enclosures and regions: what every certificate is computed with.

One convention runs through it. A statement about a term holds *wherever the term is defined*, and
a rewritten term is defined, and equal, wherever the original was. That a claim is defined on its
whole domain is proved separately, from the requirements that `translation` collects.
"""
