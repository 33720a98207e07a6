"""The Learn tab: an index of lessons and model cards, or one lesson."""

from typing import Any, ClassVar

import psdcore
from psdcore import Progress

from ..learn import pages
from ..learn.charts import lesson_charts
from ..learn.lesson import Lesson
from ..learn.quantities import Quantities
from ..plots.chart import Chart
from ..text.labels import message_in_words, problem_in_words
from ..text.markup import alert, button
from ..widgets.base import grid, stack
from ..widgets.figure import Figure
from ..widgets.markup import Markup
from ..widgets.worker import Worker
from .explore import Explore
from .fields import FieldForm, total_field
from .tab import Tab
from .throwing import Throws

_THROW_BUTTONS = button("Throw one event", "throw", "1", primary=True) + button("Throw a thousand", "throw", "1000")


class Learn(Tab):
    key: ClassVar[str] = "learn"
    label: ClassVar[str] = "Learn"
    manual: ClassVar[str] = "teaching.md"
    watched: ClassVar[tuple[str, ...]] = ("scenario", "lesson", "own")

    def build(self) -> Any:
        self._top, self._problem, self._body, self._question, self._challenge, self._buttons = (
            Markup(self._on_button) for _ in range(6)
        )
        self._controls, self._figures, self._plots = (
            FieldForm(self.state, "boxed"),
            [Figure(self.state, self._on_drag) for _ in range(3)],
            stack(),
        )
        for figure in self._figures:
            figure.companions = lambda: self._plots.objects
        self._throws, self._worker = Throws(self.refresh), Worker(self._fail)
        self._guesses: dict[str, int] = {}
        reading, trying = (
            stack(self._body, self._question),
            # The challenge's ticks stay beside its sliders, on a phone too.
            stack(self._buttons, self._plots, self._controls.form.layout, self._challenge),
        )
        self._lesson_box = stack(grid(reading, trying, style="lesson"))
        return stack(self._top, self._problem, self._lesson_box)

    def refresh(self) -> None:
        lessons, scenario = list(self.state.catalogue.lessons.values()), self.state.scenario
        lesson, has_own = self._lesson(), self.state.own is not None
        self._lesson_box.visible = lesson is not None
        self._top.html = (
            pages.index(lessons, has_own=has_own)
            if lesson is None
            else pages.navigation(lesson, lessons, has_own=has_own)
        )
        if lesson is None:
            self._problem.html = alert("This server has no such lesson.") if self.state.lesson else ""
            return
        settings, guess = lesson.settings, self._guesses.get(lesson.key)
        nodes = {node.path: node for top in self.state.nodes.values() for node in top.walk()}
        nodes["total"] = total_field(scenario, nodes["total"])
        self._controls.show(self._controls.controls(nodes[path] for path in settings.controls if path in nodes))
        throwing = lesson.throws_events
        self._buttons.html = f'<div class="buttons">{_THROW_BUTTONS}</div>' if throwing else ""
        draw_throws = self._throws.drawing(scenario) if throwing else dict

        def compute(_: Progress) -> tuple[list[str], list[Chart]]:
            quantities = Quantities(scenario)
            texts = [
                pages.body(lesson, quantities),
                pages.question(lesson, quantities, guess),
                pages.challenge(lesson, quantities),
            ]
            return texts, lesson_charts(lesson, quantities, draw_throws())

        self._worker.request(compute, self._show)

    def close(self) -> None:
        self._throws.stop()

    def _lesson(self) -> Lesson | None:
        return self.state.catalogue.lessons.get(self.state.lesson)

    def _show(self, result: tuple[list[str], list[Chart]]) -> None:
        (self._body.html, self._question.html, self._challenge.html), charts = result
        self._problem.html = ""
        for figure, chart in zip(self._figures, charts, strict=False):
            figure.draw(chart)
        self._plots.objects = self._figures[: len(charts)]

    def _fail(self, message: str) -> None:
        self._problem.html = alert(
            f"{message_in_words(self.state.scenario, message)} Press “Start again” to return to the lesson's scenario."
        )

    def _on_button(self, key: str, value: Any) -> None:
        lesson = self._lesson()
        if key == "open":
            self.state.open_lesson(str(value))
        elif key == "back":
            self.state.leave_lessons()
        elif key == "noise" and self.state.edit({"noise.kind": str(value)}):
            self.state.tab = Explore.key
        elif key == "noise":
            self._problem.html = alert(problem_in_words(self.state.scenario, self.state.problems[0]))
        elif key == "guess" and lesson and str(value).isdecimal():
            self._guesses[lesson.key] = int(value)
            self.refresh()
        elif key == "throw":
            try:
                self._throws.throw(self.state.scenario, 1 if value == "1" else 1000)
            except psdcore.PsdError as error:
                self._fail(str(error))

    def _on_drag(self, key: str, value: Any) -> None:
        self.state.drag(key, float(value))
