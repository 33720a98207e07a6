"""Gaussian noise on fixed nodes of energy, which a band's core, its shape parts and all their thresholds share.

Every result has an estimate of its error. Those that miss the tolerance are left to the adaptive integrator.
"""

from .law import NodeLaw, NormalLaw
from .nodes import Source

__all__ = ["NodeLaw", "NormalLaw", "Source"]
