"""The Data tab: from a digitizer's file to a scenario."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, ClassVar

import numpy as np

import psdcore
from psdcore import DataError, Events, File, Fit, FitError, Progress, Scenario, Table, stage

from ..findings import Finding
from ..findings.fit import events_csv, fit_finding, named, unfitted_finding, with_slice
from ..widgets.form import Control, control, file_control
from .study import Answer, Study, choice, entry, halves, refusal
from .tab import Tab

MAX_UPLOAD_BYTES = 500_000_000
_MAX_EVENTS = 30_000_000
_MAX_EXPORTED_EVENTS = 1_000_000
_EXAMPLE_EVENTS = 50_000
_SIZES = {"total": "The total", "late": "The late integral"}
_SHAPES = {
    "": "Choose…",
    "prompt": "The prompt integral",
    "late": "The late integral",
    "fraction": "Prompt over total",
    "tail_fraction": "Tail over total",
}
_SIDES = {"below": "Below (neutrons, alphas)", "above": "Above (recoils in argon)"}
_FILE_KEYS = "size", "size column", "shape", "shape column", "channel", "table", "low", "high", "slice"


@dataclass(frozen=True, eq=False)
class _Fitted:
    inputs: object
    runs: list[Events]
    fit: Fit
    scenario: Scenario
    finding: Finding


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
        self._fitted: _Fitted | None = None
        self._example = False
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
            controls += self._column_controls()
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

    def _column_controls(self) -> list[Control]:
        columns = {"": "Choose…"} | {
            str(index): name for index, name in enumerate(self._table.headings() if self._table else [])
        }
        found = psdcore.suggested_columns(self._table) if self._table else {}
        size = next((role for role in _SIZES if role in found), "total")
        shape = next((role for role in _SHAPES if role in found and role != size), "")
        return [
            halves(
                choice("size column", "First column", columns, str(found.get(size, ""))),
                choice("size", "holds", _SIZES, size, name="The first column holds"),
                choice("shape column", "Second column", columns, str(found.get(shape, ""))),
                choice("shape", "holds", _SHAPES, shape, name="The second column holds"),
            ),
            halves(
                entry("channel", "Channel", "", placeholder="if several"),
                entry("table", "Tree or sheet", "", placeholder="if several"),
            ),
            halves(entry("gain", "Energy per count", 1), entry("offset", "Energy offset", 0)),
            entry("unit", "Unit of the total", "", placeholder="keVee"),
        ]

    def buttons(self) -> list[Control]:
        return super().buttons() if self._files or self._example else []

    def on_edit(self, key: str, value: Any) -> None:
        if key in ("files", "example"):
            self._files, self._table, self._fitted, self._example = {}, None, None, key == "example"
            self.typed = {
                name: text for name, text in self.typed.items() if name not in _FILE_KEYS and not self._example
            }
        if key.endswith("files"):
            self._files[key] = [File(*each) for each in value]
        elif key != "example":
            super().on_edit(key, value)
        if key in ("files", "table"):
            self.run(self._inspection)
        elif key in ("background files", "example", "slice"):
            self.refresh()
            self.run()

    def present(self, answer: Answer | None, asked_of: Scenario | None = None) -> None:
        super().present(answer, asked_of)
        self.refresh()
        # Well-known columns need no question.
        if answer and answer.finding.record.get("preview") and all(map(self.text_of, ("size column", "shape column"))):
            self.run()

    def _inspection(self) -> Callable[[Progress], Answer]:
        self.refresh()
        files, part = self._files["files"], self.typed.get("table", "").strip() or None

        def inspect(_: Progress) -> Answer:
            tables = psdcore.open_run(files, part)
            table = self._table = next((each for each in tables if any(each.names)), tables[0])
            columns = {
                f"{index}: {name}": [row[index] for row in table.preview]
                for index, name in enumerate(table.headings()[:24])
            }
            advice = (
                "Say which column holds the total, and which the prompt integral or a fraction, then fit. "
                "A column called “PSD” is prompt over total in some files and tail over total in others."
            )
            return Answer(
                Finding(
                    "Which columns should be used?",
                    (advice,),
                    tables={"The first rows": columns},
                    record={"preview": True},
                )
            )

        return inspect

    def opens_tables(self) -> bool:
        return self._fitted is None

    def computation(self) -> Callable[[Progress], Answer]:
        limits = {key: self.number_of(key) if self.text_of(key) else None for key in ("low", "high")}
        side, unit = self.text_of("side") or None, "keVee" if self._example else self.text_of("unit")
        options = {} if self._example else self._reading_options()
        files, present = (
            [self._files[key] for key in ("files", "background files") if key in self._files],
            self.state.scenario,
        )
        at = self.number_of("slice") if "slice" in self.form.value else None
        # Once the fit is in use, its checks follow the cut that the visitor has chosen.
        in_use = (
            self._fitted is not None and present.signal.prompt_fraction == self._fitted.scenario.signal.prompt_fraction
        )
        inputs = (files, options, limits, side, unit), in_use and (present.cut, present.display)

        def work(progress: Progress) -> Answer:
            fitted = self._fitted
            if fitted is None or fitted.inputs != inputs:
                runs = _read(files, options, stage(progress, 0, 0.5))
                try:
                    fit = psdcore.fit(
                        runs[0],
                        side,
                        background=runs[1] if runs[1:] else None,
                        **limits,
                        progress=stage(progress, 0.5, 0.9),
                    )
                except FitError as error:
                    self._fitted = None
                    return Answer(unfitted_finding(runs, unit, str(error)))
                scenario = named(fit.scenario, unit)
                if not files:
                    scenario = scenario.with_changes({"title": "Fitted to simulated events"})
                if in_use:
                    scenario = scenario.with_changes({"cut": present.cut, "display": present.display})
                fitted = self._fitted = _Fitted(inputs, runs, fit, scenario, fit_finding(runs, fit, scenario))
            return self._answer_of(fitted, at or fitted.scenario.total, simulated=not files)

        return work

    def _reading_options(self) -> dict[str, Any]:
        for key in ("size column", "shape column", "shape"):
            if not self.text_of(key):
                raise refusal(key, "needs a choice.")
        if self.text_of("size") == self.text_of("shape"):
            raise refusal("shape", "must differ from what the first column holds.")
        roles = {self.text_of(key): int(self.text_of(f"{key} column")) for key in ("size", "shape")}
        if not roles.keys() <= _SIZES.keys() | _SHAPES.keys():
            raise DataError("Choose what each column holds from the lists.")
        chosen = {key: self.text_of(key) or None for key in ("channel", "table")}
        return roles | chosen | {key: self.number_of(key) for key in ("gain", "offset")}

    def _answer_of(self, fitted: _Fitted, total: float, *, simulated: bool) -> Answer:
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
        return Answer(finding, {"Use this scenario": lambda: self.state.open(scenario)}, files)


def _read(files: list[list[File]], options: dict[str, Any], progress: Progress) -> list[Events]:
    if files:
        return [psdcore.read_events(run, **options, max_events=_MAX_EVENTS, progress=progress) for run in files]
    rng = np.random.default_rng(0)
    drawn = [psdcore.sample(psdcore.preset("ej301"), role, _EXAMPLE_EVENTS, rng=rng) for role in psdcore.ROLES]
    prompt, total = (np.concatenate([getattr(each, key) for each in drawn]) for key in ("prompt", "total"))
    return [Events(prompt[total > 0], total[total > 0])]


class Data(Tab):
    key: ClassVar[str] = "data"
    label: ClassVar[str] = "Data"
    watched: ClassVar[tuple[str, ...]] = ()

    def build(self) -> Any:
        self._study = FitStudy(self.state)
        return self._study.layout

    def close(self) -> None:
        self._study.close()
