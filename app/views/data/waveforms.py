"""Asks how to read a run of waveforms, and which gates to use."""

from dataclasses import dataclass
from typing import Any

from ...widgets.controls import Control
from ..inputs import optional_number
from ..study import Study, choice, entry, halves
from .columns import common_controls, common_options

GATE_KEYS = "prompt", "total", "map low", "map high"
"""The inputs that need no new pass through the file."""
_PILEUP = {"drop": "Leave them out", "keep": "Keep them"}


@dataclass(frozen=True)
class Gating:
    """The typed gates, and the range of totals for the map of gates. None takes the map's own choice."""

    prompt: float | None
    total: float | None
    low: float | None
    high: float | None


def reading_controls() -> list[Control]:
    return [
        halves(
            entry("sample_time", "Sample time", "", unit="ns", placeholder="4 for 250 MS/s"),
            entry("record_length", "Record length", "", placeholder="if no headers"),
        ),
        *common_controls(),
    ]


def gate_controls() -> list[Control]:
    gates = ("prompt", "Prompt gate"), ("total", "Total gate")
    ends = ("map low", "Map totals from"), ("map high", "Map totals to")
    return [
        halves(*(entry(key, label, "", unit="ns", placeholder="best") for key, label in gates)),
        halves(*(entry(key, label, "", placeholder="auto") for key, label in ends)),
        choice("second pulses", "Events with a second pulse", _PILEUP),
    ]


def waveform_options(study: Study, *, simulated: bool) -> dict[str, Any]:
    """The options for `read_waveforms` that the controls now hold."""
    options: dict[str, Any] = {"keep_pileup": study.text_of("second pulses") == "keep"}
    if simulated:
        return options
    length = study.count_of("record_length") if study.text_of("record_length") else None
    return (
        options
        | common_options(study)
        | {"sample_time": optional_number("sample_time", study.text_of("sample_time")), "record_length": length}
    )


def gating_of(study: Study) -> Gating:
    return Gating(*(optional_number(key, study.text_of(key)) for key in GATE_KEYS))
