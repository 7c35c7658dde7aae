"""A dialect for each version of A2UI."""
