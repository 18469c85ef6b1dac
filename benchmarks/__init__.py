"""Measurements of speed and accuracy. docs/speed.md and docs/accuracy.md give the commands."""
