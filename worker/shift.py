"""A pool process at work: claim a part, keep its lease while the fitter runs it, report the end."""

import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field

from auxo.shared.core.errors import UnavailableError
from auxo.shared.core.limits import LimitError
from auxo.shared.core.logs import log
from auxo.shared.core.notices import Notice
from auxo.shared.storage.queue import LEASE_SECONDS, Lease, Queue
from auxo.worker.broker import wake
from auxo.worker.fitter import Fitter
from auxo.worker.parts import OUT_OF_MEMORY, Outcome

_WATCH_SECONDS = 0.1
_RENEW_SECONDS = 0.5
_UNRENEWED_SECONDS = LEASE_SECONDS / 2  # leaves time for a last call to time out before it lapses
_STOP_GRACE_SECONDS = 3
_MAX_IDLE_GROWTH_BYTES = 256 * 2**20
_OUT_OF_TIME = Notice("out_of_time", "The job ran past its time limit (AUXO_MAX_JOB_SECONDS).")
_DIED = Notice(
    "process_died", "The job's process died three times, most likely for lack of memory."
)


class _Abandoned(Exception):
    """The part goes back to the queue, if its job goes on. The argument is the cause."""


@dataclass
class Shift:
    queue: Queue
    stopping_for: Callable[[], float]  # seconds since the worker was told to stop, or 0
    fitter: Fitter = field(default_factory=Fitter)
    last_job: str | None = None
    renewed_at: float = 0

    def work(self) -> None:
        """Take parts until none is waiting."""
        with suppress(UnavailableError):  # the lease lapses, and the sweep starts over
            may_wake = True
            while not self.stopping_for() and (lease := self.queue.claim()):
                self._see_through(lease, wake_another=may_wake and lease.more)
                may_wake = not lease.more
        self._fitter_for(None).rest()

    def _fitter_for(self, job: str | None) -> Fitter:
        """A fresh one if the last has died, or holds much memory from another job."""
        fitter, is_new_job = self.fitter, job != self.last_job
        if not fitter.is_idle or (is_new_job and fitter.grown_bytes > _MAX_IDLE_GROWTH_BYTES):
            fitter.kill()
            self.fitter = Fitter()
        self.last_job = job
        return self.fitter

    def _see_through(self, lease: Lease, wake_another: bool) -> None:
        claimed_at = self.renewed_at = time.monotonic()
        fitter = self._fitter_for(lease.job)
        facts = {"job": lease.job, "part": lease.part, "owner": lease.owner, "fitter": fitter.pid}
        try:
            fitter.start(lease)
            log("part_started", **facts)
            if wake_another:
                wake()
            log("part_ended", outcome=self._report(lease, self._watch(lease)), **facts)
        except _Abandoned as cause:
            fitter.kill()
            log("part_ended", outcome=str(cause), **facts)
            self.queue.give_back(lease, str(cause), round(1000 * (self.renewed_at - claimed_at)))
        except (EOFError, OSError):
            fitter.kill()
            time.sleep(0.5)  # if the whole worker is being killed, this is no fault of the job's
            log("part_ended", outcome=_DIED.code, **facts)
            self.queue.fail(lease, _DIED, retry=True)

    def _watch(self, lease: Lease) -> Outcome:
        limits, spent_ms = self.queue.store.settings.limits, lease.spent_ms
        while not (outcome := self.fitter.wait(_WATCH_SECONDS)):
            if self.stopping_for() > _STOP_GRACE_SECONDS:
                raise _Abandoned("worker_stopped")
            if self._unrenewed_ms > 1000 * _RENEW_SECONDS:
                spent_ms = self._renew(lease) or spent_ms
            if self.fitter.grown_bytes > limits.max_job_memory_bytes:
                break
            if spent_ms > 1000 * limits.max_job_seconds:
                break
        out_of_time = spent_ms > 1000 * limits.max_job_seconds
        if outcome and not out_of_time:
            return outcome
        self.fitter.kill()
        return Outcome(error=_OUT_OF_TIME if out_of_time else OUT_OF_MEMORY)

    @property
    def _unrenewed_ms(self) -> int:
        return round(1000 * (time.monotonic() - self.renewed_at))

    def _renew(self, lease: Lease) -> int | None:
        """The job's running time, or None if Redis is away and the lease still safe."""
        asked_at = time.monotonic()
        try:
            spent_ms = self.queue.renew(lease, self._unrenewed_ms)
        except UnavailableError:
            if self._unrenewed_ms < 1000 * _UNRENEWED_SECONDS:
                return None
            spent_ms = None
        if spent_ms is None:
            raise _Abandoned("lease_lost")
        self.renewed_at = asked_at
        return spent_ms

    def _report(self, lease: Lease, outcome: Outcome) -> str:
        if outcome.outage:
            time.sleep(1)
            raise _Abandoned("storage_unavailable")
        error = outcome.error
        if not error:
            try:
                self.queue.deliver(lease, outcome.blobs, outcome.share, self._unrenewed_ms)
                return "done"
            except LimitError as refusal:
                error = Notice(refusal.code, refusal.message)
        self.queue.fail(lease, error)
        return error.code
