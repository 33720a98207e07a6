"""Side-by-side timing."""

import statistics
import time
from collections.abc import Callable, Mapping
from typing import Any

import psutil


def race(contenders: Mapping[str, Callable[[], object]], rounds: int = 15) -> dict[str, float]:
    """Median milliseconds. The contenders take turns, so that they share the machine's moods."""
    times: dict[str, list[float]] = {name: [] for name in contenders}
    for _ in range(rounds):
        for name, call in contenders.items():
            started = time.perf_counter()
            call()
            times[name].append(1e3 * (time.perf_counter() - started))
    return {name: statistics.median(each) for name, each in times.items()}


def report(name: str, ours: float, baseline: float, target: float) -> None:
    """`target` is the least speed-up that is wanted; below 1 it is an allowed slow-down."""
    ratio = baseline / ours
    verdict = "met" if ratio >= target else "MISSED"
    print(f"{name:<58}{ours:9.2f} ms{baseline:10.2f} ms{ratio:8.2f}x  (wanted {target:.3g}x: {verdict})", flush=True)


def heading() -> None:
    print(f"{'':<58}{'psdcore':>12}{'baseline':>13}{'speed-up':>9}")


def megabytes(server: Any) -> float:
    """The memory of all the server's processes. What they share counts once."""
    first = psutil.Process(server.pid)
    return float(sum(each.memory_full_info().pss for each in (first, *first.children())) / 1e6)
