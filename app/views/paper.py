"""The Paper tab: its figures as live states, and its tables beside the computed values."""

import math
from functools import cache
from itertools import groupby
from typing import Any, ClassVar

import psdcore
from psdcore import PaperEntry

from ..state.address import open_link
from ..text.markup import alert, button, card, scrollable, text
from ..text.words import from_log
from ..widgets.markup import Markup
from .tab import Tab

_FIGURES = {
    "1": ("Each class's prompt fraction against energy.", "preset=paper-gaussian&tab=bands"),
    "2": (
        "Gaussian noise at a total of 200: the posterior of the energy, and a leakage that rises with it.",
        "preset=paper-gaussian&total=200&tab=explore",
    ),
    "3": (
        "Poisson noise at a total of 200: the same posterior plot, but a leakage that falls with energy.",
        "preset=paper-poisson&total=200&tab=explore",
    ),
    "4": (
        "Poisson noise at a total of 100: acceptance against threshold, and the ROC curve on both scales.",
        "preset=paper-poisson&total=100&tab=explore",
    ),
}
_PLOTS = {"1": ("fractions",), "2": ("posterior", "energy"), "3": ("posterior", "energy"), "4": ("threshold", "roc")}


class Paper(Tab):
    key: ClassVar[str] = "paper"
    label: ClassVar[str] = "Paper"
    manual: ClassVar[str] = "model.md"

    def build(self) -> Any:
        return Markup(self._on_edit, html=_page())

    def _on_edit(self, _: str, figure: Any) -> None:
        if figure in _FIGURES:
            open_link(self.state, _FIGURES[figure][1])
            self.state.marked = _PLOTS[figure]


@cache
def _page() -> str:
    entries = psdcore.paper_tables()
    agreeing = sum(entry.agrees for entry in entries)
    figures = (
        card(f"<h3>Figure {name}</h3><p>{text(about)}</p>", button(f"Open Figure {name}", "figure", name))
        for name, (about, _) in _FIGURES.items()
    )
    tables = (_table(list(rows)) for _, rows in groupby(entries, lambda entry: entry.table))
    return (
        card(
            f"<h2>{agreeing} of the paper's {len(entries)} printed values are reproduced to every digit</h2>",
            f'<p>{text(psdcore.CITATION)}</p><p class="small">{text(psdcore.RECOVERY)}</p>',
        )
        + f'<div class="tiles">{"".join(figures)}</div><div class="tiles two">{"".join(tables)}</div>'
    )


def _table(entries: list[PaperEntry]) -> str:
    def cells(entry: PaperEntry) -> str:
        style, mark = ("", "") if entry.agrees else (' class="differs"', " ≠")
        return (
            f"<td{style}>{from_log(math.log(entry.printed))}{mark}</td><td{style}>{from_log(entry.log_computed)}</td>"
        )

    def place(entry: PaperEntry) -> tuple[int, str]:
        return entry.total, entry.prior

    rows = "".join(
        f'<tr><th scope="row">{total}</th><th scope="row">{prior}</th>{"".join(map(cells, pair))}</tr>'
        for (total, prior), pair in groupby(sorted(entries, key=place), place)
    )
    head = (
        '<tr><th rowspan="2" scope="col">Total</th><th rowspan="2" scope="col">Prior</th>'
        '<th colspan="2" scope="colgroup">Leakage</th><th colspan="2" scope="colgroup">Signal acceptance</th></tr>'
        f"<tr>{'<th>printed</th><th>computed</th>' * 2}</tr>"
    )
    title = f"Table {entries[0].table}: {entries[0].noise.capitalize()} noise"
    notes = dict.fromkeys(entry.note for entry in entries if entry.note)
    return card(
        f"<h3>{title}</h3>",
        scrollable(f'<thead>{head}</thead><tbody class="figures">{rows}</tbody>', title),
        *(alert(f"≠ {note}", "caution") for note in notes),
    )
