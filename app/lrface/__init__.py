"""Name faces too small for other systems."""
