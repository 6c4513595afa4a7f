"""Recovery and housekeeping. Every worker does both, so none is needed more than another."""

import threading
import time
from collections.abc import Callable

from auxo.shared.core.errors import UnavailableError
from auxo.shared.core.logs import log, log_error
from auxo.shared.storage.blobs import redis_errors
from auxo.shared.storage.queue import Queue
from auxo.worker.broker import QUEUE, wake

_EVERY_SECONDS = 2


def start_sweeping(queue: Queue) -> None:
    """In two threads, so that a slow S3 does not hold up recovery."""
    for chore in (_recover, _tidy):
        threading.Thread(target=_repeat, args=(chore, queue), daemon=True).start()


def _repeat(chore: Callable[[Queue], None], queue: Queue) -> None:
    while True:
        try:
            chore(queue)
        except UnavailableError as error:
            log(error.code, detail=error.message)
        except Exception:
            log_error("sweep_crashed")
        time.sleep(_EVERY_SECONDS)


@redis_errors()
def _recover(queue: Queue) -> None:
    if queue.sweep() and not queue.store.redis.llen(QUEUE):
        wake()


def _tidy(queue: Queue) -> None:
    if expired := queue.expire():
        log("expired", ids=expired)
    queue.store.purge()
