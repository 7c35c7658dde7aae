"""The main form flow in Firefox, driven by Mozilla's own Marionette."""

import shutil

import pytest

from ..support.server import command, eventually

FIREFOX = shutil.which("firefox-esr") or shutil.which("firefox")

# Whatever is not loopback goes to a proxy that is not there.
NO_NETWORK = {
    "network.proxy.type": 1,
    "network.proxy.http": "127.0.0.1",
    "network.proxy.http_port": 9,
    "network.proxy.ssl": "127.0.0.1",
    "network.proxy.ssl_port": 9,
    "network.proxy.failover_direct": False,
    "network.proxy.allow_bypass": False,
    "network.dns.disabled": True,
}

pytestmark = [
    pytest.mark.skipif(FIREFOX is None, reason="Firefox is not installed"),
    # Marionette's own dependencies use deprecated APIs and leave files open.
    pytest.mark.filterwarnings("ignore"),
]


@pytest.fixture
def firefox(tmp_path):
    from marionette_driver.marionette import Marionette

    driver = Marionette(
        bin=FIREFOX, port=0, headless=True, prefs=NO_NETWORK, gecko_log=str(tmp_path / "log")
    )
    driver.start_session()
    driver.timeout.implicit = 10
    yield driver
    driver.quit(in_app=False, clean=True)
    driver.cleanup()


def test_a_booking_with_checks_typing_and_a_denial(firefox):
    def find(xpath):
        return firefox.find_element("xpath", xpath)

    def box(label):
        return find(f"//input[@id = //label[. = '{label}']/@for]")

    def shows(words):
        return eventually(lambda: words in find("//body").text)

    with command("demo", "--port", 0) as demo:
        firefox.navigate(demo.url)
        find("//button[@aria-label = 'Book Kado']").click()
        find("//button[. = 'Book table']").click()
        assert shows("Enter a valid email address.")
        box("Name").send_keys("Ada")
        find("//input[@value = 'terrace']").click()
        box("Email").send_keys("ada@example.com\ue007")
        assert shows("Booked for Ada (ada@example.com)")
        find("//button[. = 'Raise spending limit']").click()
        assert shows("“raise_limit” is not allowed")
