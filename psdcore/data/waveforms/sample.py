"""Some of a run's pulses, aligned and kept in memory, so that they can be integrated quickly over any gates."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ...analysis.inputs import checked_number
from ...errors import invalid
from ...model.fields import rounded
from ...model.pulses import Gates
from ...numerics.arrays import Floats, Mask
from ...results import Result
from ..events import Events, Tally, calibrated_events, nothing_left
from ..readers.table import Array
from .alignment import Aligned
from .measured import MeasuredPulses
from .rejection import drop_for_gate

_GROWTH = 0.05
SEED = 871_205_349
"""The seed for picking pulses. A usual one would repeat the draws that gave a simulated run its kinds of pulse."""


def sample_times(longest: float) -> Floats:
    """The times, in samples, at which running integrals are kept: half a sample apart at first, then geometric."""
    even = np.arange(0.5, min(0.5 / _GROWTH, longest), 0.5)
    steps = int(np.ceil(np.log(longest / even[-1]) / _GROWTH))
    return np.append(even, np.geomspace(even[-1], longest, steps + 1)[1:])


def checked_gates(prompt: float, total: float, longest: float) -> tuple[float, float]:
    prompt, total = (checked_number(name, gate, least=1e-3) for name, gate in (("prompt", prompt), ("total", total)))
    if prompt >= total:
        raise invalid("prompt", f"must be shorter than the total gate of {total:g} ns, but is {prompt:g} ns.")
    if total > longest:
        raise invalid(
            "total",
            f"is {total:g} ns, but most records end {longest:g} ns after their pulse starts. Shorten the gate, or "
            "check the sample time.",
        )
    return prompt, total


@dataclass(frozen=True)
class Reading:
    """The choices of `read_waveforms` that act on each pulse."""

    sample_time: float
    gain: float
    offset: float
    keep_pileup: bool


@dataclass(frozen=True, eq=False)
class Traces:
    """Pulses as the share of their light per ns."""

    time: Floats
    pulses: Floats
    """Shape (pulses, times)."""
    mean: Floats


@dataclass(frozen=True, eq=False)
class PulseSample(Result):
    """Some of a run's pulses, from which the integrals over any gates follow. Integrals are sums of samples.

    Attributes
    ----------
    pulses : object
        The running integrals of those that are fit for some gates.
    times : ndarray, shape (times,)
        In ns from each pulse's start.
    common_gate : float
        The longest total gate that nearly every record holds, in ns.
    reading : object
        How the run was read.
    dropped : mapping of str to int
        How many of the sample were left out, whatever the gates.
    """

    pulses: Aligned
    times: Floats
    common_gate: float
    reading: Reading
    dropped: Mapping[str, int]

    def __len__(self) -> int:
        return len(self.pulses.height)

    @property
    def longest_gate(self) -> float:
        return float(self.times[-1])

    def light_at(self, times: Floats, rows: Mask | slice = slice(None)) -> Array:
        """Shape (times, pulses): the integrals up to these times."""
        grid, light = np.append(0.0, self.times), self._by_time
        after = np.clip(grid.searchsorted(times), 1, self.times.size)
        share = ((times - grid[after - 1]) / (grid[after] - grid[after - 1])).astype(np.float32)[:, None]
        return np.asarray(light[after - 1][:, rows] * (1 - share) + light[after][:, rows] * share)

    @cached_property
    def _by_time(self) -> Array:
        return np.ascontiguousarray(np.pad(self.pulses.light, ((0, 0), (1, 0))).T)

    def tally(self, total: float, *, keep_pileup: bool | None = None) -> Tally:
        """Which pulses a total gate can use."""
        tally, column = Tally(len(self)), min(int(self.times.searchsorted(total)), self.times.size - 1)
        tally.dropped |= self.dropped
        keep = self.reading.keep_pileup if keep_pileup is None else keep_pileup
        drop_for_gate(
            tally, self.pulses, self.pulses.later_rise[:, column], total / self.reading.sample_time, keep_pileup=keep
        )
        return tally

    def integrate(self, prompt: float, total: float) -> Events:
        """As `Waveforms.integrate`, for these pulses alone, and without what a fit needs for a scenario's pulses."""
        gates = np.array(checked_gates(prompt, total, self.longest_gate))
        prompts, totals = self.light_at(gates)
        return calibrated_events(self.tally(total), prompts, totals, self.reading.gain, self.reading.offset)

    def traces(self, count: int) -> Traces:
        """Some pulses of all heights, and the mean of all."""
        tally = self.tally(self.common_gate)
        usable = np.flatnonzero(tally.kept)
        if not usable.size:
            raise nothing_left(tally)
        ranks = np.unique(np.linspace(0.3, 0.95, count) * usable.size // 1).astype(int)
        some, light = usable[self.pulses.height[usable].argsort()[ranks]], self.pulses.light
        edges = np.append(0.0, self.times[self.times <= self.common_gate])
        return Traces((edges[:-1] + edges[1:]) / 2, self.flux(light[some]), self.flux(light[usable].mean(axis=0)))

    def flux(self, light: Array) -> Floats:
        """From integrals up to `times`, along the last axis, to shares of the light per ns at the times of `traces`."""
        times = self.times[self.times <= self.common_gate]
        light = light[..., : times.size].astype(float)
        rates, whole = np.diff(light, prepend=0) / np.diff(times, prepend=0), np.maximum(light[..., -1:], 1e-30)
        return np.asarray(rates / whole)

    def measured(self, prompt: float, total: float) -> MeasuredPulses:
        gain, offset = self.reading.gain, self.reading.offset
        # One record in two reaches the longest gate, and a mean pulse needs many.
        last = max(total, self.common_gate)
        times = np.append(self.times[self.times < 0.999 * last], last)
        kept = self.tally(last, keep_pileup=False).kept
        prompts, totals = self.light_at(np.array([prompt, total]), kept).astype(float)
        usable = (totals > 0) & (gain * totals + offset > 0)
        scale = gain + offset / totals[usable]
        light = self.light_at(times, kept).T[usable] * scale[:, None].astype(np.float32)
        # The baseline's mean is taken over its own samples, whose noise it carries into every gate.
        per_sample = gain**2 * self.pulses.drift.astype(float) ** 2
        per_offset = np.mean(per_sample) * np.mean(1 / self.pulses.baseline_samples)
        gates = Gates(
            prompt=prompt,
            total=total,
            baseline_variance=rounded(np.mean(per_sample) / self.reading.sample_time),
            offset_variance=rounded(per_offset / self.reading.sample_time**2),
        )
        return MeasuredPulses(gates, times, light, prompts[usable] * scale, totals[usable] * scale)
