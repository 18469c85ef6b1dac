"""The native routes, one topic a file."""
