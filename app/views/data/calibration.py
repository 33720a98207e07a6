"""Reading and fitting a run. Each step is repeated only when its own inputs change."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

import psdcore
from psdcore import BandFit, Events, File, Fit, FitError, OneBandError, Progress, Waveforms, subprogress

from ...findings.waveforms import Mapped, mapped
from .waveforms import Gating

_MAX_EVENTS = 30_000_000
_EXAMPLE_EVENTS = 100_000
_EXAMPLE_PULSES = 30_000


@dataclass(frozen=True, eq=False)
class Fitted:
    runs: list[Events]
    fit: BandFit | None
    refusal: str = ""
    """Why there is no scenario."""
    gated: tuple[Mapped, tuple[float, float]] | None = None
    """The waveforms and the gates that gave the events, if any did."""


class Calibration:
    def __init__(self, files: list[list[File]]) -> None:
        """`files` holds the run's files, then any background run's. With none, the events are simulated."""
        self.files = files
        self.mapped: Mapped | None = None
        """The latest map of gates, if the run is one of waveforms."""
        self._kept: dict[str, tuple[object, Any]] = {}

    def fitted(self, reading: Mapping[str, Any], fitting: Mapping[str, Any], progress: Progress) -> Fitted:
        """Read and fit the run, with options for `read_events` and for `fit`."""
        runs = self._step("read", reading, lambda: self._read(reading, subprogress(progress, 0, 0.5)))
        return self._fitted(runs, fitting, subprogress(progress, 0.5, 1))

    def gated(
        self, reading: Mapping[str, Any], gating: Gating, progress: Progress
    ) -> tuple[Mapped, tuple[float, float]]:
        """The run's map of gates, and the gates to use. `reading` holds options for `read_waveforms`."""
        run, ends = self._waveforms(reading, subprogress(progress, 0, 0.5))[0], (gating.low, gating.high)
        found = self.mapped = self._step("map", (run, ends), lambda: mapped(run, *ends, subprogress(progress, 0.5, 1)))
        return found, found.gates(gating.prompt, gating.total)

    def fitted_waveforms(
        self, reading: Mapping[str, Any], gating: Gating, fitting: Mapping[str, Any], progress: Progress
    ) -> Fitted:
        found, gates = self.gated(reading, gating, subprogress(progress, 0, 0.4))
        opened, within = self._waveforms(reading, progress), subprogress(progress, 0.4, 0.7)
        runs = self._step("read", (opened, gates), lambda: [each.integrate(*gates, progress=within) for each in opened])
        return replace(self._fitted(runs, fitting, subprogress(progress, 0.7, 1)), gated=(found, gates))

    def _fitted(self, runs: list[Events], fitting: Mapping[str, Any], progress: Progress) -> Fitted:
        return self._step("fit", (runs, fitting), lambda: Fitted(runs, *_fit(runs, {**fitting, "progress": progress})))

    def _waveforms(self, options: Mapping[str, Any], progress: Progress) -> list[Waveforms]:
        def opened() -> list[Waveforms]:
            if self.files:
                return [psdcore.read_waveforms(run, **options) for run in self.files]
            run = self._step("simulate", None, lambda: psdcore.simulate_waveforms(_EXAMPLE_PULSES, progress=progress))
            return [psdcore.read_waveforms(run.samples, sample_time=run.sample_time, **options)]

        return self._step("open", options, opened)

    def assigned(self, fit: Fit, roles: Mapping[str, str], names: Mapping[str, str]) -> Fit:
        return self._step("assign", (fit, roles, names), lambda: fit.with_populations(roles=roles, names=names))

    def _step[T](self, name: str, inputs: object, work: Callable[[], T]) -> T:
        kept = self._kept.get(name)
        if kept is None or kept[0] != inputs:
            kept = self._kept[name] = inputs, work()
        result: T = kept[1]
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
