"""The `a2ui-htmx` command. Heavy modules are imported by the commands that need them."""

import click

from .chat import chat
from .files import render, validate
from .prompt import prompt
from .serve import demo, serve, studio
from .tenants import tenants


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="a2ui-htmx")
def main() -> None:
    """Render A2UI on the server. A server's options are also A2UI_* variables."""


for command in (demo, serve, chat, studio, validate, render, prompt, tenants):
    main.add_command(command)
