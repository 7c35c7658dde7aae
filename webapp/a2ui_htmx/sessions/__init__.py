"""The one place where state changes: messages, edits, actions, policy and the outbox."""
