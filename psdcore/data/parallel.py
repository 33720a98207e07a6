"""Processes the blocks of a long run on threads, which helps because numpy and Arrow release the GIL."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor

CHUNK = 1 << 17
"""Events in a block."""
_THREADS = min(os.cpu_count() or 1, 4)


def in_parallel[Block, Result](work: Callable[[Block], Result], blocks: Iterable[Block]) -> Iterator[Result]:
    """Yield `work` of each block, in order. If the caller stops early, blocks that have not started are dropped."""
    with ThreadPoolExecutor(_THREADS) as pool:
        yield from pool.map(work, blocks)
