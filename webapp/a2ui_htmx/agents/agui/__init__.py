"""AG-UI. Each turn is a run that is sent the whole history."""

from .agent import connect

__all__ = ["connect"]
