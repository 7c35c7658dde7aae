"""A router for each group of URLs."""

from . import catalogs, operations, pages, scripts, sessions, tenants, tiles, websocket

ROUTERS = [
    module.router
    for module in (sessions, pages, scripts, tiles, catalogs, tenants, websocket, operations)
]
