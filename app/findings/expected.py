"""The expected events in the region."""

import math

import numpy as np

from psdcore import Expected, PopulationCount, Scenario

from ..text.limits import changed_caution, log_events_limit
from ..text.words import events_name, exposure_in_words, from_log, limit_mark, region_in_words, share
from . import Finding


def expected_finding(scenario: Scenario, result: Expected) -> Finding:
    def passing(role: str) -> str:
        log_events = getattr(result, f"log_{role}_events")
        if log_events is None:
            return f"{share(getattr(result, f'log_{role}'))} of all {events_name(scenario, role)}"
        return f"{from_log(log_events)} {events_name(scenario, role)}"

    within = f"In {exposure_in_words(scenario)}, at" if scenario.has_any_rate() else "At"
    keys = {"log_events_before_cut": "log_events_uncut", "log_events_passing": "log_events"}
    keys |= {"log_share_in_region": "log_uncut", "log_share_passing": "log_passing"}
    columns = {"population": "name", "class": "role"} | keys
    names = "low", "high", "log_signal_events", "log_background_events", "log_signal", "log_background"
    return Finding(
        f"{within} {region_in_words(scenario, result.low, result.high)}, "
        f"{passing('signal')} and {passing('background')}{leakage_mark(scenario, result)} pass the cut.",
        (
            "With no region, the lowest totals count too. Set region.low to leave them out."
            * (scenario.region.low is None),
        ),
        (*result.notes, changed_caution(scenario)),
        tables={
            "Expected events": {
                name: [getattr(each, key) for each in result.populations] for name, key in columns.items()
            }
            | {"log_part_of_passing": [log_part_of_class(result, each) for each in result.populations]}
        },
        record={name: getattr(result, name) for name in names}
        | {"log_background_events_limit": log_events_limit(scenario)},
    )


def leakage_mark(scenario: Scenario, result: Expected) -> str:
    leaked = result.log_background if result.log_background_events is None else result.log_background_events
    return limit_mark(leaked, log_events_limit(scenario))


def log_part_of_class(result: Expected, count: PopulationCount) -> float:
    """The log of a population's share of its class's passing events; NaN if none pass."""
    whole = getattr(result, f"log_{count.role}_events")
    if getattr(result, f"log_{count.role}") == -math.inf:
        return np.nan
    return 0.0 if count.log_events is None else min(count.log_events - whole, 0.0)
