"""The events that a student has thrown, revealed over a few frames."""

from collections.abc import Callable
from typing import Any

import numpy as np
import panel as pn

import psdcore
from psdcore import ROLES, Floats, Scenario

from ..plots.chart import Chart
from ..plots.photons import photons, tally

_FRAMES = 12
_MAX_KEPT = 100_000


class Throws:
    def __init__(self, on_frame: Callable[[], None], seed: int | None = None) -> None:
        self._on_frame, self._rng = on_frame, np.random.default_rng(seed)
        self._scenario: Scenario | None = None
        self._latest: dict[str, Floats] = {}
        self._counts: dict[str, Floats] = {}
        self._fresh, self._frame = 0, _FRAMES
        self._timer: Any = None

    def throw(self, scenario: Scenario, count: int) -> None:
        psdcore.check_throwable(scenario)
        self._follow(scenario)
        assert scenario.gates is not None
        for role in ROLES:
            times = psdcore.sample_photon_times(scenario, role, count, rng=self._rng)
            self._latest[role] = times[-1]
            counts = np.append(self._counts.get(role, ()), (times <= scenario.gates.prompt).sum(axis=1))
            self._counts[role] = counts[-_MAX_KEPT:].astype(float)
        self.stop()
        if pn.state.curdoc and pn.state.curdoc.session_context:
            self._fresh, self._frame = count, 0
            self._timer = pn.state.add_periodic_callback(self._advance, period=70)
        self._on_frame()

    def stop(self) -> None:
        self._frame = _FRAMES
        if self._timer:
            self._timer.stop()
            self._timer = None

    def drawing(self, scenario: Scenario) -> Callable[[], dict[str, Chart]]:
        """A function that computes the charts of the events revealed so far."""
        self._follow(scenario)
        shown = self._frame / _FRAMES
        hidden = int(np.ceil(self._fresh * (1 - shown**2)))
        latest, counts = dict(self._latest), {role: each[: each.size - hidden] for role, each in self._counts.items()}

        def draw() -> dict[str, Chart]:
            psdcore.check_throwable(scenario)
            return {"photons": photons(scenario, latest, shown), "tally": tally(scenario, counts)}

        return draw

    def _advance(self) -> None:
        self._frame += 1
        if self._frame >= _FRAMES:
            self.stop()
        self._on_frame()

    def _follow(self, scenario: Scenario) -> None:
        """Clear the tally if the scenario changed. The latest photons are kept if only the gates did."""
        before = self._scenario
        if scenario != before:
            if before is None or before.model_copy(update={"gates": scenario.gates}) != scenario:
                self._latest = {}
            self._scenario, self._counts, self._fresh = scenario, {}, 0
