"""Both spillovers against the cut."""

from collections.abc import Sequence
from typing import Any

import psdcore
from psdcore import Limit, Progress, Scenario, Spillover, SpilloverPoint

from ..plots.sensitivity import spillover_charts
from ..text.limits import limit_caution
from ..text.words import fraction_name, number, region_in_words, share, shown_fraction
from . import Finding
from .sensitivity import LIMIT_NAMES, ONLY_A_COUNT, rate_in_words

_COLUMNS = "log_signal_spillover", "log_background_spillover", "log_rate_limit"


def spillover_finding(
    scenario: Scenario, fractions: Sequence[float] | None, limit: Limit, progress: Progress
) -> tuple[Finding, Spillover]:
    result = psdcore.spillover(scenario, fractions, limit, progress=progress)
    crossover, best, name = result.crossover, result.best, fraction_name(scenario)

    def place(point: SpilloverPoint) -> str:
        return f"a {name} of {number(shown_fraction(scenario, point.fraction))}"

    lead = "The two spillovers do not cross among these cuts."
    if crossover:
        lead = f"The spillovers cross at {place(crossover)}, where each is {share(crossover.log_background_spillover)}."
    remarks = []
    if best and best.log_rate_limit is not None:
        lead += f" The best limit is at {place(best)}."
        remarks += [
            f"There {share(best.log_signal_spillover)} of {scenario.label('signal')} fail and "
            f"{share(best.log_background_spillover)} of {scenario.label('background')} pass, and the "
            f"{LIMIT_NAMES[limit]} is {rate_in_words(scenario, best.log_rate_limit)}.",
            ONLY_A_COUNT,
        ]
    else:
        remarks.append("Give the background a rate to see the cut with the best detection limit.")
    at_end = bool(best and best.fraction in result.fraction[[0, -1]])
    columns = {"prompt_fraction": result.fraction} | {key: getattr(result, key) for key in _COLUMNS}
    finding = Finding(
        lead,
        (*remarks, f"Each cut is one fraction, for {region_in_words(scenario, *scenario.region.edges())}."),
        (limit_caution(scenario), "The best cut is the last one tried, so a better one may lie beyond it." * at_end),
        spillover_charts(scenario, result, LIMIT_NAMES[limit]),
        {"Spillover against the cut": columns},
        {"limit": limit, "crossover": _record(crossover), "best": _record(best)},
    )
    return finding, result


def _record(point: SpilloverPoint | None) -> dict[str, Any] | None:
    return {"prompt_fraction": point.fraction} | {key: getattr(point, key) for key in _COLUMNS} if point else None
