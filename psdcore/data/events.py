"""Events from a digitizer's files, with a count of every one that is left out."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..analysis.inputs import checked_number
from ..analysis.progress import Progress, silent, stage
from ..errors import DataError
from ..numerics.arrays import Floats, Mask
from .columns import ColumnChoice, plain_name, recognised, resolved
from .readers import File, Source, open_table
from .readers.table import Array, Table

MAX_EVENTS = 200_000_000
# CoMPASS flags that spoil an event.
_FLAGS = {"fake": 0x8, "saturated": 0x80 | 0x400, "piled up": 0x8000}
_FULL_SCALE = 65535


@dataclass(frozen=True, eq=False)
class Events:
    """Events whose prompt integral exceeds their total are kept: they are the band's tail."""

    prompt: Floats
    total: Floats
    dropped: Mapping[str, int] = field(default_factory=dict)
    """How many were left out, by reason."""

    def __len__(self) -> int:
        return len(self.total)


def open_run(sources: Source | Sequence[Source], table: str | None = None) -> list[Table]:
    """The parts of a run. Files of one column each make a single part, side by side."""
    files = [sources] if isinstance(sources, File | str | os.PathLike) else list(sources)
    if not files:
        raise DataError("No file was given.")
    tables = [open_table(file, table) for file in files]
    if len(tables) == 1 or any(len(each.names) > 1 for each in tables):
        return tables

    def load(columns: Sequence[int], progress: Progress) -> list[Array]:
        arrays = [tables[index].load([0], progress)[0] for index in columns]
        if len(sizes := {array.size for array in arrays}) > 1:
            raise DataError(
                f"The files hold {' and '.join(f'{size:,}' for size in sizes)} values, so they are not one run."
            )
        return arrays

    preview = tuple(tuple(row[0] for row in rows) for rows in zip(*(each.preview for each in tables), strict=False))
    return [Table(tuple(each.names[0] for each in tables), preview, max(each.rows for each in tables), load)]


def read_events(
    path: Source | Sequence[Source],
    *,
    total: ColumnChoice = None,
    prompt: ColumnChoice = None,
    late: ColumnChoice = None,
    fraction: ColumnChoice = None,
    tail_fraction: ColumnChoice = None,
    channel: int | str | None = None,
    gain: float = 1.0,
    offset: float = 0.0,
    table: str | None = None,
    max_events: int = MAX_EVENTS,
    progress: Progress = silent,
) -> Events:
    """Read a file, the parts of one run, or one column a file.

    Columns go by name or by index from 0, and well-known names need not be given. `channel` is a number, or
    "board:channel". The total becomes gain · total + offset, and each event keeps its prompt fraction.
    """
    gain, offset = checked_number("gain", gain, least=1e-300), checked_number("offset", offset)
    parts = open_run(path, table)
    if (rows := sum(part.rows for part in parts)) > max_events:
        raise DataError(f"There are about {rows:,} events, and the limit is {max_events:,}. Use a part of the run.")
    first = next((part for part in parts if any(part.names)), parts[0])
    roles = resolved(
        first, {"total": total, "late": late, "prompt": prompt, "fraction": fraction, "tail_fraction": tail_fraction}
    )
    known = {role: recognised(first, role) for role in ("channel", "board", "flags")}
    # Only CoMPASS's flags have a known meaning.
    if "energyshort" not in map(plain_name, first.names):
        known["flags"] = None
    roles |= {role: index for role, index in known.items() if index is not None and index not in roles.values()}

    loaded = []
    for number, part in enumerate(parts):
        within = stage(progress, number / len(parts), (number + 1) / len(parts))
        loaded.append(part.load([_same_column(first, part, index) for index in roles.values()], within))
    columns = {
        role: np.concatenate(each) if len(each) > 1 else each[0] for role, *each in zip(roles, *loaded, strict=True)
    }
    del loaded
    return _events(columns, channel, gain, offset)


def _same_column(first: Table, part: Table, index: int) -> int:
    """A later part may order its columns differently, or have no headings."""
    names, wanted = list(map(plain_name, part.names)), plain_name(first.names[index])
    if wanted and names.count(wanted) == 1:
        return names.index(wanted)
    if len(names) == len(first.names) and (not any(names) or names[index] == wanted):
        return index
    raise DataError("The files have different columns, so they are not parts of one run.")


