import random

import pytest

from a2ui_htmx.catalog.catalog import BUILT_IN
from a2ui_htmx.protocol.limits import Limits
from a2ui_htmx.render.catalog_source import read_folder

from ..support.a2ui import bind, component, data, screen
from ..support.catalogs import CUSTOM, catalog, local_with
from ..support.data_catalog import MAP, PLACES, ROWS, TABLE, UPLOAD, chart
from ..support.local import Local
from ..support.server import bearer, running
from ..support.tiles import PIXEL, tile_server


def showing(*children, rows, **options):
    return Local(screen(*children, model={"rows": rows}, catalog="data"), **options)


def use(local, label):
    local.post(press=local.page.one(f'[aria-label="{label}"]').attributes["value"])


def cells(local, column=1):
    return [cell.text() for cell in local.page.all(f"tbody td:nth-child({column})")]


def test_a_table_formats_sorts_and_pages_without_the_agent():
    local = showing(TABLE, rows=ROWS, language="de-DE", strict=True)
    assert cells(local, 2) == ["10,00\xa0€", "9,50\xa0€"]
    assert cells(local, 3) == ["1 März 2027", "31 Dez. 2026"]
    orders = []
    for label in ("Price", "Price", "Price", "Name", "On"):
        local.press(label)
        orders.append(cells(local)[0])
    assert orders == ["école", "Zinc", "Zinc", "<b>", "école"]
    use(local, "Nächste Seite")
    assert cells(local) == ["<b>"]
    assert "3–3 von 3" in local.page.text
    assert local.events == []
    assert list(local.fresh_renders()) == [local.view.render()] * 2
    local.send(data("/", {"rows": ROWS[:2]}))
    assert cells(local) == ["école", "Zinc"]


def test_a_rows_button_is_checked_and_never_lands_on_another_row():
    local = showing(TABLE, rows=ROWS)
    local.press("Name")
    assert local.press("buy", 0).notice == "checks_failed"
    assert local.page.errors == ["No price"]
    shown = local.page.button("buy", 1)
    local.post(press=shown)
    assert local.context == {"id": 2}
    local.send(data("/rows", ROWS[1:]))
    assert local.post(press=shown).notice == "stale"


def test_ten_thousand_rows_cost_one_page_of_html():
    local = showing(TABLE, rows=[{"id": n, "name": f"N{n}", "price": -n} for n in range(10_000)])
    local.press("Price")
    assert cells(local) == ["N9999", "N9998"]
    assert len(local.page.html) < 6000
    local.send(data("/rows/5/name", "Elsewhere"))
    assert local.patch == ""


def test_bars_stand_on_zero_in_proportion_and_follow_the_data():
    local = showing(chart("bar"), rows=[{"label": "a", "v": 30}, {"label": "b", "v": -10}])
    assert [tick.text() for tick in local.page.all(".a2-ticks span")] == [
        "30",
        "20",
        "10",
        "0",
        "-10",
    ]
    assert (
        local.page.one(".bars").attributes["d"]
        == "M8.80 75.0V0.0h32.40V75.0zM58.80 75.0V100.0h32.40V75.0z"
    )
    local.send(data("/rows/1/v", 1234))
    assert cells(local, 2) == ["30", "1,234"]


def test_a_line_has_gaps_and_keeps_its_peaks_when_it_is_thinned():
    rows = [{"v": None if 4000 < n < 5000 else 100 if n == 7777 else 0} for n in range(10_000)]
    path = showing(chart("line"), rows=rows).page.one(".line").attributes["d"]
    assert path.count("M") == 2
    assert "77.78 0.0" in path
    assert len(path) < 9000


def test_a_pie_gathers_its_smallest_slices():
    local = showing(chart("pie"), rows=[{"label": f"S{n}", "v": n} for n in range(-1, 11)])
    legend = [entry.text() for entry in local.page.all(".a2-legend li")]
    assert legend[0] == "S10 18%"
    assert legend[-1] == "Other 11%"
    assert len(legend) == 8


@pytest.mark.parametrize("seed", range(20))
def test_odd_data_never_breaks_a_component(seed):
    rng = random.Random(seed)
    odd = [None, "", "x", True, 0, -1, 1e308, 5e-324, 10**30, "12", [], {}, "0001-01-01", 89, 179.9]
    keys = ("v", "label", "name", "price", "on", "lat", "lng")
    rows = [
        rng.choice([*odd[:3], *[{k: rng.choice(odd) for k in keys}] * 9]) for _ in range(seed % 7)
    ]
    charts = [
        {**chart(kind, valueType="percent"), "id": kind} for kind in ("bar", "line", "area", "pie")
    ]
    progress = component("p", "Progress", value=bind("/rows/0/v"), max=bind("/rows/1/v"))
    local = showing(TABLE, MAP, *charts, progress, rows=rows)
    for label in ("Name", "Price", "On"):
        local.press(label)
    assert local.report.errors == []
    assert local.page.all(".a2-unavailable") == []


