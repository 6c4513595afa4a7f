"""The data folder of `auxo serve`: its lock, its key and its private Redis."""

import fcntl
import os
import secrets
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

import redis

from auxo.shared.core.logs import log
from auxo.shared.core.settings import SetupError

_LOCK_SECONDS = 3
_REWRITE_EVERY_SECONDS = 10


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
    _erasures_rewritten: bytes | None = None
    _rewritten_at: float = 0

    def __post_init__(self) -> None:
        self._client: Any = redis.Redis.from_url(self.url, socket_timeout=1)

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
        self._erasures_rewritten = None  # a rewrite may have died with the last server
        files = self.folder / "redis"
        files.mkdir(mode=0o700, exist_ok=True)
        for leftover in files.rglob("temp-rewriteaof-*"):  # of a crash; it may hold erased data
            leftover.unlink()
        link = self.folder / "redis.sock"
        link.unlink(missing_ok=True)
        link.symlink_to(self.socket)
        settings = {
            "port": 0,
            "unixsocket": self.socket,
            "unixsocketperm": 600,
            "dir": files.absolute(),
            "logfile": "redis.log",
            "loglevel": "warning",
            "crash-log-enabled": "no",  # it quotes commands
            "save": "",
            "appendonly": "yes",
            "appendfsync": "always",
            "aof-use-rdb-preamble": "no",  # plain commands open in any Redis or Valkey
            "maxmemory-policy": "noeviction",
            "maxmemory": os.environ.get("AUXO_REDIS_MAX_MEMORY", 0),
        }
        return [
            program,
            *(str(word) for name, to in settings.items() for word in (f"--{name}", to)),
        ]

    def forget_erased(self) -> None:
        """Deleted data stays in Redis's log on disk until that is rewritten."""
        if time.monotonic() - self._rewritten_at < _REWRITE_EVERY_SECONDS:
            return
        with suppress(redis.RedisError):  # down, or rewriting already: next time
            erasures = self._client.get("auxo:erasures")
            failed = self._client.info("persistence")["aof_last_bgrewrite_status"] != "ok"
            if failed or erasures != self._erasures_rewritten:
                self._client.bgrewriteaof()
                self._erasures_rewritten, self._rewritten_at = erasures, time.monotonic()
                log("redis_log_rewritten")
