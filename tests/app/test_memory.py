"""The server frees what its visitors leave."""

import gc
import threading
import weakref

from psdcore_app.serving import memory
from psdcore_app.views.dashboard import Dashboard


def test_a_page_is_freed_though_no_collection_comes_by_itself(monkeypatch):
    monkeypatch.setattr(memory, "_SECONDS_TO_RELEASE", 0.01)
    freed = threading.Event()
    gc.disable()
    try:
        weakref.finalize(Dashboard().state, freed.set)
        assert not freed.is_set()
        memory.after_departure()
        assert freed.wait(20)
    finally:
        gc.enable()
