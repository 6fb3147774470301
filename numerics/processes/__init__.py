"""Random probability measures."""
