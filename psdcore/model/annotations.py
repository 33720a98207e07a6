"""The parts of a scenario that change no probability: units, and where its numbers come from."""

from typing import Annotated, Literal

from .fields import Model, Spec, Text


class Units(Model):
    """Names only. Nothing is converted."""

    energy: Annotated[Text, Spec("Deposited energy", "Such as keV.")] = ""
    scaled_energy: Annotated[Text, Spec("Scaled energy", "Such as keVee. Left empty, that of the deposit.")] = ""
    total: Annotated[Text, Spec("Pulse integrals", "Such as photoelectrons.")] = ""
    exposure: Annotated[Text, Spec("Exposure", "Such as kg·day.")] = ""

    def names(self) -> dict[str, str]:
        return dict(self) | {"scaled_energy": self.scaled_energy or self.energy}


class Source(Model):
    """Where the value of one field comes from. Changing the field drops it."""

    field: Annotated[Text, Spec("Field", start="")]
    status: Annotated[Literal["published", "derived", "illustrative"], Spec("Status", start="illustrative")]
    source: Annotated[Text, Spec("Source")] = ""
    range: Annotated[Text, Spec("Range in which it holds")] = ""
