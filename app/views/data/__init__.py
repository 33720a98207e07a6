"""The Data tab: from a digitizer's file to a scenario."""

from typing import Any, ClassVar

from ..tab import Tab
from .study import FitStudy


class Data(Tab):
    key: ClassVar[str] = "data"
    label: ClassVar[str] = "Data"
    manual: ClassVar[str] = "data.md"

    def build(self) -> Any:
        self._study = FitStudy(self.state)
        return self._study.layout

    def refresh(self) -> None:
        self._study.follow()

    def close(self) -> None:
        self._study.close()
