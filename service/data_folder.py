"""The data folder of `auxo serve`: its lock, its key and its private Redis."""

import fcntl
import os
import re
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import redis

from auxo.shared.core.errors import UnavailableError
from auxo.shared.core.logs import log, log_warning
from auxo.shared.core.settings import SetupError
from auxo.shared.storage.disk import Disk
from auxo.shared.storage.store import Store

_LOCK_SECONDS = 3
_REWRITE_EVERY_SECONDS = 10
_LEAST_GROWTH_BYTES = 64 * 2**20  # as in Redis's own rule, which rewrites a log that has doubled


def lock(folder: Path) -> IO[bytes]:
    """Held until the file is closed. Two services on one folder would corrupt it."""
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        file = (folder / "lock").open("ab")
    except OSError as error:
        message = f"Cannot write to {folder} ({error.strerror}): choose another with --data-dir."
        raise SetupError("bad_folder", message) from error
    for _ in range(10 * _LOCK_SECONDS):  # the last service's processes may still be dying
        with suppress(BlockingIOError):
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            return file
        time.sleep(0.1)
    raise SetupError("folder_in_use", f"Another Auxo uses {folder}: stop it, or use --data-dir.")


def own_key(file: Path) -> tuple[str, bool]:
    """The key kept in `file`, and whether it is new."""
    is_new = not (file.exists() and file.read_text().strip())
    if is_new:
        file.touch(mode=0o600)
        file.write_text(secrets.token_hex(24) + "\n")
    return file.read_text().strip(), is_new


@dataclass
class PrivateRedis:
    """Listens only on a socket that others cannot open, and syncs every write before it answers."""

    folder: Path
    socket: Path  # not in the folder, whose path may be too long for a socket's
    _is_rewriting: bool = False
    _rewritten_at: float = -_REWRITE_EVERY_SECONDS
    _log_bytes_at_start: int = 0

    @property
    def files(self) -> Path:
        return (self.folder / "redis").absolute()

    @property
    def url(self) -> str:
        return f"unix://{self.socket}"

    def prepare(self) -> list[str]:
        """Ready the folder for a start, and give the command."""
        program = shutil.which("redis-server") or shutil.which("valkey-server")
        if not program:
            message = (
                "No Redis found: install redis-server or valkey-server, or set AUXO_REDIS_URL."
            )
            raise SetupError("no_redis", message)
        self._is_rewriting = False  # a rewrite may have died with the last server
        self.files.mkdir(mode=0o700, exist_ok=True)
        with suppress(FileNotFoundError):
            self._log_bytes_at_start = (self.files / "redis.log").stat().st_size
        for leftover in self.files.rglob("temp-rewriteaof-*"):
            leftover.unlink()  # a crash left it, and it may hold erased data
        link = self.folder / "redis.sock"
        link.unlink(missing_ok=True)
        link.symlink_to(self.socket)
        settings = {
            "port": 0,
            "unixsocket": self.socket,
            "unixsocketperm": 600,
            "dir": self.files,
            "logfile": "redis.log",
            "loglevel": "warning",
            "crash-log-enabled": "no",  # it quotes commands
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "aof-use-rdb-preamble": "no",  # plain commands open in any Redis or Valkey
            "auto-aof-rewrite-percentage": 0,  # Redis would try without looking for room
            "maxmemory-policy": "noeviction",
            "maxmemory": os.environ.get("AUXO_REDIS_MAX_MEMORY", 0),
        }
        return [
            program,
            *(str(word) for name, to in settings.items() for word in (f"--{name}", to)),
        ]

    def why_not_started(self) -> str:
        """From what Redis has written to its own log since its last start."""
        said, where = "", self.files / "redis.log"
        with suppress(OSError):
            said = where.read_bytes()[self._log_bytes_at_start :].decode(errors="replace")
        if re.search(r"(reading|loading) .*(append only file|AOF)|Invalid AOF manifest", said):
            manifest = self.files / "appendonlydir/appendonly.aof.manifest"
            return (
                f"Redis's log of writes is damaged. Restore a backup; or copy {self.folder}, and "
                f"run `redis-check-aof --fix {manifest}`, which drops all from the damage on."
            )
        last = said.strip().rpartition("\n")[2].partition(" # ")[2]
        return f"Redis 7 or later must start, and did not: see {where}. {last}".strip()

    def tend_log(self, store: Store) -> None:
        """Rewrite Redis's log of writes when it holds erased data, or takes too much room."""
        with suppress(redis.RedisError, UnavailableError):  # Redis is down: next time
            state = store.redis.info("persistence")
            if state["aof_rewrite_in_progress"] or state["aof_rewrite_scheduled"]:
                return
            if self._is_rewriting:
                self._end_rewrite(store, succeeded=state["aof_last_bgrewrite_status"] == "ok")
            elif time.monotonic() > self._rewritten_at + _REWRITE_EVERY_SECONDS:
                self._begin_rewrite_if_due(store, state)

    def _begin_rewrite_if_due(self, store: Store, state: dict[str, Any]) -> None:
        disk = Disk(self.files, store.redis)
        needed, room = disk.rewrite_bytes(), disk.room_bytes()
        excess = state["aof_current_size"] - needed
        is_due = (
            any(store.redis.hmget("auxo:erasure", "log", "rewrite"))
            or state["aof_last_bgrewrite_status"] != "ok"
            or excess > min(max(needed, _LEAST_GROWTH_BYTES), room + needed / 20)
        )
        if is_due and disk.can_rewrite():  # or the attempt would fill the disk, and kill Redis
            store.call("begin_rewrite")
            store.redis.bgrewriteaof()
            self._is_rewriting, self._rewritten_at = True, time.monotonic()

    def _end_rewrite(self, store: Store, succeeded: bool) -> None:
        if succeeded:
            store.call("end_rewrite")
            log("redis_log_rewritten")
        else:
            log_warning("redis_log_not_rewritten", detail=f"See {self.files / 'redis.log'}.")
        self._is_rewriting = False
