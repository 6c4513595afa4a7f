"""Processes that must not outlive the one that started them."""

import os
import signal

from celery.platforms import set_pdeathsig


def die_with(parent: int) -> None:
    """Have the kernel kill this process when `parent` dies, by kill -9 too (Linux only)."""
    set_pdeathsig("SIGKILL")
    if os.getppid() != parent:
        signal.raise_signal(signal.SIGKILL)
