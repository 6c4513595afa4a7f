"""Large inputs and results take many times their size in memory, so they take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from auxo.shared.core.errors import UnavailableError

READING, ANSWERING = threading.RLock(), threading.RLock()  # one of each in a process
_PATIENCE_SECONDS = 30


@contextmanager
def turn(lane: "threading.RLock") -> Iterator[None]:
    if not lane.acquire(timeout=_PATIENCE_SECONDS):
        raise UnavailableError("busy", "Other large requests are being served.")
    try:
        yield
    finally:
        lane.release()
