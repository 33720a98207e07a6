"""The form that takes a run's files, and shows their fit."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import psdcore
from psdcore import PsdError, Scenario, Table

from ...widgets.controls import Control, control, file_control, group
from ..study import Answer, Question, Study, choice, entry, halves
from .answer import FitAnswer, View, answer_of, choices_in, is_same_fit
from .calibration import Calibration, Fitted
from .columns import column_controls, preview_finding, reading_options
from .files import RunFiles
from .options import TOTAL_KEYS, by_population, checks_of, is_view_key, view_controls

MAX_UPLOAD_BYTES = 500_000_000
_SIDES = {"below": "Below (neutrons, alphas)", "above": "Above (recoils in argon)"}
_RUN, _BACKGROUND = "files", "background files"


class FitStudy(Study):
    verb: ClassVar[str] = "Fit the bands"
    uses_scenario: ClassVar[bool] = False
    introduction: ClassVar[str] = (
        "<h2>From a calibration run to a scenario of your detector</h2><p>Drop in a mixed run, and a pure background "
        "run if you have one. Both bands, their shapes and spectra, and any further populations are fitted with no "
        "starting values, and every other tab can then work on the result.</p><p>CoMPASS CSV, BIN and ROOT, ABCD .ade, "
        "delimited text, npy, Parquet, HDF5 and xlsx are read. Choose several files at once for the parts of a run, or "
        "for one column a file.</p><p>Your files stay private to this page, and are deleted when you leave it.</p>"
    )

    def __init__(self, *args: Any) -> None:
        self._files: dict[str, RunFiles] = {}
        self._table: Table | None = None
        self._example = False
        self._calibration = Calibration([])
        self._fitted: Fitted | None = None
        self._fit_question: Question | None = None
        self._shown: FitAnswer | None = None
        self._view: View | None = None
        """The one that is shown, or on its way."""
        self._is_fitting = False
        self._calibrated: tuple[float, float, dict[str, str]] | None = None
        """The gain and offset of the last fit that was asked for, and what had been typed then."""
        self._used: Scenario | None = None
        """The last fit that was in use, while its totals have today's unit."""
        super().__init__(*args)

    def new_inputs(self) -> dict[str, str]:
        """They go with the files, which no link holds."""
        return {}

    def controls(self) -> list[Control]:
        def upload(key: str, label: str, style: str = "") -> Control:
            names = self._files[key].names() if key in self._files else ""
            return file_control(key, label, MAX_UPLOAD_BYTES, multiple=True, style=style, help=names)

        controls = [
            upload(_RUN, f"Drop or choose a run, up to {MAX_UPLOAD_BYTES // 10**6} MB", "drop"),
            control("button", "example", "Try an example"),
        ]
        if not (_RUN in self._files or self._example):
            return controls
        has_background, of_files = _BACKGROUND in self._files, []
        if _RUN in self._files:
            removal = group(*[control("button", "remove", "Remove the background run")] * has_background)
            of_files = [upload(_BACKGROUND, "Add a pure background run"), removal, *column_controls(self._table)]
        side = [] if has_background else [choice("side", "The signal's prompt fraction lies", _SIDES)]
        ends = (entry(key, label, "", placeholder="auto") for key, label in (("low", "Fit from"), ("high", "Fit to")))
        return [*controls, group(*of_files), group(*side), halves(*ends)]

    def buttons(self) -> list[Control]:
        if not (self._files or self._example):
            return []
        return [*super().buttons(), *(view_controls(self._fitted) if self._fitted else [])]

    def close(self) -> None:
        super().close()
        for upload in (upload for run in self._files.values() for upload in run.uploads):
            upload.discard()

    def on_edit(self, key: str, value: Any) -> None:
        if key in (_RUN, "example"):
            before, self._example = self._files.get(_RUN), key == "example"
            self._table, self._calibrated, self._used, self.typed = None, None, None, {}
            self._take({} if self._example else {_RUN: RunFiles((self.form.upload_of(key),))})
            self.run() if self._example else self._open(_RUN, before)
        elif key == _BACKGROUND:
            before = self._files.get(key)
            self._take(self._files | {key: RunFiles((self.form.upload_of(key),))})
            self._open(key, before)
        elif key == "remove":
            self._take({_RUN: self._files[_RUN]})
            self._fit_if_ready()
        else:
            super().on_edit(key, value)
            if key == "table":
                self._take(self._files)
                self._open(_RUN, None)
            elif is_view_key(key):
                self.follow()

    def _take(self, files: dict[str, RunFiles]) -> None:
        """Whatever was fitted goes at once, so that nothing of it stands under another file's name."""
        self._files, self._calibration = files, Calibration([run.files for run in files.values()])
        self._fitted, self.form.errors = None, {}
        self.present(None)

    def _open(self, key: str, before: RunFiles | None) -> None:
        def show(opened: tuple[RunFiles, Table]) -> None:
            self._table = opened[1] if key == _RUN else self._table
            self._take(self._files | {key: opened[0]})
            self._fit_if_ready()

        files, part = self._files[key], self.typed.get("table", "").strip() or None
        self.start(lambda _: files.opened(before, part), show)

    def _fit_if_ready(self) -> None:
        """Well-known columns need no question."""
        if self._table is None:
            self._open(_RUN, None)
        elif lone := next((run for run in self._files.values() if run.is_one_column), None):
            self.fail(f"{lone.names()} holds one column. Add the file with the other column in the same way.")
        elif self.text_of("size column") and self.text_of("shape column"):
            self.run()
        else:
            self.present(Answer(preview_finding(self._table)))

    def opens_tables(self) -> bool:
        return self._fitted is None

    def question(self) -> Question:
        inputs = {key: value for key, value in self.form.value.items() if not is_view_key(key)}
        return Question(self.state.scenario, inputs)

    def run(self, *_: object) -> None:
        try:
            reading = {} if self._example else reading_options(self)
            self._convert_totals(reading)
            fitting: dict[str, Any] = {
                key: self.number_of(key) if self.text_of(key) else None for key in ("low", "high")
            }
        except PsdError as error:
            self.fail(str(error))
            return
        fitting["signal_side"], question = self.text_of("side") or None, self.question()

        def show(fitted: Fitted) -> None:
            self._fitted, self._fit_question, self._view, self._is_fitting = fitted, question, None, False
            self._shown = None
            self.refresh()
            self.follow()
            self.form.say("The result is ready." if fitted.fit else "These events could not be fitted.")

        self._is_fitting = True
        self.start(partial(self._calibration.fitted, reading, fitting), show)

    def _convert_totals(self, reading: Mapping[str, Any]) -> None:
        """Totals that were typed for the last fit follow a new calibration."""
        before, gain, offset = self._calibrated, reading.get("gain", 1), reading.get("offset", 0)
        if before and before[:2] != (gain, offset) and min(gain, before[0]) > 0:
            self._used = None
            for key in self.typed.keys() & TOTAL_KEYS:
                if is_view_key(key) or before[2].get(key) == self.typed[key]:
                    with suppress(PsdError):
                        self.typed[key] = f"{(self.number_of(key) - before[1]) / before[0] * gain + offset:.6g}"
            self.refresh()
        self._calibrated = gain, offset, dict(self.typed)

    def follow(self) -> None:
        """Bring the checks and files up to date with the page's scenario and the inputs that need no new fit."""
        if self._fitted is None or self._is_fitting:
            return
        fit, present = self._fitted.fit, self.state.scenario
        try:
            unit, checks = "keVee" if self._example else self.text_of("unit"), checks_of(self)
        except PsdError as error:
            self.fail(str(error))
            return
        roles, names = (by_population(self, fit, prefix) for prefix in ("role", "name"))
        carried = choices_in(present, self._used) if self._used else {}
        if (view := View(unit, roles, names, checks, present if present.run else None, carried)) != self._view:
            self._view, work = view, partial(answer_of, self._calibration, self._fitted, view, self._use)
            self.start(lambda _: work(), partial(self.present, question=self._fit_question))

    def stopped(self) -> None:
        self._view, self._is_fitting = None, False

    def present(self, answer: Answer | None, question: Question | None = None) -> None:
        before, self._shown = self._shown, answer if isinstance(answer, FitAnswer) else None
        super().present(answer, question)
        self.refresh()
        if (shown := self._shown) is None or shown.own is None:
            return
        self._used = shown.own if shown.in_use else self._used
        if before and before.own and before.in_use and is_same_fit(self.state.scenario, before.own):
            self._follow_edit(before.own, shown.own)

    def _follow_edit(self, before: Scenario, after: Scenario) -> None:
        """New names and roles reach the scenario that is in use."""
        present = self.state.scenario
        if not is_same_fit(before, after):
            self._use(after.with_changes(choices_in(present, before)))
        elif len(present.members()) == len(after.members()):
            paths = ["run", "units.total", "units.energy", *(member.path("label") for member in after.members())]
            values = {path: psdcore.value_at(after, path) for path in paths}
            if changes := {path: value for path, value in values.items() if value != psdcore.value_at(before, path)}:
                self.state.change(changes)

    def _use(self, scenario: Scenario) -> None:
        is_refit = self._used is not None and is_same_fit(self.state.scenario, self._used)
        # At once, since a new fit may be asked for before the checks have caught up.
        self._used = self._shown.own if self._shown else None
        self.state.open(scenario, self.state.preset, inputs=self.state.inputs if is_refit else {})
