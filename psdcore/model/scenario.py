"""The scenario: one validated, frozen description of a detector, its events and a cut."""

from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import ValidationError

from ..errors import ScenarioError, invalid
from ..numerics.arrays import Floats
from .annotations import Source, Units
from .changes import changed, value_at
from .classes import EventClass
from .cuts import Cut, Setting
from .fields import POSITIVE, SHARE, FieldError, Model, Number, Spec, Text
from .noise import Noise, NoiseModel
from .problems import problems_of
from .pulses import Gates, Pulse
from .response import Response, response_of
from .uncertainties import MAX_UNCERTAINTIES, Covariance, Uncertainty

FORMAT = 1
ROLES = ("signal", "background")
MAX_SOURCES = 200
_REMARKS = ("sources", "uncertainties", "covariance")


class Scenario(Model):
    """Make one with `psdcore.load` or `Scenario.from_dict`, and vary it with `with_changes`."""

    title: Annotated[Text, Spec("Title", "A name for this scenario.", rare=True)] = ""
    total: Annotated[
        Number, Spec("Total", "The pulse's integral over the whole gate.", slider=(0, 1000), unit="{total}")
    ]
    light_yield: Annotated[
        Number,
        Spec("Light yield", "The mean total for a unit of scaled energy.", POSITIVE, (0.1, 100), True,
             "{total} / {scaled_energy}"),
    ] = 1.0  # fmt: skip
    signal_side: Annotated[
        Literal["auto", "above", "below"],
        Spec("Signal side", "The side of the cut that passes. Auto follows the prompt fractions.", rare=True),
    ] = "auto"
    exposure: Annotated[
        Number,
        Spec("Exposure", "Times a class's rate, this is its number of events.", POSITIVE, unit="{exposure}",
             rare=True),
    ] = 1.0  # fmt: skip
    display: Annotated[
        Literal["prompt", "tail"],
        Spec("Show fractions as", "Prompt over total, or tail over total. Fields stay prompt.", rare=True),
    ] = "prompt"
    noise: Annotated[Noise, Spec("Noise model")]
    cut: Annotated[Cut, Spec("Cut rule")]
    gates: Annotated[Gates | None, Spec("Gates")] = None
    signal: Annotated[EventClass, Spec("Signal")]
    background: Annotated[EventClass, Spec("Background")]
    units: Annotated[Units, Spec("Units", rare=True)] = Units()
    uncertainties: Annotated[tuple[Uncertainty, ...], Spec("Uncertainties")] = ()
    covariance: Annotated[Covariance | None, Spec("Covariance")] = None
    sources: Annotated[tuple[Source, ...], Spec("Sources")] = ()

    @classmethod
    def from_dict(cls, mapping: Mapping[str, Any]) -> "Scenario":
        """Validate the contents of a scenario file. Raises `ScenarioError`."""
        if not isinstance(mapping, Mapping):
            raise invalid("", f"A scenario must be a mapping of keys to values, not {type(mapping).__name__}.")
        fields = dict(mapping)
        _check_format(fields.pop("format", FORMAT))
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise ScenarioError(problems_of(cls, error)) from None

    def to_dict(self) -> dict[str, Any]:
        """The contents of a scenario file, without the optional keys that hold their defaults."""
        return {"format": FORMAT, **_plain(self)}

    def with_changes(self, changes: Mapping[str, Any]) -> "Scenario":
        """A copy with new values at dotted paths, such as {"background.prior.high": 800}.

        Values may be text, as in a link. Changing a `kind` drops the keys that the new kind lacks and
        gives starting values to those it adds. Raises `ScenarioError`.
        """
        fields = changed(self, changes)
        named = {path.partition(".")[0] for path in changes}
        if "gates" not in named or self.gates is None:
            fields["gates"] = _gates_if_needed(fields, asked=self.gates is None)
        # What is said about a field goes when the field does, and a source goes when its value changes.
        remarks = {key: getattr(self, key) for key in _REMARKS if getattr(self, key) and key not in named}
        result = Scenario.from_dict(fields | {key: None if key == "covariance" else () for key in remarks})
        if "sources" in remarks:
            kept = (item for item in self.sources if value_at(self, item.field) == value_at(result, item.field))
            remarks["sources"] = tuple(kept)
        if "uncertainties" in remarks:
            remarks["uncertainties"] = tuple(item for item in self.uncertainties if item.applies_to(result))
        if "covariance" in remarks and not remarks["covariance"].applies_to(result):
            del remarks["covariance"]
        return result.model_copy(update=remarks) if remarks else result

    def check(self) -> None:
        pulsed = [role for role in ROLES if isinstance(getattr(self, role).prompt_fraction, Pulse)]
        if pulsed and self.gates is None:
            raise FieldError(
                "gates", f"are needed for the {pulsed[0]}'s pulse. Give prompt, total and baseline_variance."
            )
        if self.gates is not None and not pulsed:
            raise FieldError("gates", 'act only on a prompt_fraction of kind "pulse". Give one, or remove the gates.')
        try:
            self.effective_noise.check_usable()
        except FieldError as error:
            raise FieldError(f"noise.{error.key}", str(error)) from None
        if problem := self.noise.total_problem(self.total):
            raise FieldError("total", problem)
        if self.noise.counts_photons:
            for role, response in zip(ROLES, self.responses, strict=True):
                _check_fraction_spread(role, response)
        for role in pulsed:
            _check_offset(role, self.responses[ROLES.index(role)])
        if len(self.uncertainties) > MAX_UNCERTAINTIES:
            raise FieldError(
                "uncertainties", f"number {len(self.uncertainties)}, and the limit is {MAX_UNCERTAINTIES}."
            )
        for index, uncertainty in enumerate(self.uncertainties):
            if not uncertainty.applies_to(self):
                raise FieldError(
                    f"uncertainties.{index}.field",
                    f'must name a number or curve of the detector or its events, but is "{uncertainty.field[:60]}". '
                    "A pulse takes only an absolute uncertainty, and the total and the cut take none.",
                )
        if self.covariance and not self.covariance.applies_to(self):
            raise FieldError("covariance.fields", "must each name a number of this scenario.")
        if len(self.sources) > MAX_SOURCES:
            raise FieldError("sources", f"number {len(self.sources)}, and the limit is {MAX_SOURCES}.")

    @property
    def effective_noise(self) -> NoiseModel:
        """The noise model, with the baseline noise that the gates collect."""
        return self.noise if self.gates is None else self.noise.gated(self.gates)

    @cached_property
    def responses(self) -> tuple[Response, Response]:
        """The signal's, then the background's."""
        return response_of(self.signal, self.light_yield, self.gates), response_of(
            self.background, self.light_yield, self.gates
        )

    def label(self, role: str) -> str:
        """What to call the signal or the background."""
        return str(getattr(self, role).label) or role

    def expected_events(self, role: str) -> float:
        """Over the whole prior, before the cut; 0 if the class has no rate."""
        return float(getattr(self, role).rate * self.exposure)

    def separation(self, totals: Floats) -> Floats:
        """The signal's prompt fraction less the background's, at ê."""
        signal, background = self.responses
        energy = signal.estimate(totals)
        return signal.scaled_light(energy).fraction - background.scaled_light(energy).fraction

    def setting(self, totals: Floats) -> Setting:
        """Both classes at these totals, and the side of the cut that passes at each."""
        if self.signal_side == "auto":
            sign = np.where(self.separation(totals) >= 0, 1.0, -1.0)
        else:
            sign = np.full_like(totals, 1.0 if self.signal_side == "above" else -1.0)
        return Setting(totals, sign, self.effective_noise, self.responses)


