"""Pinned scenarios, side by side."""

from collections.abc import Callable
from typing import Any, ClassVar

from psdcore import Progress

from ...findings.trade import compare_finding
from ...state import PIN_LETTERS
from ...widgets.controls import Control, control, group
from ..study import Answer, Study, choice, entry

HOLDS = {"energy": "The energy: the total follows", "total": "The total"}


class CompareStudy(Study):
    key: ClassVar[str] = "compare"
    label: ClassVar[str] = "Compare"
    verb: ClassVar[str] = "Pin this scenario"
    uses_scenario: ClassVar[bool] = False
    introduction: ClassVar[str] = (
        f"<h2>What does a change buy?</h2><p>Pin this scenario, then change it. Up to {len(PIN_LETTERS)} pins are "
        "drawn on every plot of Explore, Bands and Pulses, and a table here says what differs.</p>"
    )

    def controls(self) -> list[Control]:
        names = (
            entry(f"Name {letter}", f"Name of {letter}", each.title) | {"type": "text"}
            for letter, each in self.state.pinned.items()
        )
        return [choice("hold", "Hold fixed", HOLDS, self.state.hold), *names]

    def opens_tables(self) -> bool:
        return True

    def buttons(self) -> list[Control]:
        pinned = self.state.pinned
        return [
            control("button", "pin", self.verb, style="primary", disabled=len(pinned) >= len(PIN_LETTERS)),
            *(
                group(*(control("button", f"{verb} {pin}", f"{verb} {pin}") for verb in ("Open", "Unpin")), style="row")
                for pin in pinned
            ),
        ]

    def refresh(self) -> None:
        super().refresh()
        if self.state.pinned:
            self.run()
        else:
            self.present(None)

    def on_edit(self, key: str, value: Any) -> None:
        verb, _, letter = key.partition(" ")
        if key == "hold" and value in HOLDS:
            self.state.hold = value
        elif key == "pin":
            self.state.pin()
        elif verb == "Open":
            self.state.open(self.state.pinned[letter], inputs=self.state.inputs)
        elif verb == "Name":
            self.state.name_pin(letter, value)
        elif verb == "Unpin":
            self.state.unpin(letter)

    def computation(self) -> Callable[[Progress], Answer]:
        named, hold = [("the present scenario", self.state.scenario), *self.state.named_pins()], self.state.hold
        return lambda _: Answer(compare_finding(named, hold))
