"""From a slider's move to painted plots, with pile-up. Run `python -m benchmarks.pileup_page`."""

import statistics
import sys

from .page import paint_times, with_baseline
from .timing import report

_MOVES = ("explore", "Total"), ("explore", "Count rate"), ("bands", "Signal acceptance"), ("bands", "Count rate")


def main() -> None:
    with with_baseline() as (browser, url, baseline):
        for preset in sys.argv[1:] or ["alpha-beta", "liquid-argon", "argon-sipm"]:
            for tab, slider in _MOVES:
                address = f"{url}?preset={preset}&tab={tab}&cut.acceptance=0.5&pileup.rate=1e4"
                keys = ("PageUp", "PageUp", "PageDown", "PageDown") if "acceptance" in slider else ("ArrowRight",)
                times = paint_times(browser, address, slider, moves=7, keys=keys)
                report(f"{preset} with pile-up, {tab}: {slider}", statistics.median(times), baseline, 0.5)


if __name__ == "__main__":
    main()