def _check_format(version: object) -> None:
    if isinstance(version, bool) or version not in (FORMAT, str(FORMAT)):
        newer = str(version).isdecimal() and len(str(version)) < 9 and int(str(version)) > FORMAT
        advice = "Upgrade psdcore to open it" if newer else f"Write format = {FORMAT}"
        raise invalid("format", f"is {str(version)[:20]}, and this release reads format {FORMAT}. {advice}.")


def _check_offset(role: str, response: Response) -> None:
    if value_at(response.events, "prompt_fraction.offset"):
        fraction = response.scaled_light(np.append(np.maximum(response.events.scaled_knots(), 0.0), 0.0)).fraction
        if not SHARE.low < fraction.min() <= fraction.max() < SHARE.high:
            raise FieldError(
                f"{role}.prompt_fraction.offset", "takes the prompt fraction past 0 or 1. Make it smaller."
            )


def _check_fraction_spread(role: str, response: Response) -> None:
    if response.scaled_light(np.zeros(1)).fraction_spread is None:
        return
    knots = response.events.scaled_knots()
    # Between knots the margin is concave for tables; the even steps cover a saturating curve's bend.
    energy = np.maximum(np.concatenate([[0.0], knots, np.outer(knots[:4], np.linspace(0, 1, 65)).ravel()]), 0.0)
    light = response.scaled_light(energy)
    limit = np.sqrt(light.fraction * (1 - light.fraction))
    assert light.fraction_spread is not None
    worst = int(np.argmax(light.fraction_spread - limit))
    if light.fraction_spread[worst] >= limit[worst]:
        raise FieldError(
            f"{role}.fraction_spread",
            f"must be below √(r(1 − r)) = {limit[worst]:.4g} when photons are counted, "
            f"but is {light.fraction_spread[worst]:.4g} at a scaled energy of {energy[worst]:.4g}.",
        )


def _gates_if_needed(fields: dict[str, Any], *, asked: bool) -> Any:
    """Gates come with the first pulse and go with the last."""
    pulsed = any(value_at(fields, f"{role}.prompt_fraction.kind") == "pulse" for role in ROLES)
    gates = fields["gates"]
    if pulsed:
        return gates or changed(Gates, {})
    return gates if asked else None


def _plain(value: Any) -> Any:
    if isinstance(value, tuple):
        return [_plain(item) for item in value] if value and isinstance(value[0], Model) else list(value)
    if not isinstance(value, Model):
        return value
    fields = type(value).model_fields
    items = {key: _plain(item) for key, item in value if key in fields and item != fields[key].default}
    if "kind" not in fields:
        return items
    return items["value"] if fields["kind"].default == "constant" else {"kind": fields["kind"].default, **items}
