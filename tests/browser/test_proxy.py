"""The shipped nginx configuration, with HTTP/2, in front of a server under a path prefix."""

import ssl
import subprocess
from pathlib import Path

import httpx
import pytest
from playwright.sync_api import expect

from ..support.a2ui import bind, button, data, screen, text
from ..support.programs import nginx, renderer
from ..support.server import Server, free_port
from .helpers import contexts

SHIPPED = (Path(__file__).parents[2] / "deploy/nginx.conf").read_text()
CERTIFICATE = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out certificate.pem -subj /CN=a"


@pytest.mark.parametrize("location", ["location / {", "location /ui/ { rewrite ^/ui(.*) $1 break;"])
def test_a_page_works_whether_the_proxy_keeps_the_prefix_or_strips_it(tmp_path, visit, location):
    openssl = ["openssl", *CERTIFICATE.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(openssl, cwd=tmp_path, check=True, capture_output=True)
    port = free_port()
    url = f"https://127.0.0.1:{port}/ui"
    with renderer(tmp_path / "renderer", public_url=url) as behind:
        site = (
            SHIPPED.replace("renderer:8000", f"127.0.0.1:{behind.port}")
            .replace("8443", f"127.0.0.1:{port}")
            .replace("/etc/nginx/tls", str(tmp_path))
            .replace("location / {", location)
        )
        trust = ssl.create_default_context(cafile=tmp_path / "certificate.pem")
        with (
            nginx(tmp_path / "nginx", port, site) as proxy,
            httpx.Client(base_url=url, verify=trust, trust_env=False) as pool,
        ):
            session = Server(url, pool).open(screen(text("t", bind("/v")), button("go")))
            page = visit(session.url, ignore_https_errors=True)
            session.send(data("/v", "Live"))
            expect(page.get_by_text("Live")).to_be_visible()
            page.reload()
            page.get_by_role("button", name="go").click()
            assert contexts(page, session, 1) == [{}]
            protocol = page.evaluate(
                "performance.getEntriesByType('navigation')[0].nextHopProtocol"
            )
            assert protocol == "h2"
            assert page.url == f"{url}/s/{session.id}/"
            assert pool.get("/metrics").status_code == 404
            page.close()
    assert session.id in (log := proxy.log.read_text())
    assert session.url.partition("=")[2] not in log
