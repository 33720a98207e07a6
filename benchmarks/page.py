"""From a slider's move to painted plots, in Chromium. Run `python -m benchmarks.page`."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from typing import Any

from playwright.sync_api import sync_playwright

import psdcore
from psdcore_app.sharing.explore import shared_page
from psdcore_app.state import State
from tests.browser.harness import BROWSER_FLAGS, find_browser, free_port, running, serving, wait_until_drawn

from .timing import heading, report

# The machine's speed drifts, so the two pages take turns.
_TURNS, _MOVES, _BASELINE_MOVES = 3, 5, 3
_CUT = "Signal acceptance"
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


class Slider:
    """One slider of a newly opened page."""

    def __init__(self, browser: Any, url: str, name: str | None) -> None:
        self.page = browser.new_page(viewport={"width": 1440, "height": 900})
        self.page.goto(url)
        wait_until_drawn(self.page)
        self.page.wait_for_timeout(2500)
        self.page.evaluate(_RECORDER)
        self._slider = self.page.get_by_role("slider", name=name, exact=True).last
        # A small step of the cut may cross no whole count, and so change no plot.
        self._keys = cycle(("PageUp", "PageUp", "PageDown", "PageDown") if name == _CUT else ("ArrowRight",))

    def move(self) -> float:
        """The milliseconds from a key press to the last paint that it causes."""
        self._slider.press(next(self._keys))
        self.page.wait_for_function(_SETTLED, polling=100)
        return float(self.page.evaluate("painted.at(-1)[1] - pressed"))


@contextmanager
def against_baseline() -> Iterator[tuple[str, Callable[[str, str, str, float], None]]]:
    """The page's address, and a function that times a slider and reports it."""
    port = free_port()
    url = f"http://127.0.0.1:{port}/"
    command = [sys.executable, "-m", "benchmarks.dynamic_maps", str(port)]
    with running(command, url, subprocess.DEVNULL), serving() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)
        baseline = Slider(browser, url, None)
        for _ in range(_TURNS * _MOVES):
            baseline.move()

        def compare(name: str, address: str, slider_name: str, wanted: float) -> None:
            slider, ours, theirs = Slider(browser, address, slider_name), [], []
            for _ in range(_TURNS):
                ours += [slider.move() for _ in range(_MOVES)]
                # Work that the last move left running would slow the baseline.
                baseline.page.wait_for_timeout(900)
                theirs += [baseline.move() for _ in range(_BASELINE_MOVES)]
            slider.page.close()
            report(name, statistics.median(ours), statistics.median(theirs), wanted)

        heading()
        yield server.url, compare


def main() -> None:
    with against_baseline() as (url, compare):
        for preset in sys.argv[1:] or psdcore.presets():
            moves = [("explore", "Total"), ("bands", "Total"), ("bands", _CUT)]
            if psdcore.preset(preset).noise.costly:
                moves += [(tab, name) for tab in ("explore", "bands") for name in ("Light yield", "Cross-talk")]
            for tab, slider in moves:
                address = f"{url}?preset={preset}&tab={tab}&cut.acceptance=0.5"
                compare(
                    f"{preset}, {tab}: {slider}", address, slider, 2 if preset.startswith(("paper", "ej301")) else 1
                )
        if not sys.argv[1:]:
            with tempfile.TemporaryDirectory() as folder:
                (file := Path(folder, "page.html")).write_bytes(shared_page(State()))
                compare("paper-gaussian as a shared file: Total", file.as_uri(), "Total", 2)


if __name__ == "__main__":
    main()
