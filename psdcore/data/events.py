"""Events from a digitizer's files, with a count of every one that is left out."""

import math
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ..analysis.inputs import checked_number
from ..analysis.progress import Progress, silent, subprogress
from ..errors import DataError
from ..numerics.arrays import Floats, Mask
from ..results import Result
from .channels import in_channel
from .clipping import clipping_onset, full_scale
from .columns import ColumnChoice, in_other_units, leaf_name, plain_name, recognised, resolved
from .integrals import integrals, rounded_parts, turn_upright
from .readers import File, Source, open_table
from .readers.compass import SPOILING_FLAGS
from .readers.table import Array, Table
from .sums import rows_of_sums
from .waveforms.measured import MeasuredPulses

MAX_EVENTS = 200_000_000


@dataclass(frozen=True, eq=False)
class Events(Result):
    """The integrals of measured events. `Events(prompt, total)` makes one from your own arrays.

    Attributes
    ----------
    prompt, total : ndarray, shape (events,)
        Events whose prompt integral exceeds their total are kept: they are the band's tail.
    dropped : mapping of str to int
        How many were left out, by reason.
    clipping_from : float
        The lowest total at which clipped prompt or late integrals were dropped. From there the bands are distorted.
    pulses : object or None
        The mean pulses, for `fit`, if the events were integrated from waveforms.
    kept : ndarray of bool, or None
        For waveforms: which of the channel's records these are.
    """

    prompt: Floats
    total: Floats
    dropped: Mapping[str, int] = field(default_factory=dict)
    clipping_from: float = math.inf
    pulses: MeasuredPulses | None = field(default=None, repr=False)
    kept: Mask | None = field(default=None, repr=False)

    def __len__(self) -> int:
        return len(self.total)


def open_run(sources: Source | Sequence[Source], table: str | None = None) -> list[Table]:
    """Open a run as one table for each file. Files of one column each are joined side by side into a single table."""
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
    """Events from a digitizer's file, from the parts of one run, or from files of one column each.

    A column is given by its name, or by its index from 0. Well-known names need not be given.

    Parameters
    ----------
    path : str, path, or sequence of those
        CoMPASS, ROOT, ABCD, delimited text, npy, Parquet, HDF5 or xlsx.
    total, late : str or int, optional
        The column of the total integral, or of the late one, or both.
    prompt, fraction, tail_fraction : str or int, optional
        The column of the prompt integral, of prompt / total, or of late / total.
    channel : int or str, optional
        Needed if a file mixes several: a number, or "board:channel".
    gain, offset : float
        The total becomes gain · total + offset, and each event keeps its prompt fraction. A file with calibrated totals
        beside raw prompt integrals needs the two that it was saved with.
    table : str, optional
        The tree, sheet or group, if there are several.
    max_events : int
        A longer run is refused.
    progress : callable, optional
        Called with the share of the work that is done.

    Returns
    -------
    Events

    Raises
    ------
    DataError
        If the file cannot be read as asked. The message says what to give.

    Examples
    --------
    >>> import numpy as np
    >>> import psdcore
    >>> np.savetxt("run.csv", [[1000, 800], [500, 350], [0, 0]], delimiter=",", header="long,short")
    >>> events = psdcore.read_events("run.csv", gain=0.5)
    >>> print(events.total, events.prompt, events.dropped)
    [500. 250.] [400. 175.] {'non-positive total': 1}
    """
    gain, offset = checked_number("gain", gain, least=1e-300), checked_number("offset", offset)
    parts = open_run(path, table)
    _check_size(sum(part.rows for part in parts), max_events)
    first = next((part for part in parts if any(part.names)), parts[0])
    roles = resolved(
        first, {"total": total, "late": late, "prompt": prompt, "fraction": fraction, "tail_fraction": tail_fraction}
    )
    calibrated = in_other_units(first, roles)
    if calibrated and (gain, offset) == (1, 0):
        raise DataError(
            f'The total, "{first.names[roles["total"]]}", is calibrated, but the integral beside it is in ADC '
            "channels, so their ratio is no fraction. Give the calibration that the run was saved with, as gain and "
            "offset: energy = gain · channel + offset. If the file has an uncalibrated total too, that can be used."
        )
    known = {role: recognised(first, role) for role in ("channel", "board", "flags")}
    # Only CoMPASS's flags have a known meaning.
    if "energyshort" not in map(leaf_name, first.names):
        known["flags"] = None
    roles |= {role: index for role, index in known.items() if index is not None and index not in roles.values()}

    loaded = []
    for number, part in enumerate(parts):
        within = subprogress(progress, number / len(parts), (number + 1) / len(parts))
        loaded.append(part.load([_same_column(first, part, index) for index in roles.values()], within))
    columns = {
        role: np.concatenate(each) if len(each) > 1 else each[0] for role, *each in zip(roles, *loaded, strict=True)
    }
    del loaded
    # An entry of a tree may hold many events.
    _check_size(len(next(iter(columns.values()))), max_events)
    with np.errstate(all="ignore"):
        return _events(columns, channel, gain, offset, calibrated=calibrated)


