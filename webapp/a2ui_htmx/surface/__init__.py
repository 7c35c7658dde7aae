"""One surface: its data, its components, and the instances that they expand into."""
