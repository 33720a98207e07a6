"""The study of leakage and efficiency against the count rate."""

from collections.abc import Callable
from typing import ClassVar

import psdcore
from psdcore import Progress

from ..findings.count_rate import DEFAULT_TARGET, count_rate_finding
from ..widgets.controls import Control
from .inputs import optional_number
from .study import Answer, Study, entry, halves

_RESOLVING_TIME = "pileup.resolving_time"
_REJECTS = "The digitizer rejects an event whose second pulse starts later than this."


class CountRateStudy(Study):
    key: ClassVar[str] = "rate"
    label: ClassVar[str] = "Count rate"
    verb: ClassVar[str] = "Predict against count rate"
    introduction: ClassVar[str] = (
        "<h2>What happens at a higher count rate?</h2><p>A second background pulse within the total gate adds late "
        "light, and so carries events across the cut. This gives the leakage, the signal's efficiency and the share "
        "that the digitizer rejects at each rate, and the highest rate that meets a target.</p>"
    )

    def controls(self) -> list[Control]:
        scenario = self.state.scenario
        low, high = (float(f"{edge:.4g}") for edge in psdcore.counted_range(scenario))
        resolving_time = psdcore.value_at(scenario, _RESOLVING_TIME) or ""
        return [
            entry("leakage", "Target leakage", DEFAULT_TARGET),
            halves(
                entry("low", "Totals from", low, placeholder="auto"),
                entry("high", "Totals to", high, placeholder="auto"),
            ),
            entry(_RESOLVING_TIME, "Resolving time", resolving_time, unit="ns", placeholder="none", help=_REJECTS),
        ]

    def computation(self) -> Callable[[Progress], Answer]:
        changes = {"pileup.rate": 0, _RESOLVING_TIME: optional_number(_RESOLVING_TIME, self.text_of(_RESOLVING_TIME))}
        scenario, leakage = self.state.scenario.with_changes(changes), self.number_of("leakage")
        low, high = (optional_number(key, self.text_of(key)) for key in ("low", "high"))
        return lambda progress: Answer(count_rate_finding(scenario, None, leakage, low, high, progress))