def pins(local):
    return [
        (float(p.attributes["x"][:-1]), float(p.attributes["y"][:-1]))
        for p in local.page.all("[y$='%']")
    ]


def test_a_map_follows_its_pins_until_the_viewer_moves_it():
    local = showing(MAP, rows=PLACES[:1])
    assert pins(local) == [(50, 50)]
    assert local.page.all("image") == []
    local.send(data("/rows/-", PLACES[1]), data("/rows/-", {"name": "not placed yet"}))
    (west, south), (east, north) = fitted = pins(local)
    assert 10 < west < 50 < east < 90
    assert 10 < north < 50 < south < 90
    use(local, "Zoom out")
    assert pins(local)[1][0] == pytest.approx(50 + (east - 50) / 2, abs=0.01)
    use(local, "Show all places")
    local.press("2 B")
    assert pins(local) == fitted
    assert len(local.events) == 1
    assert local.context == {"name": "B"}


def test_pins_on_both_sides_of_the_date_line_are_neighbours():
    local = showing(MAP, rows=[{"lat": -17, "lng": 179}, {"lat": -17, "lng": -179}])
    assert [round(x) for x, _ in pins(local)] == [22, 78]


def test_the_server_adds_the_tile_key_and_shows_it_to_no_one(tmp_path, caplog):
    for key, status in (("right-key", 200), ("wrong-key", 502)):
        with (
            tile_server("right-key") as tiles,
            running(tmp_path, tile_url=tiles.url, tile_key=key, tile_credit="© Us") as server,
        ):
            session = server.open(screen(MAP, model={"rows": PLACES[:1]}, catalog="data"))
            page = session.page()
            answer = server.http.get(f"/s/{session.id}/{page.all('image')[0].attributes['href']}")
            assert answer.status_code == status
            assert (answer.content == PIXEL) == (status == 200)
            assert tiles.asked == ["/15/17872/11362.png"]
            assert "© Us" in page.text
            assert key not in page.html + answer.text + caplog.text


def test_a_file_reaches_only_its_sessions_agent_and_only_by_a_press(server):
    session, other = (server.open(screen(*UPLOAD, catalog="data")) for _ in range(2))
    assert session.post_file("..\\..\\cv.txt", b"<script>").status_code == 204
    assert session.events() == []
    assert "fileId" not in server.http.get(session.path).text
    session.post({"press": session.page().button("send")})
    file = session.actions()[0]["context"]["file"]
    assert file["name"] == "cv.txt"
    assert file["type"] == "text/plain"
    assert file["size"] == 8
    path = f"/files/{file['fileId']}"
    got = server.http.get(session.path + path, headers=bearer(session.token))
    assert got.content == b"<script>"
    assert got.headers["content-disposition"] == "attachment"
    assert got.headers["content-type"] == "application/octet-stream"
    assert server.http.get(other.path + path, headers=bearer(other.token)).status_code == 404


@pytest.mark.parametrize(
    ("name", "content", "told"),
    [
        ("a.exe", b"1", "kind of file"),
        ("a.png", b"0123456789", "too large"),
        ("b.png", b"2", "no room"),
    ],
)
def test_a_refused_file_stops_the_press_and_says_why(tmp_path, name, content, told):
    with running(tmp_path, limits=Limits(files_bytes=40)) as server:
        session = server.open(screen(*UPLOAD, catalog="data"))
        session.post_file("kept.TXT", b"1")
        answer = session.post_file(name, content, press=session.page().button("send"))
        assert answer.status_code == 422
        assert told in answer.text
        assert session.events() == []
        assert "kept.TXT" in session.page().text


def test_it_is_an_ordinary_folder_catalog_and_others_can_extend_it():
    messages = screen(TABLE, model={"rows": ROWS}, catalog="data")
    expected = Local(messages).page.text
    assert local_with(read_folder(BUILT_IN / "data"), messages).page.text == expected
    extended = local_with(
        {"catalog": catalog(), "extends": "data"},
        screen(TABLE, model={"rows": ROWS}, catalog=CUSTOM),
    )
    assert extended.page.text == expected
    assert ".a2-pager" in extended.view.render().css


def test_small_ticks_differ_and_dates_sort_by_their_instant():
    ticks = showing(chart("bar"), rows=[{"v": 0.0004}]).page.all(".a2-ticks span")
    assert [tick.text() for tick in ticks][:2] == ["0.0004", "0.0003"]
    rows = [
        {"name": "later", "on": "2026-11-01T06:15Z"},
        {"name": "first", "on": "2026-11-01T05:45Z"},
    ]
    local = showing(TABLE, rows=rows, timezone="America/New_York")
    local.press("On")
    assert cells(local) == ["first", "later"]
