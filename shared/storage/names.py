"""An owner's named references, with their versions."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass

from auxo.shared.storage.blobs import redis_errors
from auxo.shared.storage.store import Store, as_record, refusal


@dataclass(frozen=True)
class Version:
    name: str
    version: int
    origin: str
    blob: str
    created_at: int
    is_new: bool = False  # the name was free until this call

    @property
    def pinned(self) -> str:
        return f"{self.name}@{self.version}"


@dataclass(frozen=True)
class Names:
    store: Store
    owner: str

    def publish(self, name: str, origin: str, content: bytes, if_match: Iterable[str]) -> Version:
        """The same content again changes nothing. Other content needs the current version, or *."""
        published = self.store.call(
            "publish",
            owner=self.owner,
            name=name,
            origin=origin,
            sha256=hashlib.sha256(content).hexdigest(),
            if_match=dict.fromkeys(if_match, True),
            blobs=self.store.write(self.owner, {"content": content}),
        )
        return as_record(published, Version)

    def get(self, name: str, version: str | None = None) -> Version:
        if ":" in name or not (version is None or version.isdecimal()):
            raise refusal("not_found")
        found = self.store.call("reference", owner=self.owner, name=name, version=version)
        return as_record(found, Version)

    @redis_errors()
    def names(self) -> list[str]:
        return sorted(map(bytes.decode, self.store.redis.smembers(f"auxo:references:{self.owner}")))

    def delete(self, name: str) -> None:
        self.store.call("unpublish", owner=self.owner, name=name)
