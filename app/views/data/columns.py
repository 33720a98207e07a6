"""Asks which columns of a file to read, and how."""

import re
from itertools import takewhile
from typing import Any

import psdcore
from psdcore import DataError, Table

from ...findings import Finding
from ...widgets.controls import Control
from ..inputs import refusal
from ..study import Study, choice, entry, halves

_SIZES = {"total": "Total", "late": "Late"}
_SHAPES = {"": "Choose…", "prompt": "Prompt", "late": "Late", "fraction": "Prompt/total", "tail_fraction": "Tail/total"}


def preview_finding(table: Table) -> Finding:
    rows = {
        f"{index}: {name}": [row[index] for row in table.preview] for index, name in enumerate(table.headings()[:24])
    }
    advice = (
        "Say which column holds the total, and which the prompt integral or a fraction, then fit. "
        "A column called “PSD” is prompt over total in some files and tail over total in others."
    )
    return Finding("Which columns should be used?", (advice,), tables={"The first rows": rows})


def _without_shared_prefix(names: list[str]) -> list[str]:
    """The names without any long prefix that all share, since a narrow list would show nothing else."""
    alike = takewhile(lambda letters: len(set(letters)) == 1, zip(*names, strict=False))
    shared = len(re.sub(r"[^\W_]*$", "", "".join(letters[0] for letters in alike)))
    return (
        [f"…{name[shared:]}" for name in names]
        if shared > 4 and len(names) > 1 and max(map(len, names)) > 12
        else names
    )


def column_controls(table: Table | None) -> list[Control]:
    names = _without_shared_prefix(table.headings() if table else [])
    columns = {"": "Choose…"} | {str(index): f"{index}: {name}" for index, name in enumerate(names)}
    found = psdcore.suggested_columns(table) if table else {}
    size = next((role for role in _SIZES if role in found), "total")
    shape = next((role for role in _SHAPES if role in found and role != size), "")
    return [
        halves(
            choice("size column", "First column", columns, str(found.get(size, ""))),
            choice("size", "holds", _SIZES, size, name="The first column holds"),
            choice("shape column", "Second column", columns, str(found.get(shape, ""))),
            choice("shape", "holds", _SHAPES, shape, name="The second column holds"),
        ),
        *common_controls(),
    ]


def common_controls() -> list[Control]:
    """The controls that integrals and waveforms share."""
    return [
        halves(
            entry("channel", "Channel", "", placeholder="if several"),
            entry("table", "Tree or sheet", "", placeholder="if several"),
        ),
        halves(entry("gain", "Gain", 1), entry("offset", "Offset", 0)),
        entry("unit", "Unit of the total", "", placeholder="keVee"),
    ]


def reading_options(study: Study) -> dict[str, Any]:
    """The options for `read_events` that the controls now hold."""
    for key in ("size column", "shape column", "shape"):
        if not study.text_of(key):
            raise refusal(key, "needs a choice.")
    if study.text_of("size") == study.text_of("shape"):
        raise refusal("shape", "must differ from what the first column holds.")
    roles = {study.text_of(key): int(study.text_of(f"{key} column")) for key in ("size", "shape")}
    if not roles.keys() <= _SIZES.keys() | _SHAPES.keys():
        raise DataError("Choose what each column holds from the lists.")
    return roles | common_options(study)


def common_options(study: Study) -> dict[str, Any]:
    chosen = {key: study.text_of(key) or None for key in ("channel", "table")}
    return chosen | {key: study.number_of(key) for key in ("gain", "offset")}
