"""Agents that this server calls: in-process, A2A, AG-UI, MCP and plain models."""
