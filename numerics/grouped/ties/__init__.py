"""What equal values mean: rounding, heaps, the ends of a scale, or copied rows."""
