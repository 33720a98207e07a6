"""Leakage and efficiency against the count rate."""

import math

import numpy as np

import psdcore
from psdcore import CountRates, Floats, Progress, Scenario

from ..plots.count_rate import count_rate_charts, totals_in_words
from ..text.words import from_log, number, share
from . import Finding

DEFAULT_TARGET = 1e-3


def count_rate_finding(
    scenario: Scenario, rates: Floats | None, leakage: float, low: float | None, high: float | None, progress: Progress
) -> Finding:
    found = psdcore.against_count_rate(scenario, rates, leakage=leakage, low=low, high=high, progress=progress)
    digitizer = "No event is rejected for pile-up."
    if found.resolving_time is not None:
        digitizer = f"The digitizer rejects events whose second pulse is over {number(found.resolving_time)} ns late."
    columns = "rate", "log_background", "log_signal", "log_efficiency", "rejected"
    numbers = "low", "high", "resolving_time", "log_background_alone", "log_signal_alone", "target", "highest_rate"
    return Finding(
        f"For {totals_in_words(scenario, found)}, {_verdict(scenario, found)}",
        (
            f"With no pile-up the cut passes {share(found.log_background_alone)} of {scenario.label('background')} and "
            f"keeps {share(found.log_signal_alone)} of {scenario.label('signal')}. The cut stays put at every rate. "
            f"{digitizer}",
            "The efficiency passes 1 where a second pulse carries events into these totals, or across the cut."
            * bool(found.log_efficiency.max() > 0.005),
        ),
        (
            f"Above {_rough(found.trusted_rate)} per second third pulses matter, and they are left out."
            * bool(found.rate.max() > found.trusted_rate),
            "The rate is that of the background pulses that the fitted run triggered on. Any pile-up that the run kept "
            "is in its bands already, so fit a run of a low rate." * bool(scenario.run),
        ),
        count_rate_charts(scenario, found),
        {
            "Against count rate": {name: getattr(found, name) for name in columns}
            | {"log_rejection": -found.log_background}
        },
        {name: getattr(found, name) for name in numbers},
    )


def _rough(rate: float) -> str:
    return number(float(f"{rate:.3g}"), 3)


def _verdict(scenario: Scenario, found: CountRates) -> str:
    assert found.target is not None and found.highest_rate is not None
    leakage, target = f"the leakage of {scenario.label('background')}", from_log(math.log(found.target))
    if found.highest_rate == 0:
        return (
            f"{leakage} is {from_log(found.log_background_alone)} even with no pile-up, so no count rate meets "
            f"{target}. Tighten the cut, or start from a higher total."
        )
    if np.isinf(found.highest_rate):
        return f"{leakage} stays under {target} at every count rate that was tried."
    return f"{leakage} stays under {target} up to {_rough(found.highest_rate)} background events per second."
