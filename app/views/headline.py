"""The sentence with the live numbers, and beside it the sliders for the total and the cut."""

from collections.abc import Callable
from typing import Any

from panel.viewable import Viewer

import psdcore
from psdcore import Evaluation, FieldNode, Scenario

from ..plots.populations import styles
from ..state import State
from ..text import words
from ..text.labels import message_in_words
from ..text.limits import limit_in_words
from ..text.markup import alert, swatch, text
from ..widgets.base import grid, stack
from ..widgets.controls import Bound, Control, control, group
from ..widgets.markup import Markup
from ..widgets.worker import Worker
from .fields import FieldForm, total_field
from .inputs import typed_number

# Two threads take longer than one after the other, so the exact result waits for the plots and for the hand to rest.
_WAIT_FOR_PLOTS_SECONDS, _WAIT_FOR_REST_SECONDS = 0.35, 0.1


def _energy_text(scenario: Scenario) -> str:
    return f"{psdcore.scaled_energy(scenario):.4g}"


def cut_fields(cut: FieldNode) -> list[FieldNode]:
    """The field that sets the cut, as a list that is empty unless just one number does."""
    numbers = [node for node in cut.walk() if node.form == "number" and not node.path.startswith("cut.far_edge")]
    return numbers[: len(numbers) == 1]


class _Sliders(FieldForm):
    def energy_box(self) -> list[Control]:
        """A box for typing an energy in place of a total, if the two differ."""
        scenario = self.state.scenario
        if scenario.light_yield == 1 and scenario.gates is None:
            return []
        bound, unit = Bound(_energy_text, (self.state.param.scenario,)), scenario.units.names()["scaled_energy"]
        return [control("number", "energy", "Scaled energy", unit=unit, bound=bound)]

    def on_edit(self, key: str, value: Any) -> None:
        if key != "energy":
            super().on_edit(key, value)
            return
        with self.state.refusing():
            total = psdcore.at_energy(self.state.scenario, typed_number(key, value)).total
            self.state.change({"total": total if self.state.scenario.noise.is_discrete else f"{total:.6g}"})
        self.refuse(key, typed=value) if self.state.problems else self.form.withdraw(key)


class Headline(Viewer):
    """It shows the state's `outcome`, which comes with the plots if `plots_evaluate`, and makes that exact."""

    def __init__(self, state: State, plots_evaluate: Callable[[], bool]) -> None:
        super().__init__()
        self._state, self._sentence, self._sliders = state, Markup(), _Sliders(state, "compact")
        self._worker, self._plots_evaluate = Worker(self._fail), plots_evaluate
        self._caveats, self._notes = Markup(css_classes=["wide"]), tuple[str, ...]()
        self.layout = stack(grid(self._sentence, self._sliders.form.layout, self._caveats, style="headline"))
        state.param.watch(self._show_sliders, "scenario")
        # After the tab's watcher, which has often given the outcome already.
        state.param.watch(self._evaluate, "scenario", precedence=1)
        state.param.watch(self._show, "outcome")
        self._show_sliders()
        self._show()
        self._evaluate()

    def __panel__(self) -> Any:
        return self.layout

    def _show_sliders(self, *_: object) -> None:
        scenario, fields = self._state.scenario, self._state.nodes
        if self._sliders.keeps_controls():
            return
        total, *others = self._sliders.controls([total_field(scenario, fields["total"]), *cut_fields(fields["cut"])])
        self._sliders.show([total, group(*self._sliders.energy_box()), *others])

    def _evaluate(self, *_: object, pause: float = _WAIT_FOR_PLOTS_SECONDS) -> None:
        state, evaluator = self._state, self._state.evaluator()
        if state.is_settled():
            self._worker.cancel()
        elif self._plots_evaluate():
            self._worker.cancel()
            self._worker.request(lambda _: evaluator.exact(), state.offer, pause=pause)
        else:
            self._worker.request(lambda _: evaluator.exact(), state.offer, state.cost_class())

    def _show(self, *_: object) -> None:
        if (outcome := self._state.outcome) is None:
            return
        scenario, result, is_exact = outcome
        # A rough result lacks some notes, and the page would jump if they came and went.
        self._notes = notes_of(result) if is_exact else self._notes
        self._sentence.html, self._caveats.html = sentence(scenario, result, self._notes)
        if scenario is self._state.scenario:
            self._evaluate(pause=_WAIT_FOR_REST_SECONDS)

    def _fail(self, message: str) -> None:
        self._state.outcome = None
        self._sentence.html, self._caveats.html = alert(message_in_words(self._state.scenario, message)), ""


def notes_of(result: Evaluation) -> tuple[str, ...]:
    # Outside the region, skip the first note: it repeats the sentence, and would make the page jump.
    return result.notes[not result.in_region :]


def sentence(scenario: Scenario, result: Evaluation, notes: tuple[str, ...]) -> tuple[str, str]:
    """The HTML of the headline, and of the caveats beneath it."""
    lead = words.result_in_words(scenario, result, lambda role, phrase: f'<b class="{role}">{phrase}</b>', text)
    facts, caveats = words.facts_in_words(scenario, result), words.caveats_in_words(scenario, result)
    caveats = f"{limit_in_words(scenario, result)} {caveats}".strip()
    cautions = "".join(alert(note, "caution") for note in notes)
    colours = [style.colour for style in styles(scenario, "background")]
    shares = "".join(
        f"<span>{swatch(colours[index])}{text(part)}</span>" for index, part in words.leakage_shares(result)
    )
    shares = shares and f'<p class="small shares">Share of the leakage: {shares}</p>'
    return (
        f'<div><p class="lead" role="status">{lead}</p><p class="small">{text(facts)}</p></div>',
        f'<div>{shares}<p class="small">{text(caveats)}</p>{cautions}</div>',
    )
