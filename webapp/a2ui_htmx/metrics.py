"""Prometheus metrics. No label names a tenant, a session or anything from a message."""

import os

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    generate_latest,
    multiprocess,
)
from prometheus_client.process_collector import ProcessCollector

SHARED_FOLDER = "PROMETHEUS_MULTIPROC_DIR"

_registry = CollectorRegistry()
ProcessCollector(registry=_registry)

REQUESTS = Histogram(
    "a2ui_request_seconds",
    "Time until an answer starts",
    ["route", "status"],
    buckets=(0.001, 0.005, 0.025, 0.1, 0.5, 2.5),
    registry=_registry,
)
MESSAGES = Counter("a2ui_messages", "Agents' messages", ["result"], registry=_registry)
ACTIONS = Counter("a2ui_actions", "Decisions on actions", ["decision"], registry=_registry)
TURNS = Counter("a2ui_agent_turns", "Calls to connected agents", ["result"], registry=_registry)
STREAMS = Gauge("a2ui_streams", "Open streams", multiprocess_mode="livesum", registry=_registry)


def exposition() -> bytes:
    """The metrics as text. With several workers, it is the sum of them all."""
    if SHARED_FOLDER not in os.environ:
        return generate_latest(_registry)
    multiprocess.MultiProcessCollector(everyone := CollectorRegistry())  # type: ignore[no-untyped-call]
    return generate_latest(everyone)
