"""From a slider's move to painted plots, with pile-up. Run `python -m benchmarks.pileup_page`."""

import sys

from .page import against_baseline

_MOVES = ("explore", "Total"), ("explore", "Count rate"), ("bands", "Signal acceptance"), ("bands", "Count rate")


def main() -> None:
    with against_baseline() as (url, compare):
        for preset in sys.argv[1:] or ["alpha-beta", "liquid-argon", "argon-sipm"]:
            for tab, slider in _MOVES:
                address = f"{url}?preset={preset}&tab={tab}&cut.acceptance=0.5&pileup.rate=1e4"
                compare(f"{preset} with pile-up, {tab}: {slider}", address, slider, 0.5)


if __name__ == "__main__":
    main()
