"""The in-memory index, and keeping it current."""
