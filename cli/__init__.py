"""What people type: thin commands over the public functions."""
