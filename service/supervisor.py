"""`auxo serve`: the whole service on one machine, with each child restarted if it dies."""

import os
import signal
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import click
import redis

from auxo.service.data_folder import PrivateRedis, lock, own_key
from auxo.shared.core.logs import log, log_warning
from auxo.shared.core.settings import Settings, SetupError
from auxo.shared.storage.health import check_setup
from auxo.shared.storage.store import Store
from auxo.worker.processes import die_with

_STOP_SECONDS = 10
_RESTART_SECONDS = 1
_STARTING_SECONDS, _MAX_FALSE_STARTS = 60, 3


@dataclass
class _Child:
    name: str
    command: Callable[[], Sequence[str]]
    inherits: Sequence[int] = ()
    await_start: "Callable[[_Child], None] | None" = None  # raises SetupError if it does not start
    cause_file: Path | None = None  # where it says why it failed
    false_starts: int = 0  # in a row

    def start(self) -> None:
        self.started_at = time.monotonic()
        self.process = subprocess.Popen(
            self.command(),
            stdin=subprocess.DEVNULL,
            pass_fds=self.inherits,
            process_group=0,  # Ctrl-C reaches only the supervisor, which stops them in order
            preexec_fn=partial(die_with, os.getpid()),
        )
        log("process_started", process=self.name, process_id=self.process.pid)

    def revive(self) -> None:
        """Restart it if it has died, unless it keeps stopping with an error of its own."""
        status, age = self.process.poll(), time.monotonic() - self.started_at
        if status is None or age < _RESTART_SECONDS:
            return
        log_warning("process_died", process=self.name, status=status)
        self._kill_group()
        is_false_start = status > 0 and age < _STARTING_SECONDS and not self.await_start
        self.false_starts = self.false_starts + 1 if is_false_start else 0
        if self.false_starts == _MAX_FALSE_STARTS:
            raise SetupError("child_failed", f"The {self.name} cannot start: {self._cause()}")
        self.start()
        if self.await_start:
            self.await_start(self)

    def _cause(self) -> str:
        if self.cause_file and self.cause_file.exists():
            return self.cause_file.read_text()
        return "see the log above."

    def stop(self) -> None:
        self.process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(_STOP_SECONDS)
        self._kill_group()
        self.process.wait()

    def _kill_group(self) -> None:
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)


def serve(listener: socket.socket, folder: Path, workers: int) -> None:
    """Until SIGTERM or Ctrl-C."""
    stop = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, lambda *_: stop.set())
    settings = Settings.from_environment()
    with ExitStack() as stack:
        children: list[_Child] = []

        def launch(child: _Child) -> None:
            child.start()
            stack.callback(child.stop)
            children.append(child)
            if child.await_start:
                child.await_start(child)

        held = stack.enter_context(lock(folder))
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="auxo-")))
        private = None
        if not settings.redis_url:
            private = PrivateRedis(folder, scratch / "redis.sock")
            os.environ["AUXO_REDIS_URL"] = private.url
            os.environ["AUXO_PRIVATE_REDIS_FOLDER"] = str(private.files)
            started = partial(_await_redis, private, stop)
            launch(_Child("redis", private.prepare, [held.fileno()], started))
        check_setup(Store.current())
        has_key = any(not identity.read_only for identity in settings.identities.values())
        about_key = [] if has_key else [_use_own_key(folder / "api-key")]
        launch(_role(scratch, "worker", "--workers", workers))
        launch(_role(scratch, "api", "--fd", listener.fileno(), inherits=[listener.fileno()]))
        click.echo("\n".join([f"Auxo is at {_address(listener)}", *about_key]))
        while not stop.is_set():
            time.sleep(0.2)
            for child in children:
                child.revive()
            if private:
                private.tend_log(Store.current())


def _role(scratch: Path, name: str, *options: object, inherits: Sequence[int] = ()) -> _Child:
    command = [sys.executable, "-P", "-m", "auxo.service.child", scratch / name, name, *options]
    return _Child(name, lambda: list(map(str, command)), inherits, cause_file=scratch / name)


def _await_redis(private: PrivateRedis, stop: threading.Event, child: _Child) -> None:
    while not stop.is_set():
        with suppress(redis.RedisError), redis.Redis.from_url(private.url) as client:
            client.ping()
            return
        if (status := child.process.poll()) is not None:
            if status < 0:  # killed, and it will be restarted
                return
            raise SetupError("redis_failed", private.why_not_started())
        time.sleep(0.02)


def _use_own_key(file: Path) -> str:
    key, is_new = own_key(file)
    os.environ["AUXO_API_KEYS"] = f"default:{key}"
    may_show = is_new or sys.stdout.isatty()  # not at every start, if the output is being kept
    return f"API key: {key} (kept in {file})" if may_show else f"The API key is in {file}"


def _address(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
