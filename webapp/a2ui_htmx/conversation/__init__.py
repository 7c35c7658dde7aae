"""A session's conversation: its timeline of items, and the queue of turns for its agent."""
