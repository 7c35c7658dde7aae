"""The `validate` and `render` commands, which work on files of messages with no server."""

import sys
from collections.abc import Callable
from typing import IO, TYPE_CHECKING, Any, TypeVar

import click

from . import options

if TYPE_CHECKING:
    from ..sessions.ingest import LocatedDiagnostic
    from ..sessions.state import Session

F = TypeVar("F", bound=Callable[..., Any])


def _input_options(command: F) -> F:
    for option in (
        options.data_dir,
        options.tenants,
        click.option("--tenant", help="Use this tenant's catalogs."),
        click.option("--strict", is_flag=True, help="Refuse every deviation from the schema."),
    ):
        command = option(command)
    return command


@click.command()
@click.argument("files", nargs=-1, type=click.File("rb"))
@click.option("--json", "as_json", is_flag=True, help="Write the diagnostics as a JSON array.")
@_input_options
def validate(files: tuple[IO[bytes], ...], as_json: bool, **given: Any) -> None:
    """Report each problem in FILES, or in standard input. The exit status is 1 for an error."""
    import msgspec

    found = [
        (_name(file), diagnostic)
        for file in files or [_standard_input()]
        for diagnostic in _load(file, **given)[1]
    ]
    errors = sum(diagnostic.severity == "error" for _, diagnostic in found)
    if as_json:
        entries = [{"file": name, **msgspec.structs.asdict(one)} for name, one in found]
        click.echo(msgspec.json.format(msgspec.json.encode(entries)))
    else:
        for name, diagnostic in found:
            click.echo(_format_diagnostic(name, diagnostic))
        counts = {"error": errors, "warning": len(found) - errors}
        summary = [f"{n} {kind}" if n == 1 else f"{n} {kind}s" for kind, n in counts.items() if n]
        click.echo(", ".join(summary) or "No faults.")
    sys.exit(errors > 0)


@click.command()
@click.argument("file", type=click.File("rb"), required=False)
@click.option(
    "--output", "-o", type=click.File("wb"), default="-", help="[default: standard output]"
)
@click.option("--locale", default="en-US", show_default=True)
@click.option("--timezone", default="UTC", show_default=True)
@_input_options
def render(file: IO[bytes] | None, output: IO[bytes], **given: Any) -> None:
    """Write the messages in FILE, or in standard input, as one self-contained HTML page."""
    from ..static_html import rendered

    file = file or _standard_input()
    session, diagnostics, css = _load(file, **given)
    for diagnostic in diagnostics:
        click.echo(_format_diagnostic(_name(file), diagnostic), err=True)
    has_errors = any(diagnostic.severity == "error" for diagnostic in diagnostics)
    if has_errors and not session.surfaces:
        raise click.ClickException("There is nothing to show, so nothing was written.")
    output.write(rendered(session, css=css).page.encode())
    sys.exit(has_errors)


def _load(
    file: IO[bytes],
    tenant: str | None,
    strict: bool,
    locale: str = "en-US",
    timezone: str = "UTC",
    **given: Any,
) -> tuple["Session", list["LocatedDiagnostic"], str]:
    """Apply a file to a new session. Returns that, its diagnostics and the tenant's CSS."""
    from ..protocol.readers import Document
    from ..render.urls import ANY_PUBLIC_HOST
    from ..sessions.ingest import apply_document
    from ..static_html import lone_session
    from .bootstrap import read_settings, read_tenant

    try:
        document = Document(file.read().decode("utf-8"))
    except UnicodeDecodeError as error:
        raise click.ClickException(f"{_name(file)} is not UTF-8; save it as UTF-8.") from error
    try:
        session, css = lone_session(locale, timezone, [ANY_PUBLIC_HOST], strict), ""
    except ValueError as error:
        raise click.UsageError(str(error)) from error
    if tenant or given["tenants"]:
        owner = read_tenant(read_settings(given), tenant or "default")
        session.surfaces.offered, css = owner.catalogs, owner.css
    return session, apply_document(session, document, document.entries), css


def _standard_input() -> IO[bytes]:
    if sys.stdin.isatty():
        raise click.UsageError("Name a file, or pipe messages in.")
    return sys.stdin.buffer


def _name(file: IO[bytes]) -> str:
    return click.format_filename(getattr(file, "name", "<stdin>"))


def _format_diagnostic(name: str, diagnostic: "LocatedDiagnostic") -> str:
    color = "red" if diagnostic.severity == "error" else "yellow"
    severity = click.style(diagnostic.severity, fg=color)
    place = f"{diagnostic.pointer}: " if diagnostic.pointer else ""
    words = place + diagnostic.message
    # It quotes the agent's text, which must not send escape sequences to the terminal.
    printable = "".join(one if one.isprintable() else ascii(one)[1:-1] for one in words)
    return f"{name}:{diagnostic.line}: {severity}: {printable}"
