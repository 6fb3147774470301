"""A fitted mixture as a summary, in the terminal and as a page."""
