"""What an operator can set. Each is also an `A2UI_*` variable; docs/configuration.md lists them."""

from pathlib import Path

from pydantic import DirectoryPath, Field, HttpUrl, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from .protocol.limits import Limits


class SetupError(Exception):
    """The server cannot start as it is set up. The text says what to change."""


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="A2UI_",
        env_nested_delimiter="__",
        env_ignore_empty=True,
        hide_input_in_errors=True,
    )

    host: str = "127.0.0.1"
    port: int = Field(default=8000, ge=0, le=65535)
    public_url: HttpUrl | None = None
    data_dir: Path = Path("a2ui-data")
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    tenants: DirectoryPath | None = None
    secret_key: SecretStr | None = None
    link_seconds: PositiveInt = 15 * 60
    viewer_seconds: PositiveInt = 7 * 24 * 3600
    strings_dir: DirectoryPath | None = None
    limits: Limits = Limits()
