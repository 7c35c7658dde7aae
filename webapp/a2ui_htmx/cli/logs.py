"""Logs: one JSON object a line, or plain text for a person at a terminal."""

import logging
import sys
import traceback
from types import TracebackType

from pythonjsonlogger.msgspec import MsgspecFormatter

_ExceptionInfo = (
    tuple[type[BaseException], BaseException, TracebackType | None] | tuple[None, None, None]
)


class _RedactingFormatter(logging.Formatter):
    def formatException(self, ei: _ExceptionInfo) -> str:
        """Give the traceback and type, but not the message, which may quote a token or typing."""
        return "".join([*traceback.format_tb(ei[2]), ei[0].__name__ if ei[0] else ""])


class _RedactingJsonFormatter(_RedactingFormatter, MsgspecFormatter):
    pass


def set_up_logging(log_format: str | None) -> None:
    handler = logging.StreamHandler()
    if (log_format or ("text" if sys.stderr.isatty() else "json")) == "json":
        names = {"levelname": "level", "name": "logger"}
        handler.setFormatter(
            _RedactingJsonFormatter(
                "%(levelname)s %(name)s %(message)s", rename_fields=names, timestamp=True
            )
        )
    else:
        handler.setFormatter(_RedactingFormatter("%(asctime)s %(levelname)s %(message)s"))
    logging.basicConfig(level=logging.INFO, handlers=[handler], force=True)
    # These log each URL, and a link's or an agent's may hold a token.
    for name in ("httpx2", "mcp", "uvicorn", "watchfiles"):
        logging.getLogger(name).setLevel(logging.WARNING)
