"""A2A 0.3 and 1.0, as JSON-RPC. The SDKs pin each other's versions, so none is used here."""

from .agent import connect

__all__ = ["connect"]