def _check_size(rows: int, limit: int) -> None:
    if rows > limit:
        raise DataError(f"There are about {rows:,} events, and the limit is {limit:,}. Use a part of the run.")


def _same_column(first: Table, part: Table, index: int) -> int:
    """The index in `part` of a column of `first`. A later file may order its columns differently, or lack headings."""
    names, wanted = list(map(plain_name, part.names)), plain_name(first.names[index])
    if wanted and names.count(wanted) == 1:
        return names.index(wanted)
    if len(names) == len(first.names) and (not any(names) or names[index] == wanted):
        return index
    raise DataError("The files have different columns, so they are not parts of one run.")


class Tally:
    """Which events are kept. One that is dropped counts under its first reason."""

    def __init__(self, size: int) -> None:
        self.kept = np.ones(size, dtype=bool)
        self.dropped: dict[str, int] = {}

    def drop(self, reason: str, spoilt: Mask) -> None:
        if count := int(np.count_nonzero(spoilt & self.kept)):
            self.dropped[reason] = self.dropped.get(reason, 0) + count
            self.kept[spoilt] = False


def _events(
    columns: dict[str, Array], channel: int | str | None, gain: float, offset: float, *, calibrated: bool
) -> Events:
    tally = Tally(len(next(iter(columns.values()))))
    turn_upright(columns)
    if sums := rows_of_sums(columns["total" if "total" in columns else "late"]):
        tally.kept[sums], tally.dropped["rows of sums"] = False, len(sums)
    tally.drop(
        "in other channels", ~in_channel(columns.pop("board", None), columns.pop("channel", None), channel, tally.kept)
    )
    # Events that are flagged as saturated show the full scale too.
    detector = tally.kept.copy()
    if "flags" in columns:
        drop_flagged(tally, columns.pop("flags"))
    if calibrated:
        columns["total"] = (columns["total"].astype(float) - offset) / gain

    late = {"late": columns["late"]} if "late" in columns else {}
    from_fraction = not columns.keys().isdisjoint({"fraction", "tail_fraction"})
    prompt, total = integrals(columns)
    parts = (rounded_parts(prompt, total) if from_fraction else {"prompt": prompt}) | late
    clipping_from = _drop_clipped(tally, total, parts, detector)
    del parts, late, detector
    return calibrated_events(tally, prompt, total, gain, offset, clipping_from)


def calibrated_events(
    tally: Tally, prompt: Array, total: Array, gain: float, offset: float, clipping_from: float = math.inf
) -> Events:
    """The events that `tally` keeps and whose total is above 0, calibrated to gain · total + offset."""
    tally.drop("non-positive total", total <= 0)
    tally.drop("missing or infinite", ~(np.isfinite(prompt) & np.isfinite(total)))
    if (gain, offset) != (1, 0):
        energy = gain * total.astype(float) + offset
        prompt, total = prompt * (energy / np.where(tally.kept, total, 1)), energy
        tally.drop("non-positive total", total <= 0)

    kept, dropped = tally.kept, tally.dropped
    if not kept.any():
        raise nothing_left(tally)
    # Short integers become floats last, which takes the least memory.
    prompt, total = (
        np.asarray(each[kept], dtype=float) if dropped else np.array(each, dtype=float) for each in (prompt, total)
    )
    return Events(prompt, total, dropped, gain * clipping_from + offset)


def nothing_left(tally: Tally) -> DataError:
    reasons = ", ".join(f"{count:,} {reason}" for reason, count in tally.dropped.items())
    return DataError(f"No event is left: {reasons or 'there were none'}.")


def drop_flagged(tally: Tally, flags: Array) -> None:
    flags = np.nan_to_num(flags).astype(np.uint32) if flags.dtype.kind == "f" else flags.astype(np.uint32, copy=False)
    raised = int(np.bitwise_or.reduce(flags))
    for reason, bits in SPOILING_FLAGS.items():
        if raised & bits:
            tally.drop(reason, flags & bits != 0)


def _drop_clipped(tally: Tally, total: Array, parts: dict[str, Array], among: Mask) -> float:
    """Drop saturated and clipped events, and return the total from which the prompt or late integral clips."""
    lowest, unsaturated = math.inf, among
    if (scale := full_scale(total, among)) < math.inf:
        tally.drop("saturated", (total >= scale) & np.isfinite(total))
        unsaturated = among & (total < scale)
    for name, part in parts.items():
        if (scale := full_scale(part, among)) < math.inf:
            clipped = (part >= scale) & np.isfinite(part)
            tally.drop(f"clipped {name} integral", clipped)
            lowest = min(lowest, clipping_onset(total, clipped, unsaturated, scale))
    return lowest
