"""What each source of noise costs."""

from collections.abc import Callable
from typing import ClassVar

import psdcore
from psdcore import Progress, Scenario

from ...findings.noise import noise_finding
from ...widgets.controls import Control, control
from ..study import Answer, Study


class NoiseStudy(Study):
    key: ClassVar[str] = "noise"
    label: ClassVar[str] = "Noise"
    verb: ClassVar[str] = "Find the costs"
    introduction: ClassVar[str] = (
        "<h2>Which noise costs most?</h2><p>Takes away cross-talk, afterpulses, dark counts and each other source of "
        "noise in turn, and gives the decades of leakage that it costs at the same energy and acceptance. It needs "
        "photoelectron noise: choose that as the noise model, or open the preset with SiPMs.</p>"
    )

    _followed: Scenario | None = None

    def controls(self) -> list[Control]:
        return [control("note", "", "The answer follows the scenario, at the energy that its total stands for.")]

    def opens_tables(self) -> bool:
        return True

    def refresh(self) -> None:
        super().refresh()
        if self._followed == self.state.scenario:
            return
        self._followed = self.state.scenario
        if psdcore.sensor_yields(self._followed):
            self.run()
        else:
            self.close()
            self.present(None)

    def computation(self) -> Callable[[Progress], Answer]:
        scenario = self.state.scenario
        return lambda progress: Answer(noise_finding(scenario, progress))
