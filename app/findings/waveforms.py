"""A run of waveforms: its pulses, its best gates, and how good the chosen ones are."""

import math
from dataclasses import dataclass, replace

import psdcore
from psdcore import FitError, GateMap, Progress, ScenarioError, Waveforms

from ..plots.data import density
from ..plots.waveforms import fraction_histogram, measured_pulses, merit_map
from ..text.words import number, with_unit
from . import Finding
from .events import reading_in_words
from .fit import placeholder_scenario

_SINGLE_PULSES = 6
_MANY_SECOND_PULSES = 0.1
_WITH_OFFSET = (
    "With an offset the total is not in proportion to the light. Predictions for other gates and count rates are "
    "truer with a gain alone."
)


@dataclass(frozen=True, eq=False)
class Mapped:
    waveforms: Waveforms
    found: GateMap | None
    refusal: str = ""
    """Why there is no map."""

    def gates(self, prompt: float | None = None, total: float | None = None) -> tuple[float, float]:
        """The prompt and total gates. One that is not given is the map's best, or with no map a guess."""
        best = (self.found.prompt, self.found.total) if self.found else psdcore.starting_gates(self.waveforms.sample())
        return best[0] if prompt is None else prompt, best[1] if total is None else total


def mapped(waveforms: Waveforms, low: float | None, high: float | None, progress: Progress) -> Mapped:
    sample = waveforms.sample(progress=progress)
    try:
        return Mapped(waveforms, psdcore.gate_map(sample, low=low, high=high))
    except (FitError, ScenarioError) as error:
        return Mapped(waveforms, None, f"There is no map of gates. {error}")


def preview_finding(run: Mapped, gates: tuple[float, float], unit: str, signal_side: str) -> Finding:
    """The bands of some of the pulses at these gates, before any fit."""
    events = run.waveforms.sample().integrate(*gates)
    charts = {"density": density([events], placeholder_scenario(unit), None)}
    if run.found:
        charts["fractions"] = fraction_histogram(events, run.found.low, run.found.high)
    finding = with_waveforms(Finding("", (reading_in_words([events]),), (), charts), run, gates, unit, signal_side)
    return replace(finding, lead=finding.remarks[0], remarks=finding.remarks[1:])


def with_waveforms(finding: Finding, run: Mapped, gates: tuple[float, float], unit: str, signal_side: str) -> Finding:
    """Add the pulses, the gates and their map to a finding about the events that these gates give."""
    waveforms, found, sample = run.waveforms, run.found, run.waveforms.sample()
    remarks = [
        f"The gates are {_in_words(gates)}.",
        f"The pulses are {waveforms.polarity}, in records of {waveforms.record_length:,} samples of "
        f"{number(waveforms.sample_time)} ns. Gates open at each pulse's start, and integrals are sums of samples.",
    ]
    charts = {"pulses": measured_pulses(sample.traces(_SINGLE_PULSES), found, gates, signal_side)}
    charts |= {name: chart for name, chart in finding.charts.items() if name == "density"}
    tables, record = dict(finding.tables), {**finding.record, "prompt_gate": gates[0], "total_gate": gates[1]}
    if found:
        remarks[:1] = _judged_in_words(found, gates, unit), _flatness_in_words(found)
        charts["gates"] = merit_map(found, gates)
        tables["Figure of merit over both gates"] = _map_columns(found)
        keys = "prompt", "total", "prompt_range", "total_range", "judged_merit", "judged_error", "low", "high"
        record["best_gates"] = {key: getattr(found, key) for key in keys}
    seconds = sample.tally(gates[1]).dropped.get(psdcore.SECOND_PULSE, 0) / len(sample)
    caution = (
        f"{seconds:.0%} of the pulses seem to have a second, and are left out. Unless the count rate was that high, "
        "they may be a slower kind of pulse: keep pile-up, and compare."
    ) * (seconds > _MANY_SECOND_PULSES)
    cautions = (*finding.cautions, run.refusal, caution, _WITH_OFFSET * bool(sample.reading.offset))
    return Finding(finding.lead, (*remarks, *finding.remarks), cautions, charts | dict(finding.charts), tables, record)


def _in_words(gates: tuple[float, float]) -> str:
    return f"{number(gates[0])} and {number(gates[1])} ns"


def _judged_in_words(found: GateMap, gates: tuple[float, float], unit: str) -> str:
    best = found.prompt, found.total
    words = (
        f"Gates of {_in_words(best)} separate best for totals from {number(found.low, 3)} to "
        f"{with_unit(found.high, unit, 3)}, with a figure of merit of {found.judged_merit:.2f} ± "
        f"{found.judged_error:.2f}."
    )
    if gates == best:
        return words
    merit = found.judge(*gates)[0]
    return f"{words} These gates, {_in_words(gates)}, " + (
        "lose the two peaks." if math.isnan(merit) else f"give {merit:.2f}."
    )


def _flatness_in_words(found: GateMap) -> str:
    prompt, total = (" to ".join(number(end, 3) for end in ends) for ends in (found.prompt_range, found.total_range))
    at_end = ", and the records allow no longer one" * bool(found.total_range[1] >= 0.99 * found.total_gates[-1])
    return (
        f"A prompt gate of {prompt} ns, or a total gate of {total} ns, comes within 5% of the best{at_end}. Half of "
        f"{found.pulses:,} pulses chose the gates, and the other half gave the figure. Their totals are those in a "
        f"gate of {number(found.selecting_gate)} ns."
    )


def _map_columns(found: GateMap) -> dict[str, psdcore.Floats]:
    rows, columns = (found.figure_of_merit >= 0).nonzero()
    return {
        "prompt_gate": found.prompt_gates[columns],
        "total_gate": found.total_gates[rows],
        "figure_of_merit": found.figure_of_merit[rows, columns],
    }
