"""The workers' side of the job records: a part is held by a lease, and only its holder counts."""

import secrets
from collections.abc import Mapping
from dataclasses import dataclass

import msgspec

from auxo.shared.core import codec
from auxo.shared.core.notices import Notice
from auxo.shared.storage.blobs import redis_errors
from auxo.shared.storage.records import MS_PER_DAY
from auxo.shared.storage.store import Store

LEASE_SECONDS = 10
_MAX_TRIES = 3
_WORKER_ALIVE_MS = 6_000


@dataclass(frozen=True)
class Lease:
    id: str
    job: str
    owner: str
    kind: str
    part: int  # one past the last part is the step that combines them
    blobs: dict[str, str]  # `order` and `cohort`; to combine, each part's piece too
    spent_ms: int  # the job's running time so far
    more: bool  # other parts are waiting

    @property
    def token(self) -> str:
        return self.id.split()[-1]


@dataclass(frozen=True)
class Queue:
    store: Store

    def claim(self) -> Lease | None:
        found = self.store.call("claim", token=secrets.token_hex(8), lease_ms=LEASE_SECONDS * 1000)
        return msgspec.convert(found, Lease, strict=False) if found else None

    def renew(self, lease: Lease, worked_ms: int) -> int | None:
        """The job's running time in ms, or None if the lease is lost or the job has ended."""
        held = self.store.call(
            "renew", lease=lease.id, lease_ms=LEASE_SECONDS * 1000, worked_ms=worked_ms
        )
        return int(held["spent_ms"]) if held else None

    def deliver(self, lease: Lease, blobs: Mapping[str, str], share: float, worked_ms: int) -> None:
        """A part's piece, or the `result`, which ends the job."""
        self.store.call("deliver", lease=lease.id, blobs=blobs, share=share, worked_ms=worked_ms)

    def fail(self, lease: Lease, error: Notice, *, retry: bool = False) -> None:
        """With `retry`, the job fails only on its third try."""
        max_tries = _MAX_TRIES if retry else None
        error_json = codec.to_json(error).decode()
        self.store.call("fail", lease=lease.id, error=error_json, max_tries=max_tries)

    def give_back(self, lease: Lease, cause: str, wasted_ms: int) -> None:
        """For another worker to take. It counts neither as a try nor as running time."""
        self.store.call("give_back", lease=lease.id, cause=cause, wasted_ms=wasted_ms)

    def sweep(self) -> int:
        """Take back lapsed leases, and note that a worker lives. Counts the waiting parts."""
        return int(self.store.call("sweep", alive_ms=_WORKER_ALIVE_MS)["waiting"])

    def expire(self) -> list[str]:
        """Delete the jobs and datasets whose time is up, and give their ids."""
        retention_ms = round(self.store.settings.retention_days * MS_PER_DAY)
        return [
            id
            for noun in ("job", "dataset")
            for id in self.store.call("expire", type=noun, retention_ms=retention_ms)["ids"].split()
        ]

    @redis_errors()
    def has_worker(self) -> bool:
        return bool(self.store.redis.exists("auxo:worker"))

    @redis_errors()
    def counts(self) -> tuple[int, int, dict[str, float]]:
        """Parts waiting, parts running, and the totals by "metric kind label"."""
        calls = self.store.redis.pipeline(transaction=False)
        waiting, running, totals = (
            calls.get("auxo:waiting").zcard("auxo:leases").hgetall("auxo:metrics").execute()
        )
        return int(waiting or 0), running, {name.decode(): float(n) for name, n in totals.items()}
