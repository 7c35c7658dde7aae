import re
import subprocess
from pathlib import Path

from playwright.sync_api import expect

from ..support.server import command

README = (Path(__file__).parents[2] / "README.md").read_text("utf-8")


def test_an_open_page_follows_the_curl_example(tmp_path, visit):
    blocks = re.findall(r"```sh\n(.*?)```", README.partition("## Send it something")[2], re.DOTALL)
    start, opening, messages = blocks[:3]
    assert start == "A2UI_API_KEY=change-me a2ui-htmx serve\n"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with (
        command("serve", "--port", 0, cwd=tmp_path, env={"A2UI_API_KEY": "change-me"}) as server,
        subprocess.Popen(["sh"], **pipes) as shell,
    ):

        def run(script):
            print(
                script.replace("http://127.0.0.1:8000", server.url),
                "\necho",
                file=shell.stdin,
                flush=True,
            )
            return next(line for line in shell.stdout if line.strip())

        surfaces = visit(run(opening).strip()).locator(".a2-surface")
        shown = [[""], ["Service status"], ["Service statusAll systems operational"], []]
        for message, texts in zip(messages.split("\n\n"), shown, strict=True):
            assert run(message) == '{"accepted":1,"errors":[],"warnings":[]}\n'
            expect(surfaces).to_have_text(texts)
