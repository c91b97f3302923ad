"""Everything that a site can set, from `MAMMORANK_*` environment variables."""

from datetime import time
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from platformdirs import user_data_path
from pydantic import BeforeValidator, Field, HttpUrl, SecretStr, ValidationError, model_validator
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from mammorank.errors import SetupError, describe
from mammorank.scoring.bundle import default_folder

Port = Annotated[int, Field(ge=1, le=65535)]


def _split(value: object) -> object:
    if isinstance(value, str):
        return [part.strip() for part in value.split(",") if part.strip()]
    return value


_COMMA_SEPARATED = BeforeValidator(_split)


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="MAMMORANK_", env_ignore_empty=True, frozen=True)

    data_dir: Path = Field(default_factory=lambda: user_data_path("mammorank", appauthor=False))
    database_url: SecretStr | None = None
    model: Path = Field(default_factory=default_folder)
    device: Literal["auto", "cpu", "cuda"] = "auto"
    audit_at: time = time(2, 0)
    alert_url: HttpUrl | None = None
    listen_on: IPv4Address = IPv4Address("0.0.0.0")
    """For the listeners below. Each is off until it has a port, and answers only its peers."""
    mllp_port: Port | None = None
    mllp_peers: Annotated[tuple[IPv4Network, ...], NoDecode, _COMMA_SEPARATED] = ()

    @model_validator(mode="after")
    def _listeners_have_peers(self) -> Self:
        if self.mllp_port and not self.mllp_peers:
            raise ValueError(
                "MAMMORANK_MLLP_PORT needs MAMMORANK_MLLP_PEERS, the senders' addresses"
            )
        return self

    def sealed_off(self, data_dir: Path) -> "Settings":
        """The same model, with none of the site's database, listeners or destinations."""
        return Settings.model_construct(data_dir=data_dir, model=self.model, device=self.device)


def read_settings(**overrides: Any) -> Settings:
    try:
        return Settings(**overrides)
    except ValidationError as error:
        faults = describe(error.errors(), lambda name: f"MAMMORANK_{name.upper()}")
        raise SetupError(faults) from None
