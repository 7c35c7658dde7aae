import pytest
from playwright.sync_api import expect

from ..support.server import command


@pytest.fixture(scope="module")
def demo():
    with command("demo", "--port", 0, env={}) as server:
        yield server


def book_a_table(page):
    page.get_by_role("button", name="Book Kado").click()
    page.get_by_role("button", name="Book table").click()
    expect(page.get_by_text("Enter a valid email address.")).to_be_visible()
    page.get_by_label("Name").fill("Ada")
    page.get_by_label("Email").fill("ada@example.com")
    page.get_by_label("Guests").fill("4")
    page.get_by_label("Terrace").check()
    page.get_by_role("button", name="Book table").click()
    expect(page.get_by_role("heading", name="Booking confirmed")).to_be_visible()
    expect(page.get_by_text("19:30, 4 guests")).to_be_visible()
    expect(page.get_by_text("Booked for Ada")).to_be_visible()
    page.get_by_role("button", name="Raise spending limit").click()
    expect(page.get_by_role("alert")).to_contain_text("“raise_limit” is not allowed")
    page.get_by_role("button", name="Approve").click()
    expect(page.get_by_text("Approved")).to_be_visible()


@pytest.mark.parametrize("script", [True, False])
def test_the_demo(demo, visit, script):
    page = visit(demo.url, java_script_enabled=script)
    page.wait_for_url("**/s/*/")
    book_a_table(page)
