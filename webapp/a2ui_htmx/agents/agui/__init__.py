"""The AG-UI transport."""
