"""Where bulky values live. A blob is written once, under a new key, and never changed."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any, Protocol

import redis

from auxo.shared.core.errors import UnavailableError

_CHUNK_BYTES = 4 * 2**20  # Redis caps a value at 512 MB, and serves no one while it copies one


class Blobs(Protocol):
    """Each call raises UnavailableError if the store is down or full."""

    def put(self, key: str, data: bytes) -> None: ...

    def get(self, key: str) -> bytes:
        """Empty, or short, if the blob has been deleted."""

    def delete(self, keys: Sequence[str]) -> None: ...

    def check(self) -> None:
        """That the store takes writes."""


@contextmanager
def redis_errors() -> Iterator[None]:
    try:
        yield
    except redis.RedisError as error:
        is_full = isinstance(error, redis.OutOfMemoryError)
        state = "full" if is_full else f"not available ({type(error).__name__})"
        raise UnavailableError("storage_unavailable", f"Redis is {state}.") from error


@dataclass(frozen=True)
class RedisBlobs:
    """A blob is a list of chunks."""

    client: Any

    @redis_errors()
    def put(self, key: str, data: bytes) -> None:
        try:
            for start in range(0, len(data), _CHUNK_BYTES):
                self.client.rpush(_name(key), memoryview(data)[start : start + _CHUNK_BYTES])
        except redis.OutOfMemoryError:
            self.delete([key])
            raise

    @redis_errors()
    def get(self, key: str) -> bytes:
        chunks: list[bytes] = []
        while not chunks or len(chunks[-1]) == _CHUNK_BYTES:
            chunks.append(self.client.lindex(_name(key), len(chunks)) or b"")
        return b"".join(chunks)

    @redis_errors()
    def delete(self, keys: Sequence[str]) -> None:
        self.client.delete(*map(_name, keys))

    @redis_errors()
    def check(self) -> None:
        self.client.set("auxo:probe", "", px=1000)


def _name(key: str) -> str:
    return f"auxo:blob:{key}"
