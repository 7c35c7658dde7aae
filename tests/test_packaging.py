"""The product, installed away from the checkout."""

import re
import shutil
import site
import subprocess
import sys
from pathlib import Path

import pytest

from .support.local import Page
from .support.server import command

ROOT = Path(__file__).parents[1]


def run(*arguments, **options):
    subprocess.run(list(map(str, arguments)), check=True, capture_output=True, **options)


def what_the_dockerfile_copies(target):
    target.mkdir()
    for line in re.findall(r"^COPY (.+) \S+$", (ROOT / "Dockerfile").read_text(), re.MULTILINE):
        for name in line.split():
            if (ROOT / name).is_dir():
                leftovers = shutil.ignore_patterns("__pycache__", "*.egg-info")
                shutil.copytree(ROOT / name, target / name, ignore=leftovers)
            else:
                shutil.copy(ROOT / name, target)
    return target


def wheel(source):
    run(sys.executable, "-m", "build", "--no-isolation", source)
    return next((source / "dist").glob("*.whl"))


def git_url(source):
    run("git", "init", cwd=source)
    run("git", "add", ".", cwd=source)
    run(
        "git",
        "-c",
        "user.name=t",
        "-c",
        "user.email=t@example.com",
        "commit",
        "-m",
        "t",
        cwd=source,
    )
    return f"git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_the_demo_runs_when_installed(tmp_path, package):
    environment = tmp_path / "environment"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    # The dependencies are lent by path. That runs no .pth file, so the checkout stays unseen.
    (own,) = environment.glob("lib/*/site-packages")
    (own / "lent.pth").write_text(site.getsitepackages()[0])
    built = package(what_the_dockerfile_copies(tmp_path / "source"))
    options = ["--no-deps", "--no-build-isolation", "--ignore-installed"]
    run(environment / "bin/python", "-m", "pip", "install", *options, built)

    with command("demo", "--port", 0, program=environment / "bin/a2ui-htmx", cwd=tmp_path) as demo:
        page = Page(demo.http.get("/", follow_redirects=True).text)
        assert "Osteria Lume" in page.text
        for script in page.all("script"):
            demo.http.get(script.attributes["src"].removeprefix("../..")).raise_for_status()
    assert (own / "a2ui_htmx/static/vendor/LICENSE").is_file()
