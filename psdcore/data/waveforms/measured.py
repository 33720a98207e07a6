"""What integrals keep of their waveforms, for a fit to carry into its scenario."""

from dataclasses import dataclass

from ...model.pulses import Gates
from ...numerics.arrays import Floats
from ..readers.table import Array


@dataclass(frozen=True, eq=False)
class MeasuredPulses:
    """Some of a run's pulses, all whole and alone to the end of `times`."""

    gates: Gates
    """With the baseline noise that was measured."""
    times: Floats
    """In ns from each pulse's start."""
    light: Array
    """Shape (pulses, times): the integral up to each time."""
    prompt: Floats
    total: Floats
