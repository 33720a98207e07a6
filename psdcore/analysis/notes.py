"""Caveats on a result, in words."""

import math
import re
from collections.abc import Iterator

import numpy as np

from ..model.paths import ROLES, value_at
from ..model.pileup import NOTED_PER_GATE
from ..scenario.context import Member
from ..scenario.scenario import Scenario
from .scan import Scan

_NOTED_SHARE = 0.01
_NOTED_DISTANCE_SD = 4.0
_TONNE_YEAR = re.compile(r"(t|tons?|tonnes?)\W*(y|yrs?|years?|a)", re.IGNORECASE)


def notes_on(scenario: Scenario, result: Scan) -> tuple[str, ...]:
    """The caveats on `result`, which must be a scan at the scenario's total alone."""
    notes = [] if scenario.region.holds(scenario.total) else [_outside_region(scenario)]
    for role in ROLES:
        notes += _far_from_priors(scenario, role)
        notes += _beyond_tables(scenario, role, result)
    cut = scenario.total, float(result.threshold[0]), 1.0 if result.signal_above[0] else -1.0
    of_cut = (scenario.effective_noise.note_on_cut(member.response, *cut) for member in scenario.members())
    notes += dict.fromkeys(filter(None, of_cut))
    for key in ("fraction", "far_edge"):
        first, last = curve.ends() if (curve := getattr(scenario.cut, key, None)) else (-np.inf, np.inf)
        if not first <= scenario.total <= last and scenario.region.holds(scenario.total):
            notes.append(f"The total lies beyond the ends of the table cut.{key}, where it is taken as flat.")
    if scenario.cut.kind == "acceptance" and result.log_signal[0] < math.log(scenario.cut.acceptance) - 1e-6:
        notes.append(
            f"The far edge leaves only {math.exp(result.log_signal[0]):.4g} of the signal, so no threshold keeps "
            f"{scenario.cut.acceptance:g}. Everything up to the far edge passes."
        )
    if scenario.cut.solved and result.far_edge is not None and result.threshold[0] == result.far_edge[0]:
        notes.append("To meet its target here the cut closes up against its far edge, so nothing passes.")
    elif result.far_edge is not None and (result.threshold[0] > result.far_edge[0]) == result.signal_above[0]:
        side = "above" if result.signal_above[0] else "below"
        notes.append(f"Nothing passes: the signal's side is {side} the cut, but the far edge lies on the other.")
    return (*notes, *notes_on_rates(scenario))


def notes_on_rates(scenario: Scenario) -> list[str]:
    unit = scenario.units.exposure
    return _third_pulses(scenario) + [
        f"The rate that follows from {member.path('prior.cross_section')} is per tonne·year, but the exposure is in "
        f"{unit}. Give the exposure and the other rates in tonne·years, or set {member.path('rate')}."
        for member in scenario.members()
        if unit and value_at(member.population, "prior.cross_section") and not _TONNE_YEAR.fullmatch(unit.strip())
    ]


def _third_pulses(scenario: Scenario) -> list[str]:
    per_gate = scenario.pileup.per_gate(scenario.gates) if scenario.pileup and scenario.gates else 0.0
    return [
        f"At this count rate a total gate holds {per_gate:.2g} further events on average. Third pulses are left out, "
        "so pile-up is understated."
    ] * (per_gate > NOTED_PER_GATE)


def _outside_region(scenario: Scenario) -> str:
    low, high = scenario.region.edges()
    edge = f"starts at {low:.6g}" if scenario.total < low else f"ends at {high:.6g}"
    return f"This total lies outside the region, which {edge}. Such events are not counted."


def _far_from_priors(scenario: Scenario, role: str) -> Iterator[str]:
    def distance_and_mean(member: Member) -> tuple[float, float]:
        nearest = member.response.nearest_mean(scenario.total)
        if nearest == scenario.total:
            return 0.0, nearest
        sd = scenario.effective_noise.total_sd(np.array([max(nearest, scenario.total)]), member.response.yield_spread)
        return abs(scenario.total - nearest) / sd[0], nearest

    found = [distance_and_mean(member) for member in scenario.members(role)]
    if (closest := min(found))[0] > _NOTED_DISTANCE_SD:
        yield (
            f"The {role}'s spectrum hardly ever gives this total: its nearest energy gives {closest[1]:.3g} on "
            "average. Check the prior's range and units."
        )
    elif found[0][0] > _NOTED_DISTANCE_SD:
        yield f"The {role}'s first population, which sets the figure of merit, hardly ever gives this total."


def _beyond_tables(scenario: Scenario, role: str, result: Scan) -> Iterator[str]:
    log_class = getattr(result, f"log_{role}")[0]
    for member, each in zip(scenario.members(), result.populations, strict=True):
        if member.role != role or log_class == -np.inf:
            continue
        if (share := each.share_beyond_tables[0] * math.exp(each.log_contribution[0] - log_class)) > _NOTED_SHARE:
            yield (
                f"{share:.0%} of the {role}'s acceptance comes from energies beyond the ends of the table "
                f"{' or '.join(map(member.path, member.response.tables))}, where it is taken as flat."
            )
