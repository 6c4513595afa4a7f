"""Large inputs and results take many times their size in memory, so they take turns."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from auxo.shared.core.errors import UnavailableError

READING, ANSWERING = threading.RLock(), threading.RLock()  # one of each in a process
_COMPUTING = threading.Lock()
_PATIENCE_SECONDS = 30


@contextmanager
def turn(lane: "threading.RLock") -> Iterator[None]:
    if not lane.acquire(timeout=_PATIENCE_SECONDS):
        raise UnavailableError("busy", "Other large requests are being served.")
    try:
        yield
    finally:
        lane.release()


@contextmanager
def in_single_file() -> Iterator[None]:
    """For speed alone, so no one waits long.

    Arrow lets go of the GIL in each of its calls. With many threads in small computations, handing
    the GIL around costs more than the work does.
    """
    has_turn = _COMPUTING.acquire(timeout=0.05)
    try:
        yield
    finally:
        if has_turn:
            _COMPUTING.release()
