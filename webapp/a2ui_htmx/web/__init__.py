"""HTTP: thin routes, credentials and headers."""
