"""The table of expected events beside the bands. It follows the plots, and never holds them up."""

import numpy as np

import psdcore
from psdcore import ROLES, Expected, Scenario

from ..findings.expected import leakage_mark, log_part_of_class
from ..plots.populations import class_label, styles
from ..text.markup import alert, scrollable, swatch, text
from ..text.words import capitalised, exposure_in_words, from_log, part_of_whole, region_in_words
from ..widgets.markup import Markup
from ..widgets.worker import Worker

# The table waits this long, in case the hand is still moving.
_PAUSE_SECONDS = 0.5


class ExpectedTable:
    def __init__(self) -> None:
        self.markup = Markup()
        self._worker = Worker(lambda message: self._show(alert(message)))
        self._asked: Scenario | None = None
        self._body = '<p class="small">Working…</p>'

    def stop_unless_for(self, scenario: Scenario) -> None:
        if self._asked is not None and self._asked != _without_total(scenario):
            self._worker.cancel()
            self._asked = None

    def follow(self, scenario: Scenario) -> None:
        if self._asked == (scenario := _without_total(scenario)):
            return
        self._worker.cancel()
        self._asked = scenario
        self._dim()
        self._worker.request(
            lambda progress: _table(scenario, psdcore.expected(scenario, progress=progress)),
            self._show,
            pause=_PAUSE_SECONDS,
        )

    def _show(self, body: str, style: str = "") -> None:
        self._body = body
        self.markup.html = (
            f'<section class="card beside-plots {style}"><h2>Expected events in the region</h2>{body}</section>'
        )

    def _dim(self) -> None:
        self._show(self._body, "stale")


def _without_total(scenario: Scenario) -> Scenario:
    return scenario.model_copy(update={"total": 0.0, "sources": ()})


def _table(scenario: Scenario, result: Expected) -> str:
    mixed, rows = len(result.populations) > len(ROLES), []

    def row(colour: str, name: str, cells: list[str]) -> str:
        numbers = "".join(f"<td>{text(cell)}</td>" for cell in cells[: 2 + mixed])
        return f'<tr><th scope="row">{swatch(colour)}{text(name)}</th>{numbers}</tr>'

    for role in ROLES:
        counts = [each for each in result.populations if each.role == role]
        for count, style in zip(counts, styles(scenario, role), strict=True):
            if count.log_events is None or count.log_events_uncut is None:
                cells = [part_of_whole(count.log_uncut), part_of_whole(count.log_passing)]
            else:
                cells = [from_log(count.log_events_uncut), from_log(count.log_events)]
            part = "" if style.is_alone else part_of_whole(log_part_of_class(result, count))
            rows.append(row(style.colour, style.label, [*cells, part]))
        if len(counts) > 1:
            before = np.logaddexp.reduce(np.array([each.log_events_uncut for each in counts]))
            cells = [from_log(before), from_log(getattr(result, f"log_{role}_events")), ""]
            rows.append(row(role, class_label(scenario, role), cells))

    headings = ["Population", "Before cut", "After cut", "Share"][: 3 + mixed]
    head = "".join(f'<th scope="col">{heading}</th>' for heading in headings)
    rated = [bool(scenario.expected_events(role)) for role in ROLES]
    scope = capitalised(region_in_words(scenario, result.low, result.high))
    mark = leakage_mark(scenario, result)
    remarks = [
        f"{scope}, in {exposure_in_words(scenario)}." if any(rated) else f"{scope}.",
        mark and f"Background after the cut: {mark.strip(' ()')}.",
        "With no rate, a population's figures are shares of all its events." * (not all(rated)),
        "Share: of its class's events after the cut." * mixed,
        "Drag the region's edges on the bands." * scenario.region.is_open(),
    ]
    return (
        scrollable(f'<thead><tr>{head}</tr></thead><tbody class="figures">{"".join(rows)}</tbody>', "Expected events")
        + f'<p class="small">{text(" ".join(filter(None, remarks)))}</p>'
        + "".join(alert(note, "caution") for note in result.notes)
    )
