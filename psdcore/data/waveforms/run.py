"""A run of waveforms. It stays on disk, and streams through each time that it is integrated."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...analysis.inputs import checked_count, checked_number
from ...analysis.progress import Progress, silent
from ...errors import ChoiceError, DataError, ScenarioError, invalid
from ...numerics.arrays import Floats, Mask
from ..channels import in_channel, is_channel
from ..clipping import clipping_onset
from ..events import Events, Tally, calibrated_events, drop_flagged
from ..readers import File, Source
from ..readers.compass import PILED_UP_FLAG, SATURATED_GATE_FLAG
from ..readers.table import WIDEST, Array
from .alignment import Aligned, aligned
from .formats import Block, NoWaveformsError, Records, open_records
from .formats.records import LEAST_SAMPLES, MAX_SAMPLES
from .rejection import drop_for_gate, drop_spoilt
from .sample import SEED, PulseSample, Reading, checked_gates, sample_times
from .survey import Survey, surveyed

MAX_PULSES = 50_000_000
_SURVEYED_PULSES = 2000
_SURVEYED_SAMPLES = 4_000_000
_KEPT_PULSES = 60_000


def read_waveforms(
    path: Source | Sequence[Source] | Array,
    *,
    sample_time: float | None = None,
    channel: int | str | None = None,
    table: str | None = None,
    record_length: int | None = None,
    gain: float = 1.0,
    offset: float = 0.0,
    keep_pileup: bool = False,
) -> Waveforms:
    """Open a run of waveforms. It stays on disk until it is integrated.

    Parameters
    ----------
    path : path, File, list of those, or ndarray, shape (pulses, samples)
        CoMPASS BIN, CSV or ROOT, WaveDump binary or text, npy, HDF5 or lh5. Several are the parts of one run.
    sample_time : float, optional
        In ns. It is needed unless the file gives it, as only lh5 does.
    channel : int or str, optional
        Needed if the run holds several.
    table : str, optional
        The dataset of an HDF5 file, or the "tree:branch" of a ROOT file, if it holds several.
    record_length : int, optional
        In samples, for WaveDump's files without headers.
    gain, offset : float
        The total is gain · (the sum of the samples) + offset.
    keep_pileup : bool
        Whether to keep the events that have a second pulse within the total gate.

    Returns
    -------
    Waveforms

    Raises
    ------
    DataError
        If a file is damaged or holds no waveforms.

    Examples
    --------
    >>> import psdcore
    >>> waveforms = psdcore.read_waveforms(psdcore.simulate_waveforms(200).samples, sample_time=2)
    >>> waveforms.count, waveforms.record_length, waveforms.polarity
    (200, 256, 'negative')
    """
    gain, offset = checked_number("gain", gain, least=1e-300), checked_number("offset", offset)
    if record_length is not None:
        record_length = checked_count("record_length", record_length, LEAST_SAMPLES, MAX_SAMPLES)
    parts = [open_records(each, table, record_length) for each in _sources(path)]
    if (count := sum(part.count for part in parts)) > MAX_PULSES:
        raise DataError(f"There are about {count:,} pulses, and the limit is {MAX_PULSES:,}. Use a part of the run.")
    own = {part.sample_time for part in parts}
    if len(own) > 1:
        raise DataError("The files have different sample times, so they are not parts of one run.")
    if (stored := own.pop()) is None and sample_time is None:
        raise invalid(
            "sample_time", "is needed, since these waveforms do not give it. It is in ns: 4 for 250 MS/s, 2 for 500."
        )
    sample_time = checked_number(
        "sample_time", (stored or 0) if sample_time is None else sample_time, least=1e-3, most=1e6
    )
    if stored and not math.isclose(stored, sample_time, rel_tol=1e-5):
        raise invalid("sample_time", f"is {sample_time:g} ns, but the file gives {stored:g} ns. Leave it out.")
    return Waveforms(parts, channel, Reading(sample_time, gain, offset, keep_pileup))


def holds_waveforms(path: Source | Sequence[Source]) -> bool:
    """Whether `read_waveforms` is meant for this run, even if it must ask for more.

    Parameters
    ----------
    path : path, File, or list of those
        Only the start of the first is read.

    Returns
    -------
    bool

    Examples
    --------
    >>> import pathlib, tempfile
    >>> import numpy as np
    >>> import psdcore
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     np.save(path := pathlib.Path(folder, "pulses.npy"), psdcore.simulate_waveforms(10).samples)
    ...     psdcore.holds_waveforms(path)
    True
    """
    try:
        block = next(open_records(_sources(path)[0], None, None).blocks(), None)
    except NoWaveformsError:
        return False
    except ChoiceError, ScenarioError:
        return True
    # A narrow array with no channel numbers is a table of events.
    return block is not None and (block.samples.shape[1] > WIDEST or block.channel is not None)


def _sources(path: Source | Sequence[Source] | Array) -> list[Source | Array]:
    sources: list[Source | Array] = [path] if isinstance(path, File | str | os.PathLike | np.ndarray) else list(path)
    if not sources:
        raise DataError("No file was given.")
    return sources


class Waveforms:
    """A run of waveforms on disk. Make one with `read_waveforms`."""

    def __init__(self, parts: Sequence[Records], channel: int | str | None, reading: Reading) -> None:
        self._parts, self._channel, self._reading = parts, channel, reading
        self.sample_time = reading.sample_time
        self.count = sum(part.count for part in parts)
        """The number of records, in all channels. For text, an estimate."""
        self._sample: PulseSample | None = None
        self._first, self._channel_share = self._first_records()
        self.record_length = self._first.shape[1]

    @property
    def polarity(self) -> str:
        return "positive" if self._survey.sign > 0 else "negative"

    @property
    def longest_gate(self) -> float:
        """The longest total gate in ns: the median time from a pulse's start to its record's end."""
        return self._gate_after(self._survey.start)

    def integrate(self, prompt: float, total: float, *, progress: Progress = silent) -> Events:
        """Sum each pulse's samples over two gates, streaming through the whole run.

        Parameters
        ----------
        prompt, total : float
            The gates, in ns from each pulse's start. The total gate is at most `longest_gate`.
        progress : callable, optional
            Called with the share of the work that is done.

        Returns
        -------
        Events
            They count what was left out, and keep some pulses, which `fit` carries into its scenario.

        Examples
        --------
        >>> import psdcore
        >>> waveforms = psdcore.read_waveforms(psdcore.simulate_waveforms(200).samples, sample_time=2)
        >>> events = waveforms.integrate(prompt=24, total=200)
        >>> bool(0.8 < events.prompt.sum() / events.total.sum() < 0.9)
        True
        """
        gain, offset = self._reading.gain, self._reading.offset
        gates = np.array(checked_gates(prompt, total, self.longest_gate)) / self.sample_time
        pulses, tally, clipped = self._streamed(gates, progress)
        (prompts, totals), seen = pulses.light.T, tally.kept | clipped
        drop_for_gate(tally, pulses, pulses.later_rise[:, 1], gates[1], keep_pileup=self._reading.keep_pileup)
        events = calibrated_events(tally, prompts, totals, gain, offset, clipping_onset(totals, clipped, seen, 0.0))
        return replace(events, pulses=self.sample().measured(prompt, total), kept=tally.kept)

    def sample(self, *, progress: Progress = silent) -> PulseSample:
        """About 60,000 pulses from all through the run, or all if it has fewer, for trying gates quickly.

        Parameters
        ----------
        progress : callable, optional
            Called with the share of the work that is done.

        Returns
        -------
        PulseSample

        Examples
        --------
        >>> import psdcore
        >>> waveforms = psdcore.read_waveforms(psdcore.simulate_waveforms(200).samples, sample_time=2)
        >>> waveforms.sample().traces(3).pulses.shape[0]
        3
        """
        if self._sample is None:
            self._streamed(None, progress)
        assert self._sample is not None
        return self._sample

    @cached_property
    def _survey(self) -> Survey:
        return surveyed(self._first)

    def _gate_after(self, start: float) -> float:
        return float(f"{max(math.floor(self.record_length - start), 2) * self.sample_time:.6g}")

    def _blocks(self) -> Iterator[tuple[Block, Mask, float]]:
        """Yield each block, a mask of its records in the channel, and the share of the run that has been read."""
        before = 0
        for part in self._parts:
            for block in part.blocks():
                mine = np.ones(len(block.samples), dtype=bool)
                if self._channel is not None and block.channel is not None:
                    mine = is_channel(block.board, block.channel, self._channel)
                yield block, mine, (before + block.done * part.count) / max(self.count, 1)
            before += part.count

    def _first_records(self) -> tuple[Array, float]:
        """The channel's first records, for the survey, and its share of all the records read so far."""
        found, places = list[Array](), _ChannelsSeen()
        for block, mine, _ in self._blocks():
            places.add(block, mine)
            found += [block.samples[mine]] * bool(mine.any())
            if sum(map(len, found)) >= _SURVEYED_PULSES or sum(each.size for each in found) >= _SURVEYED_SAMPLES:
                break
        places.check(self._channel)
        if not found:
            raise DataError("The run holds no waveforms.")
        if (length := found[0].shape[1]) < LEAST_SAMPLES:
            raise DataError(f"The records have {length} samples, and a waveform needs at least {LEAST_SAMPLES}.")
        first = np.concatenate([_of_length(each, length) for each in found])
        return first[:_SURVEYED_PULSES], len(first) / (len(first) + places.others)

    def _streamed(self, gates: Floats | None, progress: Progress) -> tuple[Aligned, Tally, Mask]:
        """Integrate every pulse at these gates. Returns the pulses, their tally, and a mask of the clipped ones.

        The first pass also keeps the `PulseSample`. With no gates, only the sample's pulses are returned.
        """
        survey, times = self._survey, sample_times(self.longest_gate / self.sample_time)
        chance = _KEPT_PULSES / max(self.count * self._channel_share, 1) * (self._sample is None)
        rng, places = np.random.default_rng(SEED), _ChannelsSeen()
        every, some = list[tuple[Aligned, Array]](), list[tuple[Aligned, Array]]()
        for block, mine, done in self._blocks():
            progress(done)
            places.add(block, mine)
            if not mine.any():
                continue
            if block.samples.shape[1] != self.record_length:
                places.check(self._channel)
            samples = _of_length(block.samples if mine.all() else block.samples[mine], self.record_length)
            flags = np.zeros(len(samples), np.uint32) if block.flags is None else block.flags[mine]
            if gates is not None:
                every.append((aligned(samples, survey, gates), flags))
            if (drawn := rng.random(len(samples)) < chance).any():
                some.append((aligned(samples[drawn], survey, times), flags[drawn]))
        places.check(self._channel)
        if self._sample is None:
            pulses, tally, _ = self._tallied(some, 0)
            common = min(self._gate_after(survey.late_start), self.longest_gate)
            grid = np.append(times[:-1] * self.sample_time, self.longest_gate)
            self._sample = PulseSample(pulses[tally.kept], grid, common, self._reading, tally.dropped)
        return self._tallied(every or some, places.others)

    def _tallied(self, blocks: list[tuple[Aligned, Array]], others: int) -> tuple[Aligned, Tally, Mask]:
        pulses, flags = Aligned.joined([each for each, _ in blocks]), np.concatenate([each for _, each in blocks])
        tally = Tally(len(flags))
        tally.dropped |= {"in other channels": others} if others else {}
        # A gate is flagged as saturated even if only the board's own integral overflows. The samples show clipping.
        drop_flagged(tally, flags & ~np.uint32(SATURATED_GATE_FLAG | PILED_UP_FLAG * self._reading.keep_pileup))
        return pulses, tally, drop_spoilt(tally, pulses)


def _of_length(samples: Array, length: int) -> Array:
    if samples.shape[1] != length:
        raise DataError(
            f"Some records have {length:,} samples and others {samples.shape[1]:,}, so the run is corrupt, or its "
            "parts do not belong together."
        )
    return samples


class _ChannelsSeen:
    """The boards and channels of the records that have been read."""

    def __init__(self) -> None:
        self._boards, self._channels = list[Array](), list[Array]()
        self.others = 0

    def add(self, block: Block, mine: Mask) -> None:
        self.others += int(np.count_nonzero(~mine))
        if block.channel is not None:
            self._channels.append(block.channel.copy())
            self._boards.append(np.zeros_like(block.channel) if block.board is None else block.board.copy())

    def check(self, wanted: int | str | None) -> None:
        """Raise unless `wanted` names exactly one of the channels seen."""
        boards, channels = (np.concatenate(each) if each else None for each in (self._boards, self._channels))
        in_channel(boards, channels, wanted, np.ones(0 if channels is None else channels.size, dtype=bool))
