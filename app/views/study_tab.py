"""A tab that offers several studies, and shows one."""

from typing import Any

from ..text.markup import button
from ..widgets.base import stack
from ..widgets.markup import Markup
from .study import Study
from .tab import Tab


class StudyTab(Tab):
    studies: tuple[type[Study], ...]

    def build(self) -> Any:
        self._opened: dict[str, Study] = {}
        self._menu, self._content = Markup(self._choose), stack(gap=0)
        return stack(self._menu, self._content)

    def refresh(self) -> None:
        chosen = next((study for study in self.studies if study.key == self.state.study), self.studies[0])
        buttons = (button(study.label, "study", study.key, pressed=study is chosen) for study in self.studies)
        self._menu.html = f'<div class="buttons" role="group" aria-label="Studies">{"".join(buttons)}</div>'
        if chosen.key in self._opened:
            self._opened[chosen.key].refresh()
        else:
            self._opened[chosen.key] = chosen(self.state)
            self._content.append(self._opened[chosen.key].layout)
        for key, study in self._opened.items():
            study.layout.visible = key == chosen.key

    def close(self) -> None:
        for study in self._opened.values():
            study.close()

    def _choose(self, _: str, key: Any) -> None:
        if any(study.key == key for study in self.studies):
            self.state.study = key
