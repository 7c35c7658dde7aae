"""The `a2ui-htmx` command. Heavy modules are imported by the commands that need them."""

import click

from .commands.chat import chat
from .commands.prompt import prompt
from .commands.serve import demo, serve
from .commands.tenants import tenants


@click.group(context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="a2ui-htmx")
def main() -> None:
    """Render A2UI on the server. Each option is also an A2UI_* variable."""


for command in (demo, serve, chat, prompt, tenants):
    main.add_command(command)
