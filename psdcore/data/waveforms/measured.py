"""The pulses that integrated events keep, for a fit to carry into its scenario."""

from dataclasses import dataclass

from ...model.pulses import Gates
from ...numerics.arrays import Floats
from ..readers.table import Array


@dataclass(frozen=True, eq=False)
class MeasuredPulses:
    """Some of a run's pulses, all recorded and free of pile-up up to the end of `times`."""

    gates: Gates
    """The gates that were used, with the measured baseline noise."""
    times: Floats
    """In ns from each pulse's start."""
    light: Array
    """Shape (pulses, times): the integral up to each time."""
    prompt: Floats
    total: Floats
