"""Datasets, protocols and metrics."""
