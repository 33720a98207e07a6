"""The upper limits from a fitted scenario's run, as words and columns to stand beside any leakage."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

import psdcore
from psdcore import Evaluation, Floats, Scenario, Sweep

from .words import events_name, from_log, is_extrapolated, with_unit

_CHANGED = "The detector is no longer the one that was fitted, so any leakage is extrapolated: its run sets no limit."


def log_events_limit(scenario: Scenario) -> float | None:
    """The log of the run's limit on the background events that pass in the region, or on their share with no rate."""
    if (logs := psdcore.log_spectrum_limit(scenario)) is None:
        return None
    return float(logs[0]) + math.log(scenario.expected_events("background") or 1)


def limit_columns(
    log_values: ArrayLike, log_limits: ArrayLike | None, name: str = "log_background_limit"
) -> dict[str, Any]:
    if log_limits is None:
        return {}
    return {name: log_limits, "extrapolated": is_extrapolated(np.asarray(log_values), np.asarray(log_limits))}


def changed_caution(scenario: Scenario) -> str:
    return _CHANGED * bool(scenario.run and not scenario.matching_run())


def limit_in_words(scenario: Scenario, result: Evaluation) -> str:
    """Where the limit at the scenario's total comes from. Empty for a scenario that was not fitted."""
    if (run := scenario.matching_run()) is None:
        return changed_caution(scenario)
    if (piece := run.slice_at(result.total)) is None:
        return "The run has no events at this total, so it sets no limit."
    name, high = events_name(scenario, "background"), with_unit(piece.high, scenario.units.total, 3)
    assumed = ", if they are no denser under the signal's band than in the valley" * bool(piece.valley)
    return (
        f"The limit is counted in the {piece.source} run's {piece.events:,.0f} {name} with totals from "
        f"{with_unit(piece.low, '', 3)} to {high}{assumed}."
    )


def sweep_limits(scenario: Scenario, sweep: Sweep) -> Floats | None:
    """The run's log limit at each point, or None if the sweep changes the detector. A far edge could only lower it."""
    run = scenario.matching_run()
    if run is None or not all(path.startswith(("total", "energy", "cut.", "region.")) for path in sweep.fields):
        return None
    sign = scenario.passing_side(np.nan_to_num(sweep.total).ravel()).sign.reshape(sweep.total.shape)
    return run.log_limits(sweep.total, sweep.threshold, sign, None)


def limit_caution(scenario: Scenario) -> str:
    """A caution that gives the run's limit, for a study whose leakages have no limits of their own."""
    if not scenario.matching_run():
        return changed_caution(scenario)
    limit = psdcore.evaluate(scenario).log_background_limit
    assert limit is not None
    return (
        f"At a total of {with_unit(scenario.total, scenario.units.total)} and the present cut, the fitted run shows "
        f"only that the leakage is under {from_log(limit)} (90% limit). Figures far beneath that, or for a changed "
        "detector, are extrapolated."
    )
