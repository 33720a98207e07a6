"""Runs a view's computation so that slow work freezes no one's page."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from weakref import WeakKeyDictionary

import panel as pn
from panel.io.state import set_curdoc

from psdcore import Progress, PsdError

_LOG = logging.getLogger(__name__)

# Work as quick as the first needs no thread. Up to the second, a slider's is waited for and sent with its edit.
_QUICK_SECONDS, _AWAITED_SECONDS = 0.06, 0.25
_PROGRESS_SECONDS = 0.2
_POLL_SECONDS = 0.02
_START_SECONDS = 3.0
_CONNECTED_AT: WeakKeyDictionary[Any, float] = WeakKeyDictionary()
FAULT = "This failed through a fault in psdcore. The server's log has the details."


class _Cancelled(Exception):
    """Raised inside a computation, by its progress callback, once nobody wants the result."""


@dataclass(eq=False)
class _Job:
    compute: Callable[[Progress], Any]
    show: Callable[[Any], None]
    cost_class: object
    pause: float
    document: Any = field(default_factory=lambda: pn.state.curdoc)
    cancelled: threading.Event = field(default_factory=threading.Event)
    reported: float = field(default_factory=time.monotonic)
    seconds: float = 0.0
    outcome: Callable[[], None] | None = None

    def is_served(self) -> bool:
        return is_served(self.document)

    def later(self, callback: Callable[[], None]) -> None:
        """Run a callback on the server's thread, unless the visitor has left."""

        def in_document() -> None:
            with set_curdoc(self.document), pn.io.hold(self.document):
                callback()

        def when_heard() -> None:
            if not self.is_served():
                return
            if _is_starting(self.document):
                loop.call_later(_POLL_SECONDS, when_heard)
            else:
                self.document.add_next_tick_callback(in_document)

        with suppress(AttributeError):
            loop = self.document.session_context.server_context.application_context.io_loop
            loop.add_callback(when_heard)


def is_served(document: Any) -> bool:
    """False in a notebook or a script, where all work is done at once."""
    return getattr(document, "session_context", None) is not None


def _is_starting(document: Any) -> bool:
    """Whether the browser is still building the page, and would drop changes. Other clients never say, so time out."""
    with set_curdoc(document):
        if pn.state.loaded or not getattr(document.session_context.session, "connection_count", 0):
            return False
    return time.monotonic() - _CONNECTED_AT.setdefault(document, time.monotonic()) < _START_SECONDS


class Worker:
    """One computation at a time. Of the requests that come meanwhile only the newest runs, so none pile up."""

    def __init__(
        self,
        on_error: Callable[[str], None],
        on_slow: Callable[[], None] = lambda: None,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self._on_failure, self._on_slow, self._on_progress = on_error, on_slow, on_progress
        self._next: _Job | None = None
        self._running: _Job | None = None
        self._last_cost_class: object = None
        self._last_seconds = 0.0

    def request[T](
        self, compute: Callable[[Progress], T], show: Callable[[T], None], cost_class: object = None, pause: float = 0
    ) -> None:
        """Compute, and then show the result. If the last was quick and of the same `cost_class`, no thread is used.

        On a server, the computation starts `pause` seconds late, and not at all if it is cancelled by then.
        """
        self._next = _Job(compute, show, cost_class, pause)
        self._start_next()

    def cancel(self) -> None:
        self._next = None
        if self._running:
            self._running.cancelled.set()

    def _start_next(self) -> None:
        if self._running or not self._next:
            return
        job = self._running = self._next
        self._next = None
        if not job.is_served() or (
            self._last_seconds < _QUICK_SECONDS
            and job.cost_class is not None
            and job.cost_class == self._last_cost_class
        ):
            self._compute(job)
            self._finish(job)
            return

        # Whichever thread comes second to this lock shows the result.
        first = threading.Lock()

        def in_background() -> None:
            if not job.cancelled.wait(job.pause):
                self._compute(job)
            if not first.acquire(blocking=False):
                job.later(partial(self._finish, job))

        thread = threading.Thread(target=in_background, daemon=True)
        thread.start()
        patience = _QUICK_SECONDS if job.cost_class is None else _AWAITED_SECONDS
        thread.join(patience * (self._last_seconds < patience and not job.pause))
        if first.acquire(blocking=False):
            self._on_slow()
        else:
            self._finish(job)

    def _compute(self, job: _Job) -> None:
        served, started = job.is_served(), time.thread_time()

        def progress(share: float) -> None:
            if job.cancelled.is_set() or (served and not job.is_served()):
                raise _Cancelled
            if time.monotonic() - job.reported > _PROGRESS_SECONDS:
                job.reported = time.monotonic()
                job.later(lambda: None if job.cancelled.is_set() or job.outcome else self._on_progress(share))

        try:
            job.outcome = partial(job.show, job.compute(progress))
        except _Cancelled:
            job.cancelled.set()
        except PsdError as error:
            job.outcome = partial(self._on_failure, str(error))
        except Exception:
            _LOG.exception("A computation failed")
            job.outcome = partial(self._on_failure, FAULT)
        job.seconds = time.thread_time() - started

    def _finish(self, job: _Job) -> None:
        self._running, self._last_cost_class, self._last_seconds = None, job.cost_class, job.seconds
        if job.outcome and not job.cancelled.is_set():
            job.outcome()
        self._start_next()
