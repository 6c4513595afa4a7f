"""A Celery prefork worker."""

import time
from functools import cache
from multiprocessing.sharedctypes import RawValue
from typing import Any

from billiard.util import get_logger
from celery import signals
from celery.worker.consumer import Consumer
from celery.worker.state import maybe_shutdown

from auxo.shared.core.logs import start_logging
from auxo.shared.jobs.registry import preload
from auxo.shared.storage.health import check_setup
from auxo.shared.storage.queue import Queue
from auxo.shared.storage.store import Store
from auxo.worker.broker import TASK, celery_app
from auxo.worker.slot import Slot
from auxo.worker.sweeper import start_sweeping

_stop_asked_at = RawValue("d", 0)  # shared with the pool's processes


def run_worker(processes: int) -> int:
    """Until SIGTERM or Ctrl-C; gives the exit status."""
    check_setup(Store.current())
    preload()
    get_logger().propagate = True  # or the pool's errors would not be JSON
    app = celery_app()
    app.task(name=TASK)(_work)
    signals.setup_logging.connect(lambda **_: start_logging(), weak=False)
    signals.worker_process_init.connect(_open_slot)
    signals.worker_ready.connect(lambda **_: start_sweeping(Queue(Store.current())), weak=False)
    signals.worker_shutting_down.connect(_note_stop)
    worker = app.Worker(
        concurrency=processes,
        pool_cls="prefork",
        consumer_cls=_PromptConsumer,
        quiet=True,
        redirect_stdouts=False,
        without_gossip=True,
        without_heartbeat=True,
        without_mingle=True,
    )
    worker.start()
    return int(worker.exitcode or 0)


class _PromptConsumer(Consumer):  # type: ignore[misc]
    def ensure_connected(self, connection: Any) -> Any:
        """Each second, where Celery's own wait between attempts grows to 30 s."""
        return connection.ensure_connection(
            interval_start=1, interval_step=0, callback=maybe_shutdown
        )


@cache
def _slot() -> Slot:
    """One in each process of the pool."""
    return Slot(Queue(Store.current()), _stopping_for)


def _work() -> None:
    _slot().work()


def _open_slot(**_: object) -> None:
    _slot()


def _note_stop(**_: object) -> None:
    _stop_asked_at.value = _stop_asked_at.value or time.monotonic()


def _stopping_for() -> float:
    return float(_stop_asked_at.value and time.monotonic() - _stop_asked_at.value)
