"""Reading and fitting a run. Each step is repeated only when its own inputs change."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, TypeVar

import numpy as np

import psdcore
from psdcore import BandFit, Events, File, Fit, FitError, OneBandError, Progress, stage

_T = TypeVar("_T")
_MAX_EVENTS = 30_000_000
_EXAMPLE_EVENTS = 100_000


@dataclass(frozen=True, eq=False)
class Fitted:
    runs: list[Events]
    fit: BandFit | None
    refusal: str = ""
    """Why there is no scenario."""


class Calibration:
    def __init__(self, files: list[list[File]]) -> None:
        """The run's files, then any background run's. With none, the events are simulated."""
        self.files = files
        self._kept: dict[str, tuple[object, Any]] = {}

    def fitted(self, reading: Mapping[str, Any], fitting: Mapping[str, Any], progress: Progress) -> Fitted:
        """With options for `read_events` and for `fit`."""
        runs = self._step("read", reading, lambda: self._read(reading, stage(progress, 0, 0.5)))
        options = {**fitting, "progress": stage(progress, 0.5, 1)}
        return self._step("fit", (reading, fitting), lambda: Fitted(runs, *_fit(runs, options)))

    def assigned(self, fit: Fit, roles: Mapping[str, str], names: Mapping[str, str]) -> Fit:
        return self._step("assign", (fit, roles, names), lambda: fit.with_populations(roles=roles, names=names))

    def _step(self, name: str, inputs: object, work: Callable[[], _T]) -> _T:
        kept = self._kept.get(name)
        if kept is None or kept[0] != inputs:
            kept = self._kept[name] = inputs, work()
        result: _T = kept[1]
        return result

    def _read(self, options: Mapping[str, Any], progress: Progress) -> list[Events]:
        if self.files:
            return [
                psdcore.read_events(run, **options, max_events=_MAX_EVENTS, progress=progress) for run in self.files
            ]
        rng, scenario = np.random.default_rng(0), psdcore.preset("ej301")
        drawn = [psdcore.sample(scenario, role, _EXAMPLE_EVENTS, rng=rng) for role in psdcore.ROLES]
        prompt, total = (np.concatenate([getattr(each, key) for each in drawn]) for key in ("prompt", "total"))
        return [Events(prompt[scenario.region.holds(total)], total[scenario.region.holds(total)])]


def _fit(runs: list[Events], options: Mapping[str, Any]) -> tuple[BandFit | None, str]:
    try:
        try:
            return psdcore.fit(runs[0], background=runs[1] if runs[1:] else None, **options), ""
        except OneBandError as error:
            return None if runs[1:] else psdcore.fit_background(runs[0], **options), str(error)
    except FitError as error:
        return None, str(error)
