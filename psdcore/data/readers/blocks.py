"""Text that holds several curves, one beneath the other, as HEPData's does."""

import io
import operator
import re
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import dropwhile, pairwise
from typing import IO

from ...errors import ChoiceError
from ...model.fields import MAX_ROWS
from .layout import COMMENT, split
from .numbers import numeric
from .table import Table
from .text import head_of, read_text

MOST_LINES = 2 * MAX_ROWS
_ROW_START = re.compile(rb'[ "]*[-+.]?\d')
_ABOUT_THE_FILE = re.compile(r"#: (table_doi|name|description|data_file|data_license|keyword [^:]*):")


@dataclass
class _Block:
    above: list[str]
    rows: list[str] = field(default_factory=list)
    x: list[float] = field(default_factory=list)
    """Each row's first number, which is enough to see a curve start again."""


def read_block(opener: Callable[[], IO[bytes]], wanted: str | None) -> Table:
    """Read the file's only block, or the one that `wanted` gives by name or by number from 1."""
    whole = read_text(opener)
    # That is too many rows for a curve, and the caller reports it.
    if whole.rows > MOST_LINES:
        return whole
    with opener() as file:
        content = file.read()
    lines = content.rstrip().splitlines()
    # Rows with nothing between them are one block, so there is no need to split each line.
    if wanted is None and all(dropwhile(operator.not_, map(_ROW_START.match, lines))) and _ROW_START.match(lines[-1]):
        return whole
    delimiter = head_of(content, len(content))[1].delimiter
    blocks = _blocks([line.decode("utf-8-sig", errors="replace") for line in lines], delimiter)
    if len(blocks) <= 1 and wanted in (None, "1"):
        return whole
    names = _names(blocks, delimiter)
    keys = names if wanted in names else [str(number + 1) for number in range(len(blocks))]
    if wanted is None or wanted not in keys:
        listing = ", ".join(f"{number} ({name})" for number, name in enumerate(names[:20], 1))
        raise ChoiceError(
            f"holds {len(blocks)} block{'s' * (len(blocks) != 1)} of numbers: {listing}.",
            "Give one's number or name as the table.",
            names,
        )
    index = keys.index(wanted)
    # Empty lines keep the file's line numbers in messages. The layout is sought from the first line that is filled.
    skipped = sum(len(block.above) + len(block.rows) for block in blocks[:index])
    text = "\n" * skipped + "\n".join(blocks[index].above + blocks[index].rows) + "\n"
    return read_text(partial(io.BytesIO, text.encode()))


def _blocks(lines: list[str], delimiter: str) -> list[_Block]:
    stretches, above = list[_Block](), list[str]()
    for line in lines:
        cells = [] if re.match(COMMENT, line) else split(line[:2000], delimiter)
        numbers = [cell for cell, found in zip(cells, numeric(cells), strict=True) if found]
        if len(numbers) < 2 and not (numbers and numbers[0] == cells[0] and stretches):
            above.append(line)
            continue
        if above or not stretches:
            stretches.append(_Block(above))
            above = []
        stretches[-1].rows.append(line)
        digits = re.match(r"-?\d*\.?\d+(e[-+]?\d+)?", numbers[0].lower().replace(",", ".").replace("−", "-"))
        stretches[-1].x.append(float(digits[0]) if digits else 0.0)

    blocks = [_Block(each.above, list(each.rows)) for each in stretches[:1]]
    for before, stretch in pairwise(stretches):
        if _starts_anew(before, stretch):
            blocks.append(_Block(stretch.above, list(stretch.rows)))
        else:
            blocks[-1].rows += stretch.above + stretch.rows
    if blocks:
        # What follows the last row may be a faulty one.
        blocks[-1].rows += above
    return blocks


def _starts_anew(before: _Block, stretch: _Block) -> bool:
    """Whether `stretch` starts a new curve. An empty line, a comment or a repeated heading may also lie within one."""
    if any(line.startswith("#:") for line in stretch.above):
        return True
    if max(min(before.x), min(stretch.x)) > min(max(before.x), max(stretch.x)):
        return False
    has_heading = any(re.search(r"[^\W\d]", line) and not re.match(COMMENT, line) for line in stretch.above)
    return has_heading or (_in_order(before.x) and _in_order(stretch.x))


def _in_order(x: list[float]) -> bool:
    return len({(left > right) - (left < right) for left, right in pairwise(x)}) == 1 and x[0] != x[1]


def _names(blocks: list[_Block], delimiter: str) -> list[str]:
    """A name for each block, from the qualifiers or titles that tell it apart, or else from its heading."""
    described = [
        [
            [cell for cell in split(line.lstrip("#: ")[:2000], "\t" if delimiter == " " else delimiter) if cell]
            for line in block.above
            if line.strip("#: \t,;") and not _ABOUT_THE_FILE.match(line)
        ]
        for block in blocks
    ]
    shared = set.intersection(*({cell for line in lines for cell in line} for lines in described)) if blocks else set()
    names = []
    for number, lines in enumerate(described, 1):
        *titles, heading = [[cell for cell in line if cell not in shared] for line in lines] or [[]]
        names.append(" ".join([cell for line in titles for cell in line] or heading[:1])[:60] or f"block {number}")
    return names if len(set(names)) == len(names) else [f"{name}, {number}" for number, name in enumerate(names, 1)]