def _events(columns: dict[str, Array], channel: int | str | None, gain: float, offset: float) -> Events:
    dropped: dict[str, int] = {}
    kept = np.ones(len(next(iter(columns.values()))), dtype=bool)

    def drop(reason: str, spoilt: Mask) -> None:
        if count := int(np.count_nonzero(spoilt & kept)):
            dropped[reason] = dropped.get(reason, 0) + count
            kept[spoilt] = False

    drop("in other channels", ~_in_channel(columns.pop("board", None), columns.pop("channel", None), channel, kept))
    if "flags" in columns:
        flags = columns.pop("flags")
        flags = (
            np.nan_to_num(flags).astype(np.uint32) if flags.dtype.kind == "f" else flags.astype(np.uint32, copy=False)
        )
        for reason, bits in _FLAGS.items():
            drop(reason, flags & bits != 0)
    with np.errstate(all="ignore"):
        prompt, total = _integrals(columns)
        if float(np.nanmax(total, initial=0)) == _FULL_SCALE:
            drop("saturated", total == _FULL_SCALE)
        drop("non-positive total", total <= 0)
        drop("missing or infinite", ~(np.isfinite(prompt) & np.isfinite(total)))
        if (gain, offset) != (1, 0):
            calibrated = gain * total.astype(float) + offset
            prompt, total = prompt * (calibrated / total), calibrated
            drop("non-positive total", total <= 0)
    if not kept.any():
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in dropped.items())
        raise DataError(f"No event is left: {reasons or 'there were none'}.")
    # Short integers become floats last, which takes the least memory.
    prompt, total = (
        np.asarray(each[kept], dtype=float) if dropped else np.array(each, dtype=float) for each in (prompt, total)
    )
    return Events(prompt, total, dropped)


def _integrals(columns: dict[str, Array]) -> tuple[Array, Array]:
    if columns.keys() == {"prompt", "total"} and all(each.dtype.kind in "iuf" for each in columns.values()):
        return columns.pop("prompt"), columns.pop("total")
    values = {role: np.asarray(columns.pop(role), dtype=float) for role in list(columns)}
    for role in values.keys() & {"fraction", "tail_fraction"}:
        finite = values[role][:: 1 + values[role].size // 100_000]
        finite = finite[np.isfinite(finite)]
        if finite.size and not 0 < (middle := np.median(finite)) < 1:
            raise DataError(
                f"The {role} column is not a ratio: its median is {middle:.4g}, and a fraction lies between 0 and 1. "
                "An ADC channel or a percentage cannot stand in for it. Give the prompt and total integrals."
            )
    if "tail_fraction" in values:
        values["fraction"] = 1 - values.pop("tail_fraction")
    if "total" not in values:
        late = values["late"]
        values["total"] = late + values["prompt"] if "prompt" in values else late / (1 - values["fraction"])
    total = values["total"]
    if "prompt" in values:
        return values["prompt"], total
    return values["fraction"] * total if "fraction" in values else total - values["late"], total


def _varies(values: Array) -> bool:
    finite = values[np.isfinite(values)] if values.dtype.kind == "f" else values
    return bool(finite.size and finite.min() != finite.max())


def _in_channel(boards: Array | None, channels: Array | None, wanted: int | str | None, everything: Mask) -> Mask:
    if channels is None:
        if wanted is not None:
            raise DataError("channel: the file has no column of channels. Leave the channel out.")
        return everything
    several_boards = boards is not None and _varies(boards)
    codes = channels + 65536.0 * boards if several_boards and boards is not None else channels
    present = codes[:1] if (codes == codes[:1]).all() else np.unique(codes[np.isfinite(codes)])
    names = {
        f"{code // 65536:g}:{code % 65536:g}" if several_boards else f"{code:g}": code
        for code in present[:200].tolist()
    }
    if wanted is None and len(names) <= 1:
        return everything
    if str(wanted) in names:
        return np.asarray(codes == names[str(wanted)])
    listing = ", ".join(
        f"{name} ({np.count_nonzero(codes == code):,} events)" for name, code in list(names.items())[:16]
    )
    raise DataError(f"channel: choose one. The file holds {listing}.")
