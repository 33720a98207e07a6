"""The sentence with the live numbers, and beside it the sliders for the total and the cut."""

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
    def __init__(self, state: State) -> None:
        super().__init__()
        self._state, self._sentence, self._sliders = state, Markup(), _Sliders(state, "compact")
        self._worker = Worker(self._fail)
        self._caveats = Markup(css_classes=["wide"])
        self.layout = stack(grid(self._sentence, self._sliders.form.layout, self._caveats, style="headline"))
        state.param.watch(self._refresh, "scenario")
        self._refresh()

    def __panel__(self) -> Any:
        return self.layout

    def _refresh(self, *_: object) -> None:
        scenario = self._state.scenario
        fields = self._state.nodes
        total, *others = self._sliders.controls([total_field(scenario, fields["total"]), *cut_fields(fields["cut"])])
        self._sliders.show([total, group(*self._sliders.energy_box()), *others])
        self._worker.request(
            lambda _: sentence(scenario, self._state.result_of(scenario)), self._show, self._state.cost_class()
        )

    def _show(self, parts: tuple[str, str]) -> None:
        self._sentence.html, self._caveats.html = parts

    def _fail(self, message: str) -> None:
        self._show((alert(message_in_words(self._state.scenario, message)), ""))


def sentence(scenario: Scenario, result: Evaluation) -> tuple[str, str]:
    """The HTML of the headline, and of the caveats beneath it."""

    lead = words.result_in_words(scenario, result, lambda role, phrase: f'<b class="{role}">{phrase}</b>', text)
    facts, caveats = words.facts_in_words(scenario, result), words.caveats_in_words(scenario, result)
    caveats = f"{limit_in_words(scenario, result)} {caveats}".strip()
    # Outside the region, skip the first note: it repeats the sentence, and would make the page jump.
    notes = "".join(alert(note, "caution") for note in result.notes[not result.in_region :])
    colours = [style.colour for style in styles(scenario, "background")]
    shares = "".join(
        f"<span>{swatch(colours[index])}{text(part)}</span>" for index, part in words.leakage_shares(result)
    )
    shares = shares and f'<p class="small shares">Share of the leakage: {shares}</p>'
    return (
        f'<div><p class="lead" role="status">{lead}</p><p class="small">{text(facts)}</p></div>',
        f'<div>{shares}<p class="small">{text(caveats)}</p>{notes}</div>',
    )
