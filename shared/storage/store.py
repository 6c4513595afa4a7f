"""One process's connection to the records in Redis and to the blobs that they hold."""

import os
import secrets
from collections.abc import Mapping
from functools import cached_property
from importlib.resources import files
from typing import Any, Self, TypeVar

import msgspec
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry

from auxo.shared.core import codec
from auxo.shared.core.errors import (
    AuxoError,
    ConflictError,
    InputError,
    NotFoundError,
    UnavailableError,
)
from auxo.shared.core.settings import Settings
from auxo.shared.storage.blobs import Blobs, RedisBlobs, redis_errors

T = TypeVar("T")

_WRITE_GRACE_MS = 600_000  # a blob that no record holds by then is erased
_SCRIPT = "\n".join(
    files(__package__).joinpath(f"lua/{name}.lua").read_text()
    for name in ("common", "blobs", "records", "queue", "lifecycle", "names", "dispatch")
)
_LIMITED = {"max_stored_bytes": "stored bytes", "max_unfinished_jobs": "unfinished jobs"}
_REFUSALS: dict[str, tuple[type[AuxoError], str]] = {
    "not_found": (NotFoundError, "Nothing of yours has that id or name."),
    "other_storage": (
        UnavailableError,
        "AUXO_STORAGE_URL is not the one this Redis was used with.",
    ),
    "too_slow": (UnavailableError, "Storage took too long."),
    "idempotency_mismatch": (InputError, "This Idempotency-Key was used with another request."),
    "name_taken": (ConflictError, "That name has other content: send its ETag as If-Match."),
    "version_mismatch": (ConflictError, "If-Match does not name the current version."),
}


class Store:
    _by_process: dict[int, Any] = {}  # noqa: RUF012

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.redis: Any = redis.Redis.from_url(
            settings.redis_url,
            socket_timeout=3,
            socket_connect_timeout=2,
            max_connections=1000,
            retry=Retry(NoBackoff(), 0),
        )
        self._script = self.redis.register_script(_SCRIPT)

    @classmethod
    def current(cls) -> Self:
        """This process's own, since connections must not cross a fork."""
        if os.getpid() not in cls._by_process:
            cls._by_process[os.getpid()] = cls(Settings.from_environment())
        store: Self = cls._by_process[os.getpid()]
        return store

    @cached_property
    def blobs(self) -> Blobs:
        if not self.settings.storage_url:
            return RedisBlobs(self.redis)
        from auxo.shared.storage.s3 import S3Blobs

        return S3Blobs(self.settings.storage_url)

    @redis_errors()
    def call(self, operation: str, **arguments: Any) -> Any:
        """One atomic operation of the Lua script. Arguments that are None are left out."""
        limits = self.settings.limits
        arguments = {name: value for name, value in arguments.items() if value is not None}
        arguments |= {name: getattr(limits, name) for name in _LIMITED}
        arguments |= {"format": codec.FORMAT, "storage": self.settings.storage_url.rstrip("/")}
        answer = msgspec.json.decode(self._script(args=[operation, codec.to_json(arguments)]))
        refused = answer and answer.get("refused")
        if refused in _LIMITED:
            raise limits.refusal(refused, _LIMITED[refused])
        if refused:
            raise refusal(refused)
        return answer

    def write(self, owner: str, contents: Mapping[str, bytes], token: str = "") -> dict[str, str]:
        """The keys of new blobs, by name. They are erased unless a record takes hold of them.

        With a lease's `token`, that is done as soon as the lease is given up.
        """
        keys = {
            name: f"{owner}/{len(data)}-{secrets.token_hex(16)}{token}"
            for name, data in contents.items()
        }
        self.call("reserve", blobs=keys, grace_ms=_WRITE_GRACE_MS)
        for name, data in contents.items():
            self.blobs.put(keys[name], data)
        return keys

    def read(self, key: str) -> bytes:
        data = self.blobs.get(key)
        if len(data) != size_of(key):
            raise NotFoundError("data_erased", "The stored data is gone.")
        return data

    def check(self) -> None:
        """That Redis, and S3 if it is used, take writes."""
        RedisBlobs(self.redis).check()
        if self.settings.storage_url:
            self.blobs.check()

    def purge(self) -> None:
        """Delete the blobs that are due."""
        while keys := self.call("trash")["blobs"].split():
            self.blobs.delete(keys)
            self.call("purged", blobs=keys)


def size_of(key: str) -> int:
    return int(key.partition("/")[2].partition("-")[0])


def refusal(code: str) -> AuxoError:
    error, message = _REFUSALS[code]
    return error(code, message)


def as_record(fields: Mapping[str, Any], shape: type[T]) -> T:
    """A record from Redis, whose fields are all text, as a dataclass."""
    codec.check_format(int(fields["format"]))
    return msgspec.convert(fields, shape, strict=False)
