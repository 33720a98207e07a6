"""Progress reports from slow calculations, which also let the caller cancel them."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done. An exception that it raises ends the work."""


def silent(share: float) -> None:
    """Ignore the progress report."""


def subprogress(progress: Progress, start: float, end: float) -> Progress:
    """Map a sub-task's progress onto [start, end]."""
    return lambda share: progress(start + (end - start) * min(share, 1.0))
