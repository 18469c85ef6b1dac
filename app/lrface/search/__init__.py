"""Nearest neighbours by id, in memory or with pgvector. Neither knows anything of people."""
