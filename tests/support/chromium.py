"""The Chromium on PATH, unable to reach anything but this machine."""

import os
import shutil

_ARGUMENTS = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost",
    "--no-proxy-server",
    "--disable-quic",
    "--disable-gpu",
]


def chromium(playwright, *arguments):
    """With none on PATH or in `CHROMIUM`, Playwright uses its own."""
    path = os.environ.get("CHROMIUM") or shutil.which("chromium")
    return playwright.chromium.launch(executable_path=path, args=[*_ARGUMENTS, *arguments])
