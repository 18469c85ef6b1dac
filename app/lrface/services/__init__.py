"""What the service does: no HTTP and no SQL."""
