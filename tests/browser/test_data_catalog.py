import pytest
from playwright.sync_api import expect

from ..support.a2ui import bind, component, data, screen
from ..support.accessibility import SCROLLS_SIDEWAYS, violations
from ..support.data_catalog import MAP, PLACES, ROWS, TABLE, UPLOAD, chart
from ..support.server import running
from ..support.tiles import tile_server
from .helpers import contexts, until

WITH_AND_WITHOUT_SCRIPT = pytest.mark.parametrize("scripted", [True, False])


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with (
        tile_server() as tiles,
        running(tmp_path_factory.mktemp("data"), tile_url=tiles.url, tile_credit="© Us") as server,
    ):
        server.tiles = tiles
        yield server


def opened(server, *children, rows=()):
    return server.open(screen(*children, model={"rows": list(rows)}, catalog="data"))


def test_all_of_it_is_accessible_and_fits_a_small_phone(server, visit):
    rows = [{**row, **PLACES[n % 2], "v": n + 1, "label": "Label"} for n, row in enumerate(ROWS)]
    tones = ("neutral", "info", "success", "warning", "danger")
    session = opened(
        server,
        TABLE,
        MAP,
        *UPLOAD,
        *({**chart(kind), "id": kind} for kind in ("bar", "line", "area", "pie")),
        *(component(tone, "Badge", text=tone, tone=tone) for tone in tones),
        component("p", "Progress", value=bind("/rows/0/v")),
        component("q", "Progress", label="Working"),
        rows=rows,
    )
    page = visit(session.url)
    page.get_by_text("Show the data").first.click()
    assert session.report["warnings"] == []
    assert violations(page) == []
    page.set_viewport_size({"width": 320, "height": 600})
    assert not page.evaluate(SCROLLS_SIDEWAYS)


@WITH_AND_WITHOUT_SCRIPT
def test_a_table_sorts_pages_and_acts(server, visit, scripted):
    rows = [{"id": n, "name": f"N{n}", "price": n + 1} for n in range(10_000)]
    session = opened(server, TABLE, rows=rows)
    page = visit(session.url, java_script_enabled=scripted)
    page.get_by_role("button", name="Next page").click()
    expect(page.locator("td").first).to_have_text("N2")
    if scripted:
        page.get_by_role("button", name="Next page").dblclick()
        expect(page.locator("td").first).to_have_text("N6")
        expect(page.get_by_role("button", name="Next page")).to_be_focused()
    for order in ("ascending", "descending"):
        page.get_by_role("button", name="Price").click()
        expect(page.locator("[aria-sort]")).to_have_attribute("aria-sort", order)
    page.get_by_role("button", name="buy").first.click(no_wait_after=True)
    assert until(page, session.actions)[0]["context"] == {"id": 9999}


def test_an_open_table_of_a_charts_data_stays_open_as_it_changes(server, visit):
    session = opened(server, chart("line"), rows=[{"v": 1}])
    page = visit(session.url)
    page.get_by_text("Show the data").click()
    session.send(data("/rows/-", {"v": 77}))
    expect(page.get_by_role("cell", name="77")).to_be_visible()
    assert (
        page.evaluate(
            "performance.getEntriesByType('resource').filter(r => /scripts/.test(r.name))"
        )
        == []
    )


@WITH_AND_WITHOUT_SCRIPT
def test_a_map_shows_tiles_zooms_and_its_pins_act(server, visit, scripted):
    session = opened(server, MAP, rows=PLACES)
    page = visit(session.url, java_script_enabled=scripted)
    server.tiles.asked.clear()
    page.get_by_role("button", name="Zoom out").click()
    until(page, lambda: any(path.startswith("/13/") for path in server.tiles.asked))
    page.get_by_title("B", exact=True).click(no_wait_after=True)
    assert until(page, session.actions)[0]["context"] == {"name": "B"}


def test_a_map_that_arrives_later_can_be_dragged(server, visit):
    session = server.open()
    page = visit(session.url)
    with page.expect_request_finished(lambda request: request.url.endswith("/Map.js")):
        session.send(screen(MAP, model={"rows": PLACES}, catalog="data"))
    pin = page.get_by_title("A", exact=True)
    before, place = pin.bounding_box(), page.locator(".a2-map-view").get_attribute("data-view")
    page.mouse.move(before["x"] + 60, before["y"])
    page.mouse.down()
    page.mouse.move(before["x"] + 160, before["y"] - 50, steps=3)
    page.mouse.up()
    expect(page.locator(".a2-map-view")).not_to_have_attribute("data-view", place)
    after = pin.bounding_box()
    assert round(after["x"] - before["x"]) == 100
    assert round(after["y"] - before["y"]) == -50


@WITH_AND_WITHOUT_SCRIPT
def test_a_file_goes_with_the_press(server, visit, scripted):
    session = opened(server, *UPLOAD)
    page = visit(session.url, java_script_enabled=scripted)

    def choose(content):
        page.get_by_label("CV").set_input_files(
            {"name": "é.txt", "mimeType": "text/plain", "buffer": content}
        )

    choose(b"x" * 100_000)
    if not scripted:
        page.get_by_role("button", name="send").click()
    expect(page.get_by_role("alert")).to_contain_text("too large")
    choose(b"hello")
    page.get_by_role("button", name="send").click(no_wait_after=True)
    file = until(page, session.actions)[0]["context"]["file"]
    assert session.http.get(f"{session.path}/files/{file['fileId']}").content == b"hello"
    expect(page.get_by_text("é.txt")).to_be_visible()
    page.get_by_role("button", name="Remove").click()
    expect(page.get_by_text("é.txt")).to_have_count(0)
    if scripted:
        page.get_by_role("button", name="send").click()
        assert contexts(page, session, 2)[1] == {"file": ""}
