"""A question with its own inputs and a button, whose answer may take a while."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from panel.viewable import Viewer

import psdcore
from psdcore import Problem, Progress, Scenario, ScenarioError

from ..plots.chart import Chart
from ..state import State
from ..widgets.base import grid, stack
from ..widgets.figure import Figure
from ..widgets.form import Control, Form, control
from ..widgets.markup import Markup, alert, button, card
from ..words import capitalised
from ..worker import Worker


@dataclass(frozen=True)
class Answer:
    html: str
    charts: Mapping[str, Chart] = field(default_factory=dict)
    actions: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """Buttons under the text, by label."""
    files: Mapping[str, tuple[str, Callable[[], bytes]]] = field(default_factory=dict)
    """Buttons that save a file, by label: its name, and how to make it."""
    details: str = ""
    """Shown under the charts."""


class Study(Viewer):
    """Shows progress, can be cancelled, and says when its answer is for an earlier scenario."""

    introduction: ClassVar[str]
    verb: ClassVar[str]
    uses_scenario: ClassVar[bool] = True

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.typed: dict[str, str] = {}
        """What the visitor has entered. Every other input follows the scenario."""
        self.form = Form(self.on_edit, layout_name="boxed")
        self._answer: Answer | None = None
        self._asked_of: Scenario | None = None
        self._running = False
        self._text, self._details = Markup(self._on_button), Markup()
        self._figures: dict[str, Figure] = {}
        self._charts = grid(style="pair")
        self._worker = Worker(self._fail, lambda: self._show_progress(None), self._show_progress)
        self._file_worker = Worker(self._fail)
        self.layout = stack(grid(self.form, stack(self._text, self._charts, self._details), style="task"))
        self.refresh()

    def __panel__(self) -> Any:
        return self.layout

    def controls(self) -> list[Control]:
        """The inputs. Each one's `start` is its value until the visitor types another."""
        raise NotImplementedError

    def computation(self) -> Callable[[Progress], Answer]:
        """Reads the inputs now, and returns the work to do on another thread."""
        raise NotImplementedError

    def buttons(self) -> list[Control]:
        return [control("button", "run", self.verb, style="primary")]

    def text_of(self, key: str) -> str:
        return str(self.form.value.get(key, "")).strip()

    def number_of(self, key: str) -> float:
        try:
            value = float(self.text_of(key).replace("\N{MINUS SIGN}", "-"))
        except ValueError:
            value = math.nan
        if not math.isfinite(value):
            raise ScenarioError([Problem(key, "must be a number, such as 120, 0.5 or 1e-9.")])
        return value

    def refresh(self) -> None:
        controls, values = self.controls(), {}
        for each in _flattened(controls):
            start = each.pop("start", "")
            start = psdcore.number_text(start) if isinstance(start, float | int) else start
            typed = self.typed.get(each["key"], start)
            offered = "options" not in each or typed in (value for value, _ in each["options"])
            values[each["key"]] = typed if offered else start
        self.form.param.update(controls=[*controls, *self.buttons()], value=values)
        if not self._running:
            self._show_text()

    def close(self) -> None:
        self._worker.cancel()
        self.form.discard_uploads()

    def on_edit(self, key: str, value: Any) -> None:
        self.form.errors = {}
        if key == "run":
            self.run()
        else:
            self.typed[key] = value
            self.refresh()

    def run(self) -> None:
        try:
            self.start(self.computation())
        except psdcore.PsdError as error:
            self._fail(str(error))

    def start(self, work: Callable[[Progress], Answer]) -> None:
        scenario = self.state.scenario

        def show(answer: Answer) -> None:
            self._asked_of = scenario
            self.show(answer)

        self._running = True
        self._worker.cancel()
        self._worker.request(work, show)

    def show(self, answer: Answer | None) -> None:
        self._answer, self._running = answer, False
        charts = answer.charts if answer else {}
        for name, chart in charts.items():
            wide = len(charts) % 2 == 1 and name == next(iter(charts))
            figure = self._figures.get(name) or self._figures.setdefault(name, Figure())
            figure.css_classes = ["wide"] * wide
            figure.show(chart)
        self._charts.objects = [self._figures[name] for name in charts]
        self._details.html = answer.details if answer else ""
        self._show_text()

    def _show_text(self, above: str = "") -> None:
        answer = self._answer
        stale = answer is not None and self.uses_scenario and self._asked_of != self.state.scenario
        for figure in self._figures.values():
            figure.stale = stale or bool(above)
        if answer is None:
            self._text.html = above + card(self.introduction)
            return
        if stale and not above:
            above = alert(f"The scenario has changed since this answer. Press “{self.verb}” to renew it.", "caution")
        buttons = "".join(button(label, "action", label) for label in [*answer.actions, *answer.files])
        self._text.html = above + card(answer.html, buttons and f'<div class="buttons">{buttons}</div>')

    def _show_progress(self, share: float | None) -> None:
        value = "" if share is None else f' value="{share:.3f}"'
        bar = f'<progress aria-label="Progress"{value}></progress>'
        self._show_text(card(f'<div class="buttons">Working… {bar} {button("Cancel", "cancel")}</div>'))

    def _fail(self, message: str) -> None:
        self._running = False
        key, _, rest = message.partition(": ")
        if key in self.form.value:
            self.form.errors = {key: capitalised(rest)}
            self._show_text()
        else:
            self._show_text(alert(message))

    def _on_button(self, key: str, label: Any) -> None:
        if key == "cancel":
            self._worker.cancel()
            self._running = False
            self._show_text(alert("Cancelled.", "caution"))
        elif self._answer and label in self._answer.actions:
            if self._answer.actions[label]() is False:
                self._fail("\n".join(map(str, self.state.problems)))
            elif self._asked_of is not None:
                # Taking up an answer does not make it out of date.
                self._asked_of = self.state.scenario
                self._show_text()
        elif self._answer and label in self._answer.files:
            name, make = self._answer.files[label]
            self._file_worker.request(lambda _: make(), lambda content: self._text.download(name, content))


def _flattened(controls: list[Control]) -> list[Control]:
    return [inner for each in controls for inner in (each, *_flattened(each.get("children", [])))]


def entry(key: str, label: str, start: float | str, **options: Any) -> Control:
    return control("number", key, label, **options) | {"start": start}


def choice(key: str, label: str, options: Mapping[str, str], start: str | None = None, **more: Any) -> Control:
    made = control("choice", key, label, options=[list(option) for option in options.items()], **more)
    return made | {"start": start if start in options else next(iter(options))}


def halves(*controls: Control) -> Control:
    return control("group", "", "", style="halves", children=list(controls))
