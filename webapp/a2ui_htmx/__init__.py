"""A server-side renderer for A2UI."""
