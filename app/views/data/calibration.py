"""Reading, fitting and checking a run. Each step is repeated only when its own inputs change."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

import psdcore
from psdcore import Events, File, Fit, FitError, Progress, Scenario, stage

from ...findings import Finding
from ...findings.fit import fit_finding, named, unfitted_finding

_T = TypeVar("_T")
_MAX_EVENTS = 30_000_000
_EXAMPLE_EVENTS = 50_000


@dataclass(frozen=True, eq=False)
class Fitted:
    runs: list[Events]
    fit: Fit
    scenario: Scenario
    finding: Finding


class Calibration:
    def __init__(self, files: list[list[File]]) -> None:
        """The run's files, then any background run's. With none, the events are simulated."""
        self.files = files
        self._kept: dict[str, tuple[object, Any]] = {}

    def fitted(
        self,
        reading: Mapping[str, Any],
        fitting: Mapping[str, Any],
        unit: str,
        changes: Mapping[str, Any],
        progress: Progress,
    ) -> Fitted | Finding:
        """Options for `read_events` and `fit`, and changes to the fitted scenario. A finding says why there is none."""
        runs = self._step("read", reading, lambda: self._read(reading, stage(progress, 0, 0.5)))
        options = {**fitting, "background": runs[1] if runs[1:] else None, "progress": stage(progress, 0.5, 0.9)}
        try:
            fit = self._step("fit", (reading, fitting), lambda: psdcore.fit(runs[0], **options))
        except FitError as error:
            return unfitted_finding(runs, unit, str(error))
        title = {} if self.files else {"title": "Fitted to simulated events"}
        scenario = named(fit.scenario, unit).with_changes({**title, **changes})
        return Fitted(
            runs,
            fit,
            scenario,
            self._step("check", (reading, fitting, scenario), lambda: fit_finding(runs, fit, scenario)),
        )

    def _step(self, name: str, inputs: object, work: Callable[[], _T]) -> _T:
        if name not in self._kept or self._kept[name][0] != inputs:
            self._kept[name] = inputs, work()
        result: _T = self._kept[name][1]
        return result

    def _read(self, options: Mapping[str, Any], progress: Progress) -> list[Events]:
        if self.files:
            return [
                psdcore.read_events(run, **options, max_events=_MAX_EVENTS, progress=progress) for run in self.files
            ]
        rng = np.random.default_rng(0)
        drawn = [psdcore.sample(psdcore.preset("ej301"), role, _EXAMPLE_EVENTS, rng=rng) for role in psdcore.ROLES]
        prompt, total = (np.concatenate([getattr(each, key) for each in drawn]) for key in ("prompt", "total"))
        return [Events(prompt[total > 0], total[total > 0])]
