"""The server's memory as visitors upload a run, fit it and leave. Run `python -m benchmarks.uploads`."""

import tempfile
import time
from pathlib import Path

from playwright.sync_api import sync_playwright

from tests.browser.harness import BROWSER_FLAGS, find_browser, serving

from .data import write_run
from .timing import megabytes

_EVENTS = 2_000_000
_VISITS = 6
_SECONDS_TO_FORGET = 35


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, serving() as server, sync_playwright() as playwright:
        write_run(run := Path(folder, "run.csv"), _EVENTS)
        browser = playwright.chromium.launch(executable_path=find_browser(), args=BROWSER_FLAGS)
        print(f"A run of {run.stat().st_size / 1e6:.0f} MB. The server starts with {megabytes(server):.0f} MB.")
        for visit in range(1, _VISITS + 1):
            page = browser.new_page()
            page.goto(f"{server.url}?tab=data")
            page.get_by_label("Drop or choose a run").set_input_files(run)
            page.get_by_role("button", name="Use this scenario").wait_for(timeout=300_000)
            fitted = megabytes(server)
            page.close()
            time.sleep(_SECONDS_TO_FORGET)
            print(f"Visit {visit}: {fitted:.0f} MB with the fit, {megabytes(server):.0f} MB after", flush=True)


if __name__ == "__main__":
    main()
