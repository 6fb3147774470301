"""The claim language: its syntax, its names and its SymPy form."""
