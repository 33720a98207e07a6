"""A question with its own inputs and a button, whose answer may take a while."""

from collections.abc import Callable, Mapping, MutableMapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any, ClassVar

from panel.viewable import Viewer

import psdcore
from psdcore import Progress, Scenario

from ..exports.tables import study_table
from ..findings import Finding, Scenarios, html
from ..state import State
from ..text.labels import message_in_words
from ..text.markup import alert, button, card, text
from ..text.words import capitalised, file_name
from ..widgets.base import grid, stack
from ..widgets.controls import Control, control, flattened, group
from ..widgets.figure import Figure
from ..widgets.form import Form
from ..widgets.markup import Markup
from ..widgets.worker import Worker
from .inputs import StudyInputs, typed_count, typed_number


@dataclass(frozen=True)
class Answer:
    finding: Finding
    actions: Mapping[str, Callable[[], object]] = field(default_factory=dict)
    """Buttons under the text, by label. One that returns False was refused by the state."""
    files: Mapping[str, tuple[str, Callable[[], bytes]]] = field(default_factory=dict)
    """Buttons that save a file, by label: its name, and how to make it."""
    rest: Callable[[Progress], Answer] | None = None
    """The work for a fuller answer, which starts once this one is shown."""
    status: str = ""
    """A line of status, shown above the buttons."""


@dataclass(frozen=True)
class Question:
    scenario: Scenario
    inputs: Mapping[str, str]
    typed: frozenset[str] = frozenset()


