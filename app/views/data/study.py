"""The form that takes a run's files, and shows their fit."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import psdcore
from psdcore import File, Progress, Table

from ...findings.fit import events_csv, with_slice
from ...widgets.form import Control, control, file_control
from ..study import Answer, Question, Study, choice, entry, halves
from .calibration import Calibration, Fitted
from .columns import column_controls, preview_finding, reading_options

MAX_UPLOAD_BYTES = 500_000_000
_MAX_EXPORTED_EVENTS = 1_000_000
_SIDES = {"below": "Below (neutrons, alphas)", "above": "Above (recoils in argon)"}
_FILE_KEYS = "size", "size column", "shape", "shape column", "channel", "table", "low", "high", "slice"


@dataclass(frozen=True, kw_only=True)
class _FitAnswer(Answer):
    fitted: Fitted


class FitStudy(Study):
    verb: ClassVar[str] = "Fit the bands"
    uses_scenario: ClassVar[bool] = False
    introduction: ClassVar[str] = (
        "<h2>From a calibration run to a scenario of your detector</h2><p>Drop in a mixed run, or one for each class. "
        "Both bands, their spectra and a floor of outliers are fitted with no starting values, and every other tab can "
        "then work on the result.</p><p>CoMPASS CSV, BIN and ROOT, ABCD .ade, delimited text, npy, Parquet, HDF5 and "
        "xlsx are read. Choose several files at once for the parts of a run, or for one column a file.</p>"
        "<p>Your files stay private to this page, and are deleted when you leave it.</p>"
    )

    def __init__(self, *args: Any) -> None:
        self._files: dict[str, list[File]] = {}
        self._table: Table | None = None
        self._fitted: Fitted | None = None
        self._example = False
        self._calibration = Calibration([])
        super().__init__(*args)

    def controls(self) -> list[Control]:
        def upload(key: str, label: str, style: str = "") -> Control:
            names = ", ".join(file.name for file in self._files.get(key, []))
            return file_control(key, label, MAX_UPLOAD_BYTES, multiple=True, style=style, help=names[:300])

        limit = f"up to {MAX_UPLOAD_BYTES // 10**6} MB"
        controls = [
            upload("files", f"Drop or choose a run, {limit}", "drop"),
            control("button", "example", "Try an example"),
        ]
        if "files" in self._files:
            controls.append(upload("background files", "Add a pure background run"))
            controls += column_controls(self._table)
        elif not self._example:
            return controls
        if "background files" not in self._files:
            controls.append(choice("side", "The signal's prompt fraction lies", _SIDES))
        controls.append(
            halves(
                *(entry(key, label, "", placeholder="auto") for key, label in (("low", "Fit from"), ("high", "Fit to")))
            )
        )
        if self._fitted:
            fit = self._fitted.fit
            controls.append(
                entry("slice", "Slice at", self._fitted.scenario.total, slider=[fit.low, fit.high], log=True)
            )
        return controls

    def buttons(self) -> list[Control]:
        return super().buttons() if self._files or self._example else []

    def on_edit(self, key: str, value: Any) -> None:
        if key in ("files", "example"):
            self._files, self._table, self._fitted, self._example = {}, None, None, key == "example"
            self.typed = {
                name: text for name, text in self.typed.items() if name not in _FILE_KEYS and not self._example
            }
        if key in ("files", "background files", "example"):
            self._files |= {key: value} if key != "example" else {}
            self._calibration = Calibration(list(self._files.values()))
            self.refresh()
        else:
            super().on_edit(key, value)
        if key in ("files", "table"):
            files, part = self._files["files"], self.typed.get("table", "").strip() or None
            self.start(lambda _: psdcore.open_run(files, part), self._inspect)
        elif key in ("background files", "example", "slice"):
            self.run()

    def _inspect(self, parts: list[Table]) -> None:
        self._table = next((part for part in parts if any(part.names)), parts[0])
        self.present(Answer(preview_finding(self._table)))
        # Well-known columns need no question.
        if self.text_of("size column") and self.text_of("shape column"):
            self.run()

    def present(self, answer: Answer | None, question: Question | None = None) -> None:
        self._fitted = answer.fitted if isinstance(answer, _FitAnswer) else None
        super().present(answer, question)
        self.refresh()

    def opens_tables(self) -> bool:
        return self._fitted is None

    def computation(self) -> Callable[[Progress], Answer]:
        fitting: dict[str, Any] = {key: self.number_of(key) if self.text_of(key) else None for key in ("low", "high")}
        fitting["signal_side"] = self.text_of("side") or None
        reading, unit = ({}, "keVee") if self._example else (reading_options(self), self.text_of("unit"))
        at = self.number_of("slice") if "slice" in self.form.value else None
        # Once the fit is in use, its checks follow the cut that the visitor has chosen.
        present, calibration = self.state.scenario, self._calibration
        in_use = self._fitted and present.signal[0].prompt_fraction == self._fitted.scenario.signal[0].prompt_fraction
        changes = {"cut": present.cut, "region": present.region, "display": present.display} if in_use else {}

        def work(progress: Progress) -> Answer:
            fitted = calibration.fitted(reading, fitting, unit, changes, progress)
            if not isinstance(fitted, Fitted):
                return Answer(fitted)
            return self._answer_of(fitted, at or fitted.scenario.total, simulated=not calibration.files)

        return work

    def _answer_of(self, fitted: Fitted, total: float, *, simulated: bool) -> Answer:
        scenario, finding = fitted.scenario, with_slice(fitted.finding, fitted.fit, fitted.scenario, total)
        files = {"Save the scenario": ("fitted.toml", lambda: psdcore.dumps(scenario).encode())}
        cautions = ["These events are simulated, not measured. They were drawn from the ej301 preset."] * simulated
        if sum(map(len, fitted.runs)) <= _MAX_EXPORTED_EVENTS:
            files["Save the events with their classes"] = (
                "events.csv",
                partial(events_csv, fitted.runs, fitted.fit, scenario),
            )
        else:
            cautions.append(
                f"To save over {_MAX_EXPORTED_EVENTS:,} events with their classes, run psdcore fit with --events."
            )
        finding = replace(finding, cautions=(*cautions, *finding.cautions))
        return _FitAnswer(finding, {"Use this scenario": lambda: self.state.open(scenario)}, files, fitted=fitted)
