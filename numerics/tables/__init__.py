"""Tables of probability vectors, built from observations, intervals or distributions."""
