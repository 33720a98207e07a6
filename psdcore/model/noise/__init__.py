"""Noise models, one to a file."""

from typing import Annotated

from pydantic import Field

from .base import NoiseModel
from .gaussian import Gaussian
from .poisson import Poisson

Noise = Annotated[Gaussian | Poisson, Field(discriminator="kind")]

__all__ = ["Noise", "NoiseModel"]