class Study(Viewer):
    """Shows progress, can be cancelled, and says when its answer is for an earlier scenario."""

    key: ClassVar[str]
    label: ClassVar[str]
    verb: ClassVar[str]
    introduction: ClassVar[str]
    uses_scenario: ClassVar[bool] = True

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.typed = self.new_inputs()
        """What the visitor has entered. Every other input follows the scenario."""
        self.form = Form(self.on_edit, "boxed")
        self._answer: Answer | None = None
        self._question: Question | None = None
        self._answered: Scenario | None = None
        """The scenario that the answer was computed for. That of `_question` moves on when an answer is applied."""
        self._running = False
        self._waiting: list[tuple[str, Any]] = []
        """Buttons that were pressed while the answer was being renewed."""
        self._text, self._tables = Markup(self._on_button), Markup(self._on_button)
        self._figures: dict[str, Figure] = {}
        self._charts = grid(style="pair")
        self._charts_box = stack(self._charts, visible=False)
        self._worker = Worker(self.fail, lambda: self._show_progress(None), self._show_progress)
        self._file_worker = Worker(self.fail)
        self.layout = stack(grid(self.form.layout, stack(self._text, self._charts_box, self._tables), style="task"))
        state.param.watch(lambda _: self.form.withdraw(), "openings")
        self.refresh()

    def __panel__(self) -> Any:
        return self.layout

    def new_inputs(self) -> MutableMapping[str, str]:
        return StudyInputs(self.state, self.key)

    def controls(self) -> list[Control]:
        """The inputs. Each one's `start` is its value until the visitor types another."""
        raise NotImplementedError

    def computation(self) -> Callable[[Progress], Answer]:
        """Reads the inputs now, and returns the work to do on another thread."""
        raise NotImplementedError

    def buttons(self) -> list[Control]:
        """The controls that follow the inputs."""
        return [control("button", "run", self.verb, style="primary")]

    def opens_tables(self) -> bool:
        """Whether the tables are the answer, and so start unfolded."""
        return False

    def text_of(self, key: str) -> str:
        return str(self.form.value.get(key, "")).strip()

    def number_of(self, key: str) -> float:
        return typed_number(key, self.text_of(key))

    def count_of(self, key: str, least: int = 0, most: int = 10**15) -> int:
        return typed_count(key, self.text_of(key), least, most)

    def refresh(self) -> None:
        controls, values = [group(*self.controls()), group(*self.buttons())], {}
        for each in flattened(controls):
            start = each.pop("start", "")
            start = psdcore.number_text(start) if isinstance(start, float | int) else start
            typed = self.typed.get(each["key"], start)
            offered = "options" not in each or typed in (value for value, _ in each["options"])
            values[each["key"]] = typed if offered else start
        errors = self.form.errors if values == self.form.value else {}
        self.form.param.update(inputs=controls, value=values, errors=errors)
        if not self._running:
            self._show_text()

    def close(self) -> None:
        self._worker.cancel()
        self.form.discard_uploads()

    def on_edit(self, key: str, value: Any) -> None:
        self.form.withdraw(key)
        if key == "run":
            self.run()
        else:
            self.typed[key] = value
            self.refresh()

    def change_scenario(self, key: str, changes: Mapping[str, Any], typed: str | None = None) -> None:
        """Apply an input that is a field of the scenario, or show why it was refused."""
        if self.state.change(changes):
            self.form.withdraw(key)
        else:
            self.form.refuse(key, capitalised(self.state.problems[0].message), typed)

    def run(self, prepare: Callable[[], Callable[[Progress], Answer]] | None = None) -> None:
        if refused := self.form.refused():
            self.fail(
                f"Nothing was computed, since “{next(iter(refused.values()))[:40]}” was refused. Correct it first."
            )
            return
        try:
            work = (prepare or self.computation)()
        except psdcore.PsdError as error:
            self.fail(str(error))
        else:
            self.start(work, partial(self.present, question=self.question()))

    def start[T](self, work: Callable[[Progress], T], show: Callable[[T], None]) -> None:
        """Start `work`, and cancel any that is under way. `show` must end by calling `present`."""
        self._running = True
        self._worker.cancel()
        self._worker.request(work, show)

    def present(self, answer: Answer | None, question: Question | None = None) -> None:
        self._answer, self._question, self._running = answer, question, False
        self._answered = question.scenario if question else None
        finding = answer.finding if answer else Finding("")
        for index, (name, chart) in enumerate(finding.charts.items()):
            figure = self._figures.get(name) or self._figures.setdefault(name, Figure(self.state))
            figure.css_classes = ["wide"] * (index == 0 and (len(finding.charts) % 2 == 1 or chart.image is not None))
            figure.companions = lambda: self._charts.objects
            figure.draw(chart, self._scenarios_of(finding))
        self._charts.objects = [self._figures[name] for name in finding.charts]
        self._charts_box.visible = bool(finding.charts)
        saves = "".join(button(f"Save CSV: {title}", "table", title) for title in finding.tables)
        self._tables.html = saves and card(
            html.tables(finding, opened=self.opens_tables()), f'<div class="buttons">{saves}</div>'
        )
        self._show_text()
        if answer and answer.rest:
            self.start(answer.rest, partial(self.present, question=question))
        waiting, self._waiting = self._waiting, []
        for key, label in waiting:
            self._on_button(key, label)

    def stopped(self) -> None:
        """Called when the work has failed or was cancelled."""

    def fail(self, message: str) -> None:
        """Show an error: beside the input that the message names, or else above the answer."""
        self._stop()
        key, _, rest = message.partition(": ")
        if key and key in self.form.value:
            self.form.refuse(key, capitalised(rest))
            self._show_text()
        else:
            self._show_text(alert(message_in_words(self.state.scenario, message)))

    def _stop(self) -> None:
        self._running, self._waiting = False, []
        self.stopped()

    def question(self) -> Question:
        return Question(self.state.scenario, self.form.value, frozenset(self.typed))

    def _what_changed(self) -> str:
        """The start of a sentence on what changed since the answer was asked for. Empty if nothing did."""
        if self._question is None:
            return ""
        if self.uses_scenario and self._question.scenario != self.state.scenario:
            return "The scenario has"
        asked, now = self._question.inputs, self.form.value
        return "The inputs have" * any(
            asked[key] != now[key] for key in (self.typed.keys() | self._question.typed) & asked.keys() & now.keys()
        )

    def _show_text(self, above: str = "") -> None:
        answer, stale = self._answer, self._what_changed()
        for figure in self._figures.values():
            figure.cover.stale = bool(stale or above)
        if answer is None:
            self._text.html = above + card(self.introduction)
            return
        if stale and not above:
            above = alert(f"{stale} changed since this answer. Press “{self.verb}” to renew it.", "caution")
        labels = [*(() if stale else answer.actions), *answer.files]
        buttons = "".join(button(label, "action", label) for label in labels)
        self._text.html = above + card(
            html.summary(answer.finding),
            answer.status and f'<p role="status"><b>{text(answer.status)}</b></p>',
            buttons and f'<div class="buttons">{buttons}</div>',
        )

    def _show_progress(self, share: float | None) -> None:
        if share is None:
            bar = '<progress aria-label="Progress"></progress>'
            self._show_text(card(f'<div class="buttons">Working… {bar} {button("Cancel", "cancel")}</div>'))
        self._text.progress = share

    def _on_button(self, key: str, label: Any) -> None:
        answer = self._answer
        if key == "cancel":
            self._worker.cancel()
            self._stop()
            self._show_text(alert("Cancelled.", "caution"))
        elif self._running:
            self._waiting = [*self._waiting[-3:], (key, label)]
        elif answer and key == "table" and label in answer.finding.tables:
            table = partial(study_table, answer.finding.tables[label], self._scenarios_of(answer.finding))
            self._save(file_name(label, "csv"), table)
        elif answer and label in answer.files:
            self._save(*answer.files[label])
        elif answer and label in answer.actions and not self._what_changed():
            if answer.actions[label]() is False:
                self.fail("\n".join(map(str, self.state.problems)))
            else:
                # Applying an answer to the scenario does not make it out of date.
                self._question = self.question()
                self._show_text()

    def _scenarios_of(self, finding: Finding) -> Scenarios:
        return finding.scenarios or ({"": self._answered} if self._answered and self.uses_scenario else {})

    def _save(self, name: str, make: Callable[[], bytes]) -> None:
        self._file_worker.request(lambda _: make(), partial(self._text.download, name))


def entry(key: str, label: str, start: float | str, **options: Any) -> Control:
    return control("number", key, label, **options) | {"start": start}


def choice(key: str, label: str, options: Mapping[str, str], start: str | None = None, **more: Any) -> Control:
    made = control("choice", key, label, options=[list(option) for option in options.items()], **more)
    return made | {"start": start if start in options else next(iter(options))}


def halves(*controls: Control) -> Control:
    return group(*controls, style="halves")
