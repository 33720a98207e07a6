"""The form that takes a run's files, and shows their fit."""

from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any, ClassVar

import psdcore
from psdcore import PsdError, Scenario, Table

from ...widgets.controls import Control, control, file_control, group
from ...widgets.figure import Figure
from ..inputs import optional_number
from ..study import Answer, Question, Study, choice, entry, halves
from .answer import FitAnswer, View, answer_of, choices_in, is_same_fit, preview_of
from .calibration import Calibration, Fitted
from .columns import column_controls, preview_finding, reading_options
from .files import RunFiles
from .options import TOTAL_KEYS, by_population, checks_of, is_view_key, view_controls
from .waveforms import GATE_KEYS, gate_controls, gating_of, reading_controls, waveform_options

MAX_UPLOAD_BYTES = 500_000_000
_SIDES = {"below": "Below (neutrons, alphas)", "above": "Above (recoils in argon)"}
_SOURCES = {"integrals": "The file's own integrals", "waveforms": "Its waveforms, over new gates"}
_RUN, _BACKGROUND = "files", "background files"
_EXAMPLES = {"example": "Try an example", "example waveforms": "Try simulated waveforms"}


class FitStudy(Study):
    verb: ClassVar[str] = "Fit the bands"
    uses_scenario: ClassVar[bool] = False
    introduction: ClassVar[str] = (
        "<h2>From a calibration run to a scenario of your detector</h2><p>Drop in a mixed run, and a pure background "
        "run if you have one. Both bands, their shapes and spectra, and any further populations are fitted with no "
        "starting values, and every other tab can then work on the result.</p><p>CoMPASS CSV, BIN and ROOT, ABCD .ade, "
        "delimited text, npy, Parquet, HDF5 and xlsx are read. Choose several files at once for the parts of a run, or "
        "for one column a file.</p><p>Waveforms from CoMPASS, WaveDump, npy, HDF5 or ROOT give more: the best gates, "
        "your own pulses, and from those the leakage at any count rate.</p>"
        "<p>Your files stay private to this page, and are deleted when you leave it.</p>"
    )

    def __init__(self, *args: Any) -> None:
        self._files: dict[str, RunFiles] = {}
        self._table: Table | None = None
        self._example = ""
        self._calibration = Calibration([])
        self._fitted: Fitted | None = None
        self._fit_question: Question | None = None
        self._shown: FitAnswer | None = None
        self._view: View | None = None
        """The view that is shown, or being computed."""
        self._is_fitting = False
        self._calibrated: tuple[float, float, dict[str, str]] | None = None
        """The gain and offset of the last fit that was asked for, and what had been typed then."""
        self._used: Scenario | None = None
        """The last fitted scenario that was in use. None once its totals are in another unit or from another source."""
        super().__init__(*args)
        self._figures["pulses"] = Figure(self.state, self._drag_gate)

    def new_inputs(self) -> dict[str, str]:
        """Keep the typed inputs out of the link, since they belong to files that no link holds."""
        return {}

    def controls(self) -> list[Control]:
        def upload(key: str, label: str, style: str = "") -> Control:
            names = self._files[key].names() if key in self._files else ""
            return file_control(key, label, MAX_UPLOAD_BYTES, multiple=True, style=style, help=names)

        controls = [
            upload(_RUN, f"Drop or choose a run, up to {MAX_UPLOAD_BYTES // 10**6} MB", "drop"),
            *(control("button", key, label) for key, label in _EXAMPLES.items()),
        ]
        if not (_RUN in self._files or self._example):
            return controls
        has_background, waveforms, of_files = _BACKGROUND in self._files, self._uses_waveforms(), []
        if _RUN in self._files:
            removal = group(*[control("button", "remove", "Remove the background run")] * has_background)
            source = choice("source", "What to fit", _SOURCES, "waveforms" if waveforms else "integrals")
            of_files = [
                upload(_BACKGROUND, "Add a pure background run"),
                removal,
                group(*[source] * bool(self._files[_RUN].has_waveforms and self._table)),
                *(reading_controls() if waveforms else column_controls(self._table)),
            ]
        side = [] if has_background else [choice("side", "The signal's prompt fraction lies", _SIDES)]
        ends = (entry(key, label, "", placeholder="auto") for key, label in (("low", "Fit from"), ("high", "Fit to")))
        return [*controls, group(*of_files), group(*gate_controls() * waveforms), group(*side), halves(*ends)]

    def _uses_waveforms(self) -> bool:
        if _RUN not in self._files or not self._files[_RUN].has_waveforms:
            return self._example == "example waveforms"
        if self._table is None:
            return True
        known = len(psdcore.suggested_columns(self._table)) > 1
        return self.typed.get("source", "integrals" if known else "waveforms") == "waveforms"

    def buttons(self) -> list[Control]:
        if not (self._files or self._example):
            return []
        return [*super().buttons(), *(view_controls(self._fitted) if self._fitted else [])]

    def close(self) -> None:
        super().close()
        for upload in (upload for run in self._files.values() for upload in run.uploads):
            upload.discard()

    def on_edit(self, key: str, value: Any) -> None:
        if key == _RUN or key in _EXAMPLES:
            before, self._example = self._files.get(_RUN), key * (key in _EXAMPLES)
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
            elif key == "source":
                # Totals typed for the file's own integrals mean nothing for its waveforms, and the other way round.
                self.typed = {key: text for key, text in self.typed.items() if key not in TOTAL_KEYS}
                self._calibrated, self._used = None, None
                self._take(self._files)
                self._fit_if_ready()
            elif key in GATE_KEYS:
                self._preview()
            elif is_view_key(key):
                self.follow()

    def _drag_gate(self, path: str, time: Any) -> None:
        """Follow a dragged gate. It stops short of the other gate, and of the records' end."""
        if (shown := self._figures["pulses"].chart) is None or (run := self._calibration.mapped) is None:
            return
        prompt, total = (10**handle.x for handle in shown.handles)
        time = max(float(f"{float(time):.3g}"), 1e-2)
        if path == "gates.prompt":
            prompt = min(time, 0.95 * total)
        else:
            total = min(max(time, 1.05 * prompt), run.waveforms.longest_gate)
        self.typed.update(prompt=f"{prompt:.6g}", total=f"{total:.6g}")
        self._preview()

    def _preview(self) -> None:
        """Show the bands at the new gates, and drop the fit, which was for the old ones."""
        self._fitted, self._is_fitting = None, False
        self.refresh()
        try:
            asked = waveform_options(self, simulated=bool(self._example)), gating_of(self)
        except PsdError as error:
            self.fail(str(error))
            return
        work = partial(preview_of, self._calibration, *asked, self.text_of("unit"), self.text_of("side") or "below")
        self.start(work, partial(self.present, question=self.question()))

    def _take(self, files: dict[str, RunFiles]) -> None:
        """Switch to these files, and drop the fit at once so that it is never shown under another file's name."""
        self._files, self._calibration = files, Calibration([run.files for run in files.values()])
        self._fitted, self.form.errors = None, {}
        self.present(None)

    def _open(self, key: str, before: RunFiles | None) -> None:
        def show(opened: tuple[RunFiles, Table | None]) -> None:
            self._table = opened[1] if key == _RUN else self._table
            self._take(self._files | {key: opened[0]})
            self._fit_if_ready()

        files, part = self._files[key], self.typed.get("table", "").strip() or None
        self.start(lambda _: files.opened(before, part), show)

    def _fit_if_ready(self) -> None:
        """Fit at once if the columns are known, and otherwise ask for what is missing."""
        if self._uses_waveforms():
            self.run()
        elif self._table is None:
            self._open(_RUN, None)
        elif lone := next((run for run in self._files.values() if run.is_one_column), None):
            self.fail(f"{lone.names()} holds one column. Add the file with the other column in the same way.")
        elif self.text_of("size column") and self.text_of("shape column"):
            self.run()
        else:
            self.present(Answer(preview_finding(self._table)))

    def opens_tables(self) -> bool:
        return self._fitted is None and not self._uses_waveforms()

    def question(self) -> Question:
        inputs = {key: value for key, value in self.form.value.items() if not is_view_key(key)}
        return Question(self.state.scenario, inputs)

    def run(self, *_: object) -> None:
        try:
            if waveforms := self._uses_waveforms():
                reading = waveform_options(self, simulated=bool(self._example))
            else:
                reading = {} if self._example else reading_options(self)
            self._convert_totals(reading)
            fit = partial(self._calibration.fitted, reading)
            if waveforms:
                fit = partial(self._calibration.fitted_waveforms, reading, gating_of(self))
            fitting: dict[str, Any] = {key: optional_number(key, self.text_of(key)) for key in ("low", "high")}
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
        self.start(partial(fit, fitting), show)

    def _convert_totals(self, reading: Mapping[str, Any]) -> None:
        """Convert the totals that were typed for the last fit to a new gain and offset."""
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
            unit, checks = "keVee" if self._example == "example" else self.text_of("unit"), checks_of(self)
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
        """Carry new names and roles of populations into the scenario that is in use."""
        present = self.state.scenario
        if not is_same_fit(before, after):
            self._use(after.with_changes(choices_in(present, before)))
        elif len(present.members()) == len(after.members()):
            paths = ["run", "units.total", "units.energy", *(member.path("label") for member in after.members())]
            values = {path: psdcore.value_at(after, path) for path in paths}
            if changes := {path: value for path, value in values.items() if value != psdcore.value_at(before, path)}:
                self.state.change(changes)

    def _use(self, scenario: Scenario, **more: Any) -> None:
        is_refit = self._used is not None and is_same_fit(self.state.scenario, self._used)
        # Set this now, since a new fit may be asked for before the checks have caught up.
        self._used = self._shown.own if self._shown else None
        self.state.open(scenario, self.state.preset, inputs=self.state.inputs if is_refit else {}, **more)
