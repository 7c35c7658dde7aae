"""What an operator can set. Each is also an `A2UI_*` variable; docs/configuration.md lists them."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, DirectoryPath, Field, HttpUrl, PositiveInt, SecretStr
from pydantic_settings import BaseSettings, SettingsConfigDict

from .protocol.limits import Limits


def _redis_url(url: SecretStr) -> SecretStr:
    if not url.get_secret_value().startswith(("redis://", "rediss://", "unix://")):
        raise ValueError("expected a URL such as redis://localhost:6379")
    return url


def _tile_url(url: SecretStr) -> SecretStr:
    text = url.get_secret_value()
    if not (
        text.startswith(("https://", "http://")) and all(f"{{{one}}}" in text for one in "zxy")
    ):
        raise ValueError(
            "expected a URL such as https://tiles.example.com/{z}/{x}/{y}.png?key={key}"
        )
    return url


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
    store: Annotated[SecretStr, AfterValidator(_redis_url)] | None = None
    workers: PositiveInt = 1
    api_key: SecretStr | None = None
    admin_key: SecretStr | None = None
    tenants: DirectoryPath | None = None
    secret_key: SecretStr | None = None
    link_seconds: PositiveInt = 15 * 60
    viewer_seconds: PositiveInt = 7 * 24 * 3600
    session_seconds: PositiveInt = 30 * 24 * 3600
    idle_seconds: PositiveInt = 300
    stall_seconds: PositiveInt = 30
    memory_bytes: PositiveInt = 512 * 1024 * 1024
    requests_per_second: PositiveInt = 5000
    log_format: Literal["json", "text"] | None = None
    studio: bool = False
    strings_dir: DirectoryPath | None = None
    tile_url: Annotated[SecretStr, AfterValidator(_tile_url)] | None = None
    tile_key: SecretStr = SecretStr("")
    tile_credit: str = ""
    limits: Limits = Limits()
