"""The operator's settings, from the environment."""

import hashlib
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Self
from urllib.parse import urlsplit

from auxo.shared.core.errors import AuxoError
from auxo.shared.core.limits import Limits


class SetupError(AuxoError):
    """The service cannot start. The message says what to do."""


@dataclass(frozen=True)
class Settings:
    redis_url: str = field(repr=False)  # may hold a password
    storage_url: str
    owners: Mapping[bytes, str]  # by the digest of each key
    limits: Limits
    retention_days: float  # 0 keeps everything

    @classmethod
    def from_environment(cls) -> Self:
        return cls(
            _url("AUXO_REDIS_URL", ("redis", "rediss", "unix")),
            _url("AUXO_STORAGE_URL", ("s3",)),
            _owners(os.environ.get("AUXO_API_KEYS", "")),
            limits_from_environment(),
            _amount("AUXO_RETENTION_DAYS", 0),
        )

    def owner_of(self, key: str) -> str | None:
        return self.owners.get(_digest(key))


def limits_from_environment() -> Limits:
    defaults = Limits(max_stored_bytes=0) if os.environ.get("AUXO_STORAGE_URL") else Limits()
    return Limits(
        **{
            limit.name: int(_amount(f"AUXO_{limit.name.upper()}", getattr(defaults, limit.name), 1))
            for limit in fields(Limits)
        }
    )


def _amount(name: str, default: float, least: float = 0) -> float:
    text = os.environ.get(name)
    if not text:
        return default
    if not re.fullmatch(r"\d{1,14}(\.\d+)?", text) or float(text) < least:
        raise SetupError("bad_setting", f"Set {name} to a plain number, {least} or more.")
    return float(text)


def _url(name: str, schemes: tuple[str, ...]) -> str:
    url = os.environ.get(name, "")
    if url and urlsplit(url).scheme not in schemes:
        starts = " or ".join(f"{scheme}://" for scheme in schemes)
        raise SetupError("bad_setting", f"Set {name} to a URL that starts with {starts}.")
    return url


def _owners(text: str) -> dict[bytes, str]:
    owners: dict[bytes, str] = {}
    for pair in filter(None, map(str.strip, text.split(","))):
        match = re.fullmatch(r"(\w[\w.@-]{0,63}):([!-~]+)", pair, re.ASCII)
        if not match or owners.setdefault(_digest(match[2]), match[1]) != match[1]:
            message = "Set AUXO_API_KEYS to owner:key,owner:key, with no key shared by two owners."
            raise SetupError("bad_setting", message)
    return owners


def _digest(key: str) -> bytes:
    """Keys are looked up by digest, so that the time taken tells nothing of them."""
    return hashlib.sha256(key.encode()).digest()
