"""Giving freed memory back to the system. Allocators keep it, which doubles a large file's peak."""

import ctypes

import pyarrow as pa

_MANY_ROWS, _LARGE_BYTES = 2_000_000, 2**27
_MALLOC_TRIM = getattr(ctypes.pythonapi, "malloc_trim", None)  # only glibc has it


def return_memory() -> None:
    pa.default_memory_pool().release_unused()
    if _MALLOC_TRIM:
        _MALLOC_TRIM(0)


def return_memory_if_large(rows: int = 0) -> None:
    """A smaller table is read sooner if the next step can use the same memory again."""
    if rows > _MANY_ROWS or pa.total_allocated_bytes() > _LARGE_BYTES:
        return_memory()
