"""A scripted agent that shows the renderer at work."""
