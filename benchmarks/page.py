"""From a slider's move to painted plots, in Chromium. Run `python -m benchmarks.page`."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import psdcore
from psdcore_app.sharing.explore import shared_page
from psdcore_app.state import State
from tests.browser.harness import BROWSER_FLAGS, find_browser, free_port, running, serving, wait_until_drawn

from .timing import heading, report

# Notes each key press, and the end of each frame in which a plot was painted.
_RECORDER = """() => {
  window.painted = []
  addEventListener("keydown", () => { window.pressed = performance.now(); window.painted = [] }, true)
  for (const view of Bokeh.index.all_views()) {
    if (!view.repainted) continue
    view.repainted.connect(() => setTimeout(() => window.painted.push([view.model.id, performance.now()])))
  }
}"""
_SETTLED = """() => new Set(painted.map(([id]) => id)).size >= 3 && performance.now() - painted.at(-1)[1] > 250"""


def paint_times(
    browser: Any,
    url: str,
    slider_name: str | None,
    moves: int = 21,
    pause: float = 0,
    on_ready: Callable[[], object] = lambda: None,
    keys: tuple[str, ...] = ("ArrowRight",),
) -> list[float]:
    """The milliseconds from each key press on the slider to the last paint that it causes."""
    page = browser.new_page(viewport={"width": 1440, "height": 900})
    page.goto(url)
    wait_until_drawn(page)
    page.wait_for_timeout(2500)
    page.evaluate(_RECORDER)
    slider = page.get_by_role("slider", name=slider_name, exact=True).last
    on_ready()
    times = []
    for move in range(moves):
        slider.press(keys[move % len(keys)])
        page.wait_for_function(_SETTLED, polling=100)
        times.append(page.evaluate("painted.at(-1)[1] - pressed"))
        time.sleep(pause)
    page.close()
    return times


@contextmanager
def with_baseline() -> Iterator[tuple[Any, str, float]]:
    """A browser, the page's address, and the baseline's milliseconds."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    command = [sys.executable, "-m", "benchmarks.dynamic_maps", str(port)]
    with running(command, url, subprocess.DEVNULL), serving() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)
        baseline = statistics.median(paint_times(browser, url, None))
        heading()
        yield browser, server.url, baseline


def main() -> None:
    with with_baseline() as (browser, url, baseline):
        for preset in sys.argv[1:] or psdcore.presets():
            moves = [("explore", "Total"), ("bands", "Total"), ("bands", "Signal acceptance")]
            if psdcore.preset(preset).noise.costly:
                moves += [(tab, name) for tab in ("explore", "bands") for name in ("Light yield", "Cross-talk")]
            for tab, slider in moves:
                address = f"{url}?preset={preset}&tab={tab}&cut.acceptance=0.5"
                wanted = 2 if preset.startswith(("paper", "ej301")) else 1
                # A small step of the cut may cross no whole count, and so change no plot.
                keys = (
                    ("ArrowRight",) if slider != "Signal acceptance" else ("PageUp", "PageUp", "PageDown", "PageDown")
                )
                times = paint_times(browser, address, slider, keys=keys)
                report(f"{preset}, {tab}: {slider}", statistics.median(times), baseline, wanted)
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "page.html")).write_bytes(shared_page(State()))
            times = paint_times(browser, file.as_uri(), "Total", moves=11)
            report("paper-gaussian as a shared file: Total", statistics.median(times), baseline, 2)


if __name__ == "__main__":
    main()
