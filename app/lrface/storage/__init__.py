"""The database, which is the truth: SQLite or PostgreSQL."""
