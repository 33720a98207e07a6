"""How long work reports its progress, and is stopped."""

from collections.abc import Callable

Progress = Callable[[float], None]
"""Called with the share of the work that is done. An exception that it raises ends the work."""


def silent(share: float) -> None:
    """Reports to no one."""


def stage(progress: Progress, start: float, end: float) -> Progress:
    """For a step that takes the whole from `start` to `end`."""
    return lambda share: progress(start + (end - start) * min(share, 1.0))
