"""How the server's cost grows with a list: a changed cell should not, a first render linearly.

Both are timed through the session service with default settings: validation, drawing, the
SQLite commit, and the patch or the page's HTML.
"""

import asyncio
import gc
import statistics
import sys
import tempfile
import time

from a2ui_htmx.app import create_app
from a2ui_htmx.sessions.records import Terms
from a2ui_htmx.settings import Settings

from .workloads import rename, table

SIZES = (100, 1_000, 10_000)
RUNS = 5
CELLS = 400
ALLOWED_GROWTH = 2


async def measure(sessions, rows):
    """Seconds for a first render, and the median for one changed cell."""
    session_id, messages = await sessions.open(Terms(tenant="default")), table(rows)
    gc.collect()
    started = time.perf_counter()
    await sessions.send(session_id, messages)
    page = await sessions.keeper.read(session_id, lambda session: session.view.render())
    first = time.perf_counter() - started
    assert f"Item {rows - 1}<" in page.html

    patches, cells = sessions.patches(session_id, 1), []
    for step in range(CELLS):
        update = rename(step * 37 % rows, f"Step {step}")
        started = time.perf_counter()
        await sessions.send(session_id, [update])
        _, patch = await anext(patches)
        cells.append(time.perf_counter() - started)
        assert f"Step {step}<" in patch
    await patches.aclose()
    await sessions.delete(session_id)
    return first, statistics.median(cells)


async def main():
    with tempfile.TemporaryDirectory() as data_dir:
        app = create_app(Settings(data_dir=data_dir))
        async with app.router.lifespan_context(app):
            sessions = app.state.services.sessions
            runs = [[await measure(sessions, rows) for rows in SIZES] for _ in range(RUNS)]
    per_row, per_cell = [], []
    print("| Rows | First render | For each row | One changed cell |\n|---|---|---|---|")
    for rows, samples in zip(SIZES, zip(*runs, strict=True), strict=True):
        first, cell = map(statistics.median, zip(*samples, strict=True))
        per_row.append(first / rows)
        per_cell.append(cell)
        micros = f"{first / rows * 1e6:.0f} µs | {cell * 1e6:.0f} µs"
        print(f"| {rows:,} | {first * 1e3:.0f} ms | {micros} |")
    growth = per_row[-1] / per_row[0], per_cell[-1] / per_cell[0]
    print(f"\nFrom 100 rows to 10,000: {growth[0]:.2f}x for each row, {growth[1]:.2f}x for a cell.")
    return max(growth) > ALLOWED_GROWTH


if __name__ == "__main__":
    sys.exit(asyncio.run(main()))
