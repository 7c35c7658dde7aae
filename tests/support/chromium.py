"""The Chromium on PATH, unable to reach anything but this machine."""

import os
import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-gpu",
]


@contextmanager
def chromium(*arguments):
    """With none on PATH or in `CHROMIUM`, Playwright uses its own."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=[*_ARGUMENTS, *arguments])
        try:
            yield browser
        finally:
            browser.close()
