"""Noise models, one to a file."""

from typing import Annotated

from pydantic import Field

from .base import NoiseModel
from .gaussian import Gaussian
from .photoelectron import Photoelectron
from .poisson import Poisson

Noise = Annotated[Gaussian | Poisson | Photoelectron, Field(discriminator="kind")]

__all__ = ["Noise", "NoiseModel"]
