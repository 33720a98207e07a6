"""Priors: spectra of deposited energy."""

from typing import Annotated

from pydantic import Field

from .base import BasePrior
from .mixture import Mixture, SinglePrior
from .physical import Beta, Wimp

Prior = Annotated[SinglePrior | Mixture, Field(discriminator="kind")]

STRENGTH_KEYS = (Beta.strength_key, Wimp.strength_key)

__all__ = ["STRENGTH_KEYS", "BasePrior", "Prior"]
