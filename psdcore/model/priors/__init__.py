"""Priors: spectra of deposited energy."""

from typing import Annotated

from pydantic import Field

from .base import BasePrior
from .mixture import Mixture, SinglePrior

Prior = Annotated[SinglePrior | Mixture, Field(discriminator="kind")]

__all__ = ["BasePrior", "Prior"]
