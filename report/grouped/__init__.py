"""A fitted boosted HDP mixture as tables, figures, terminal text and a page."""
