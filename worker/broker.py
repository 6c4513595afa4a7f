"""The Celery app. A message says only "look for work"; the job records say what the work is."""

from functools import cache
from typing import Any

from celery import Celery
from kombu.exceptions import KombuError
from redis import RedisError

from auxo.shared.core.logs import log
from auxo.shared.storage.store import Store

QUEUE = "auxo:wake"
TASK = "auxo.work"


@cache
def celery_app() -> Any:
    url = Store.current().settings.redis_url
    app = Celery("auxo")
    app.conf.update(
        broker_url=url.replace("unix://", "redis+socket://", 1),
        broker_use_ssl={"ssl_cert_reqs": "required"} if url.startswith("rediss://") else False,
        broker_transport_options={
            "ack_emulation": False,  # a lost message is harmless: the sweep sends another
            "max_retries": 0,
            "socket_connect_timeout": 2,
            "socket_timeout": 3,
            "socket_keepalive": True,
        },
        broker_channel_error_retry=True,  # a full Redis answers with errors
        task_default_queue=QUEUE,
        task_ignore_result=True,
        task_publish_retry=False,
        worker_enable_remote_control=False,  # with it, a worker crashes when Redis restarts
        worker_disable_prefetch=True,  # a busy host leaves the message to an idle one
        worker_prefetch_multiplier=1,
    )
    return app


def wake() -> None:
    """Wake one idle worker. If this fails, the next sweep does it."""
    try:
        celery_app().send_task(TASK)
    except (KombuError, RedisError, OSError):
        log("wake_failed")
