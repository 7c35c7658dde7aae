"""Instances to HTML and patches. Synchronous, and free of I/O once catalogs are loaded."""
