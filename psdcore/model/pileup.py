"""Pile-up: a second event, from the background, that starts within the first one's total gate."""

import math
from typing import Annotated

from .fields import Domain, Model, Number, Spec
from .pulses import Gates

NOTED_PER_GATE = 0.2
"""With more second events than this in a total gate, third ones begin to matter."""
MAX_PER_GATE = 5.0


class Pileup(Model):
    rate: Annotated[
        Number,
        Spec("Count rate", "Background events per second, over their whole spectrum.", Domain(0, 1e12, "0 or more"),
             (100, 1e6), True, "per s", start=1e4),
    ]  # fmt: skip
    resolving_time: Annotated[
        Number | None,
        Spec("Resolving time", "The digitizer rejects an event whose second pulse starts later than this.",
             Domain(1e-3, 1e9), (1, 1e3), True, "ns", start=30, optional=True),
    ] = None  # fmt: skip

    def per_gate(self, gates: Gates) -> float:
        """R T: the mean number of further events in a total gate."""
        return self.rate * 1e-9 * gates.total

    def unresolved_ns(self, gates: Gates) -> float:
        """The time, in ns, within which a second event is kept."""
        return gates.total if self.resolving_time is None else min(self.resolving_time, gates.total)

    def log_alone(self, gates: Gates) -> float:
        return -self.per_gate(gates)

    def piled_share(self, gates: Gates) -> float:
        """The share of all events that have a second event and are still kept."""
        return -math.expm1(-self.rate * 1e-9 * self.unresolved_ns(gates))

    def rejected_share(self, gates: Gates) -> float:
        resolved = gates.total - self.unresolved_ns(gates)
        return (1 - self.piled_share(gates)) * -math.expm1(-self.rate * 1e-9 * resolved)
