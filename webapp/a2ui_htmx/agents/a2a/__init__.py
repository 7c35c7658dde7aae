"""The A2A transport."""
