"""Sweeps of one or two fields, and solving for one."""

from collections.abc import Callable
from typing import Any, ClassVar

import numpy as np
from param.parameterized import batch_call_watchers

import psdcore
from psdcore import Floats, Hold, Progress

from ...findings.trade import solve_finding, sweep_finding
from ...text.labels import field_name
from ...widgets.controls import Control
from ..inputs import refusal
from ..study import Answer, Study, choice, entry, halves
from .compare import HOLDS

_MAX_POINTS = 200


class _FieldStudy(Study):
    def field_choices(self) -> dict[str, str]:
        return {path: field_name(self.state.scenario, path) for path in psdcore.numeric_fields(self.state.scenario)}

    def hold_controls(self, *paths: str) -> list[Control]:
        if {"total", "energy"} & set(paths):
            return []
        scenario = self.state.scenario
        held = [choice("hold", "Hold fixed", HOLDS)]
        if self.typed.get("hold") == "total":
            return held
        energy = float(f"{psdcore.scaled_energy(scenario):.3g}")
        return [*held, entry("energy", "Scaled energy", energy, unit=scenario.units.names()["scaled_energy"])]

    def held(self) -> tuple[Hold, float | None]:
        if "energy" in self.form.value:
            return "energy", self.number_of("energy")
        return "total", None

    def chosen(self, key: str, default: str) -> str:
        # Removing a population gives its path to the next, which is not the field that was chosen.
        if key in self.typed and self.typed.get(f"{key} name") != self.field_choices().get(self.typed[key]):
            for stale in (key, f"{key} name", key.replace("field", "low"), key.replace("field", "high")):
                self.typed.pop(stale, None)
        typed = self.typed.get(key, default)
        return typed if typed in psdcore.numeric_fields(self.state.scenario) else default

    def on_edit(self, key: str, value: Any) -> None:
        # A range typed for one field says nothing about the next.
        if key.endswith(" field"):
            with batch_call_watchers(self.state):
                self.typed.update({key: value, f"{key} name": self.field_choices().get(value, "")})
                for end in ("low", "high"):
                    self.typed.pop(key.replace("field", end), None)
        super().on_edit(key, value)


class SweepStudy(_FieldStudy):
    key: ClassVar[str] = "sweep"
    label: ClassVar[str] = "Sweep"
    verb: ClassVar[str] = "Run the sweep"
    introduction: ClassVar[str] = (
        "<h2>How does the leakage depend on it?</h2><p>Sweeps any number of the scenario, or any two as a map with "
        "contours. The energy is held and the total follows: at a fixed total, more light would mean a lower energy, "
        "and the answer could run backwards.</p>"
    )

    def controls(self) -> list[Control]:
        choices, paths = (
            self.field_choices(),
            {"x": self.chosen("x field", "light_yield"), "y": self.chosen("y field", "")},
        )
        controls = []
        for (axis, path), name in zip(paths.items(), ("First field", "Second field"), strict=True):
            ends = []
            if path:
                low, high = psdcore.typical_range(psdcore.numeric_fields(self.state.scenario)[path])
                ends = [entry(f"{axis} {key}", label, value, name=f"{name}: {label.lower()}")
                        for key, label, value in (("low", "From", low), ("high", "To", high))]  # fmt: skip
            options = choices if axis == "x" else {"": "None"} | choices
            controls += [choice(f"{axis} field", name, options, path), halves(*ends)]
        slow = self.state.scenario.noise.costly
        points = entry("points", "Points along each", (10 if slow else 40) if paths["y"] else 25)
        spacing = choice("spacing", "Spacing", {"linear": "Even steps", "log": "Steps of equal ratio"})
        return [*controls, points, spacing, *self.hold_controls(*paths.values())]

    def computation(self) -> Callable[[Progress], Answer]:
        axes = {self.text_of(f"{axis} field"): self._values(axis) for axis in "xy" if self.text_of(f"{axis} field")}
        if self.text_of("x field") == self.text_of("y field"):
            raise refusal("y field", "must differ from the first field.")
        scenario, (hold, energy) = self.state.scenario, self.held()
        return lambda progress: Answer(sweep_finding(scenario, axes, hold, energy, progress))

    def _values(self, axis: str) -> Floats:
        low, high = self.number_of(f"{axis} low"), self.number_of(f"{axis} high")
        count, by_ratio = self.count_of("points", 2, _MAX_POINTS), self.text_of("spacing") == "log"
        if low >= high or (by_ratio and low <= 0):
            raise refusal(f"{axis} low", "must be below the other end" + ", and above 0" * by_ratio + ".")
        return np.geomspace(low, high, count) if by_ratio else np.linspace(low, high, count)


class SolveStudy(_FieldStudy):
    key: ClassVar[str] = "solve"
    label: ClassVar[str] = "Solve"
    verb: ClassVar[str] = "Solve for it"
    introduction: ClassVar[str] = (
        "<h2>What would it take?</h2><p>Finds the value of one number that gives a target leakage, such as the light "
        "yield that gives 10⁻⁹ at 15 keVee. If none does, it gives the nearest.</p>"
    )

    def controls(self) -> list[Control]:
        path = self.chosen("x field", "light_yield")
        return [
            choice("x field", "Field to solve for", self.field_choices(), path),
            entry("leakage", "Target leakage", "1e-9"),
            halves(
                *(
                    entry(f"x {key}", label, "", placeholder="auto")
                    for key, label in (("low", "Search from"), ("high", "Search to"))
                )
            ),
            *self.hold_controls(path),
        ]

    def computation(self) -> Callable[[Progress], Answer]:
        scenario, path, leakage, (hold, energy) = (
            self.state.scenario,
            self.text_of("x field"),
            self.number_of("leakage"),
            self.held(),
        )
        bounded = self.text_of("x low") or self.text_of("x high")
        bounds = (self.number_of("x low"), self.number_of("x high")) if bounded else None

        def search(progress: Progress) -> Answer:
            finding, found = solve_finding(scenario, path, leakage, bounds, hold, energy, progress)
            # Unrounded, since the answer lies just on the side that meets the target.
            fields = psdcore.numeric_fields(found)
            changes = {key: fields[key].value for key in {path, "total"} - {"energy"}}
            return Answer(finding, {"Use this value": lambda: self.state.change(changes)})

        return search
