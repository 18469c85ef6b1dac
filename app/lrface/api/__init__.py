"""HTTP: thin routes on the services."""
