"""Keeps the server's memory level as visitors come and go."""

import ctypes
import gc
import platform
import threading

_SECONDS_TO_RELEASE = 10
_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def settle() -> None:
    """Prepare the allocator and the garbage collector, once the libraries are loaded."""
    if _GLIBC:
        # Each thread would get a heap of its own, whose end is never given back.
        _GLIBC.mallopt(_M_ARENA_MAX, 1)
    # Once it has freed a block this large, glibc keeps smaller ones for reuse instead of faulting them in anew.
    bytes(8 << 20)
    # The libraries' objects never die, and without them each collection is short.
    gc.collect()
    gc.freeze()
    # A visitor's page is many small objects, which by default would set off a search for garbage every few widgets.
    gc.set_threshold(100_000, 20, 100)


def after_departure() -> None:
    """Free what a visitor has left behind, a little later."""
    timer = threading.Timer(_SECONDS_TO_RELEASE, _release, [_full_collections()])
    timer.daemon = True
    timer.start()


def _full_collections() -> int:
    return int(gc.get_stats()[-1]["collections"])


def _release(collections_at_departure: int) -> None:
    # Panel collects once nobody has left for five seconds, which on a busy server is never.
    if _full_collections() == collections_at_departure:
        gc.collect()
    # The C library keeps freed memory from the system.
    if _GLIBC:
        _GLIBC.malloc_trim(0)
