"""Runs a view's computation off the server's thread, so that slow work freezes no one's page."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

import panel as pn
from panel.io.state import set_curdoc

from psdcore import Progress, PsdError

_T = TypeVar("_T")
_LOG = logging.getLogger(__name__)

# A result this quick is shown in the same breath as the edit that asked for it.
_QUICK_SECONDS = 0.04
_PROGRESS_SECONDS = 0.2


class Cancelled(Exception):
    """Raised inside a computation, by its progress callback, once nobody wants the result."""


class Worker:
    """One computation at a time. Of the requests that come meanwhile only the newest runs, so none pile up."""

    def __init__(
        self,
        on_error: Callable[[str], None],
        on_slow: Callable[[], None] = lambda: None,
        on_progress: Callable[[float], None] = lambda share: None,
    ) -> None:
        self._on_error, self._on_slow, self._on_progress = on_error, on_slow, on_progress
        self._next: tuple[Callable[[Progress], Any], Callable[[Any], None]] | None = None
        self._cancelled: threading.Event | None = None
        self._was_quick = True

    def request(self, compute: Callable[[Progress], _T], show: Callable[[_T], None]) -> None:
        self._next = compute, show
        if self._cancelled is None:
            self._start()

    def cancel(self) -> None:
        self._next = None
        if self._cancelled:
            self._cancelled.set()

    def _start(self) -> None:
        assert self._next is not None
        (compute, show), self._next = self._next, None
        cancelled = self._cancelled = threading.Event()
        document = pn.state.curdoc
        served = document is not None and document.session_context is not None
        outcomes: list[Callable[[], None]] = []
        handed_over, finished, reported = threading.Lock(), threading.Event(), time.monotonic()

        def later(callback: Callable[[], None]) -> None:
            def in_document() -> None:
                with set_curdoc(document), pn.io.hold(document):
                    callback()

            # The visitor may have left since the work began.
            with suppress(AttributeError):
                if document is not None and document.session_context is not None:
                    document.add_next_tick_callback(in_document)

        def progress(share: float) -> None:
            nonlocal reported
            if cancelled.is_set() or (served and getattr(document, "session_context", None) is None):
                raise Cancelled
            if time.monotonic() - reported > _PROGRESS_SECONDS:
                reported = time.monotonic()
                later(lambda: None if cancelled.is_set() or finished.is_set() else self._on_progress(share))

        def finish() -> None:
            self._cancelled = None
            if not cancelled.is_set():
                outcomes[0]()
            if self._next and self._cancelled is None:
                self._start()

        def run() -> None:
            started = time.monotonic()
            outcomes.append(self._outcome(partial(compute, progress), show))
            self._was_quick = time.monotonic() - started < _QUICK_SECONDS
            second = not handed_over.acquire(blocking=False)
            finished.set()
            if second:
                later(finish)

        if not served:
            run()
        else:
            wait = _QUICK_SECONDS * self._was_quick
            threading.Thread(target=run, daemon=True).start()
            finished.wait(wait)
            # Whichever thread comes second to the lock shows the result.
            if handed_over.acquire(blocking=False):
                self._on_slow()
                return
        finish()

    def _outcome(self, compute: Callable[[], _T], show: Callable[[_T], None]) -> Callable[[], None]:
        try:
            return partial(show, compute())
        except Cancelled:
            return lambda: None
        except PsdError as error:
            return partial(self._on_error, str(error))
        except Exception:
            _LOG.exception("A computation failed")
            return partial(
                self._on_error,
                "This could not be computed, through a fault in psdcore. The server's log has the details.",
            )
