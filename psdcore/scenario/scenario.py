"""The scenario: one validated, frozen description of a detector, its events and a cut."""

import math
from collections.abc import Mapping
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import BeforeValidator, ValidationError

from ..errors import ScenarioError, invalid
from ..laws.base import PassingSide
from ..laws.noise import Noise, NoiseModel
from ..laws.pileup.second import SecondEvents, shared_second_events
from ..model.annotations import Source, Units
from ..model.changes import changed
from ..model.fields import MAX_NUMBERS, POSITIVE, FieldError, Model, Number, Spec, Text, digest, plain
from ..model.paths import ROLES, value_at
from ..model.pileup import Pileup
from ..model.population import Populations
from ..model.problems import problems_of
from ..model.pulses import PULSE_KINDS, Gates
from ..model.region import Region
from ..model.response import Response, response_of
from ..model.run import Run
from ..model.uncertainties import MAX_UNCERTAINTIES, Covariance, Uncertainty
from ..numerics.arrays import Floats
from .checks import check_class, check_pileup
from .context import CutContext, Member, log_shares_of
from .cuts import Cut
from .remarks import REMARKS, carried_over

FORMAT = 2
MAX_SOURCES = 200


class Scenario(Model):
    """A detector, its events and a cut: validated, frozen and hashable.

    Take one from `psdcore.load` or `from_dict`, or build it from `psdcore.parts`. Vary it with `with_changes`.
    """

    title: Annotated[Text, Spec("Title", "A name for this scenario.", rare=True)] = ""
    total: Annotated[
        Number, Spec("Total", "The pulse's integral over the whole gate.", slider=(0, 1000), unit="{total}")
    ]
    light_yield: Annotated[
        Number,
        Spec("Light yield", "The mean light for a unit of scaled energy, before cross-talk.", POSITIVE, (0.1, 100),
             True, "{total} / {scaled_energy}"),
    ] = 1.0  # fmt: skip
    signal_side: Annotated[
        Literal["auto", "above", "below"],
        Spec("Signal side", "The side of the cut that passes. Auto follows the prompt fractions.", rare=True),
    ] = "auto"
    exposure: Annotated[
        Number,
        Spec("Exposure", "Times a population's rate, this is its number of events.", POSITIVE, unit="{exposure}",
             rare=True),
    ] = 1.0  # fmt: skip
    display: Annotated[
        Literal["prompt", "tail"],
        Spec("Show fractions as", "Prompt over total, or tail over total. Fields stay prompt.", rare=True),
    ] = "prompt"
    noise: Annotated[Noise, Spec("Noise model")]
    cut: Annotated[Cut, Spec("Cut rule")]
    region: Annotated[Region, BeforeValidator(lambda value: {} if value is None else value), Spec("Region")] = Region()
    gates: Annotated[Gates | None, Spec("Gates")] = None
    pileup: Annotated[
        Pileup | None,
        Spec("Pile-up", "Background events that start within another's total gate. It needs pulses.", optional=True),
    ] = None
    signal: Annotated[Populations, Spec("Signal")]
    background: Annotated[Populations, Spec("Background")]
    units: Annotated[Units, Spec("Units", rare=True)] = Units()
    uncertainties: Annotated[tuple[Uncertainty, ...], Spec("Uncertainties")] = ()
    covariance: Annotated[Covariance | None, Spec("Covariance")] = None
    run: Annotated[Run | None, Spec("Calibration run", optional=True)] = None
    sources: Annotated[tuple[Source, ...], Spec("Sources")] = ()

    @classmethod
    def from_dict(cls, mapping: Mapping[str, Any]) -> Scenario:
        """The scenario in a mapping with the keys of a scenario file.

        Parameters
        ----------
        mapping : mapping
            As `to_dict` gives.

        Returns
        -------
        Scenario

        Raises
        ------
        ScenarioError
            With the path of each faulty field.

        Examples
        --------
        >>> import psdcore
        >>> mapping = psdcore.load("paper-gaussian").to_dict()
        >>> psdcore.Scenario.from_dict(mapping | {"total": 300}).total
        300.0
        """
        if not isinstance(mapping, Mapping):
            raise invalid("", f"A scenario must be a mapping of keys to values, not {type(mapping).__name__}.")
        fields = dict(mapping)
        checked_format(fields.pop("format", FORMAT))
        try:
            return cls.model_validate(fields)
        except ValidationError as error:
            raise ScenarioError(problems_of(cls, error)) from None

    def to_dict(self) -> dict[str, Any]:
        """The contents of a scenario file, without the optional keys that hold their defaults.

        Returns
        -------
        dict
            Of plain numbers, text, lists and dicts.

        Examples
        --------
        >>> import psdcore
        >>> psdcore.load("paper-gaussian").to_dict()["cut"]
        {'kind': 'nominal', 'acceptance': 0.5}
        """
        fields = plain(self)
        return {"format": FORMAT, **fields} | {role: fields[role][0] for role in ROLES if len(fields[role]) == 1}

    def with_changes(self, changes: Mapping[str, Any]) -> Scenario:
        """A copy with new values at dotted paths.

        Parameters
        ----------
        changes : mapping of str to value
            A value is a number, text as in a link, a mapping, one of `psdcore.parts`, or None to remove a field.
            Changing a `kind` drops the keys that the new kind lacks, and gives starting values to those it adds.

        Returns
        -------
        Scenario

        Raises
        ------
        ScenarioError
            With the path of each faulty field.

        Examples
        --------
        >>> import psdcore
        >>> changed = psdcore.load("paper-gaussian").with_changes({"noise.kind": "poisson", "signal.prior.high": 800})
        >>> changed.signal[0].prior
        Uniform(low=10.0, high=800.0, kind='uniform')
        """
        fields, removed = changed(self, changes)
        named = {path.partition(".")[0] for path in changes}
        if "gates" not in named or self.gates is None:
            fields["gates"] = _gates_if_needed(fields, asked=self.gates is None)
        if fields["gates"] is None and "pileup" not in named:
            fields["pileup"] = None
        implied = [key for key in REMARKS if getattr(self, key) and key not in named]
        result = Scenario.from_dict({key: value for key, value in fields.items() if key not in implied})
        remarks = {key: carried_over(key, self, result, removed) for key in implied}
        return result.model_copy(update=remarks) if remarks else result

    def check(self) -> None:
        pulsed = [role for role in ROLES for each in getattr(self, role) if each.has_pulse]
        if pulsed and self.gates is None:
            raise FieldError(
                "gates", f"are needed for the {pulsed[0]}'s pulse. Give prompt, total and baseline_variance."
            )
        if self.gates is not None and not pulsed:
            raise FieldError("gates", 'act only on a prompt_fraction of kind "pulse". Give one, or remove the gates.')
        if self.pileup:
            check_pileup(self.pileup, self.background, self.gates)
        try:
            self.effective_noise.check_usable()
        except FieldError as error:
            raise FieldError(f"noise.{error.key}", str(error)) from None
        if problem := self.noise.total_problem(self.total):
            raise FieldError("total", problem)
        if self.region.edges()[0] >= self.noise.max_total:
            raise FieldError("region.low", f"must be below this noise model's limit of {self.noise.max_total:,.0f}.")
        tabled = [*self.signal, *self.background, self.cut, self.covariance, self.run]
        if (size := sum(part.table_size() for part in tabled if part)) > MAX_NUMBERS:
            raise ValueError(f"The tables hold {size:,} numbers, and the limit is {MAX_NUMBERS:,}. Use coarser ones.")
        for role in ROLES:
            check_class(role, getattr(self, role), self.noise, self.gates)
        if len(self.uncertainties) > MAX_UNCERTAINTIES:
            raise FieldError(
                "uncertainties", f"number {len(self.uncertainties)}, and the limit is {MAX_UNCERTAINTIES}."
            )
        for index, uncertainty in enumerate(self.uncertainties):
            if not uncertainty.applies_to(self):
                raise FieldError(
                    f"uncertainties.{index}.field",
                    f'must name a number or curve of the detector or its events, but is "{uncertainty.field[:60]}". '
                    "A pulse takes only an absolute uncertainty, and the total, the cut and the region take none.",
                )
        if self.covariance and not self.covariance.applies_to(self):
            raise FieldError("covariance.fields", "must each name a number of this scenario.")
        if len(self.sources) > MAX_SOURCES:
            raise FieldError("sources", f"number {len(self.sources)}, and the limit is {MAX_SOURCES}.")

    @property
    def effective_noise(self) -> NoiseModel:
        """The noise model, with the baseline noise that the gates collect."""
        return self.noise if self.gates is None else self.noise.gated(self.gates)

    def detector_digest(self) -> str:
        """A hash of all that shapes the bands. Stored files hold it, so what goes into it must never change."""
        mixed = len(self.background) > 1
        bands = [each.band_digest for each in self.signal + self.background]
        rates = [each.effective_rate for each in self.background if mixed]
        detector = [self.light_yield, plain(self.noise), plain(self.gates), len(self.signal), bands, rates]
        return digest(detector + ([plain(self.pileup)] if self.pileup else []))

    def rejected_share(self) -> float:
        """The share of all events that the digitizer rejects for pile-up."""
        return self.pileup.rejected_share(self.gates) if self.pileup and self.gates else 0.0

    def matching_run(self) -> Run | None:
        """The run that this scenario was fitted to, unless its detector has since been changed."""
        return self.run if self.run and self.run.detector == self.detector_digest() else None

    def members(self, role: str | None = None) -> tuple[Member, ...]:
        """The populations of one class, or of the signal and then the background."""
        return self._members[role] if role else self._members["signal"] + self._members["background"]

    @cached_property
    def _members(self) -> dict[str, tuple[Member, ...]]:
        members: dict[str, tuple[Member, ...]] = {}
        seen: dict[str, int] = {}
        second_events = self._second_events()
        for role in ROLES:
            populations, found = getattr(self, role), []
            for index, (population, log_share) in enumerate(zip(populations, log_shares_of(populations), strict=True)):
                name = label = population.label or (f"{role} {index + 1}" if len(populations) > 1 else role)
                while name in seen:
                    seen[label] += 1
                    name = f"{label} ({seen[label]})"
                seen[name] = 1
                response = response_of(population, self.light_yield, self.gates, self.effective_noise.amplification())
                found.append(Member(role, index, name, population, response, log_share, second_events))
            members[role] = tuple(found)
        return members

    def _second_events(self) -> SecondEvents | None:
        if not (self.pileup and self.gates and self.pileup.per_gate(self.gates) > 1e-300):
            return None
        classes = (
            tuple(response_of(each, self.light_yield, self.gates) for each in getattr(self, role)) for role in ROLES
        )
        shares = tuple(log_shares_of(self.background))
        return shared_second_events(self.pileup, self.gates, self.effective_noise, *classes, shares)

    def first_response(self, role: str = "signal") -> Response:
        """The first population's response. It sets ê, the automatic side, the nominal cut and the figure of merit."""
        return self._members[role][0].response

    def label(self, role: str) -> str:
        """A class's name: its first population's if that is alone or 99% of the signal, and otherwise the role.

        Several backgrounds always take the role, since a rare one may be most of the leakage.
        """
        first, *others = self._members[role]
        return role if others and (role == "background" or first.log_share < math.log(0.99)) else first.name

    def expected_events(self, role: str) -> float:
        """A class's expected events over its whole priors, before the region and the cut; 0 if it has no rate."""
        return sum(member.population.effective_rate for member in self._members[role]) * self.exposure

    def has_any_rate(self) -> bool:
        return any(map(self.expected_events, ROLES))

    def log_events[Logs: (float, Floats)](self, role: str, log_share: Logs) -> Logs | None:
        """The log of the expected number of events in this share of a class; None if the class has no rate."""
        events = self.expected_events(role)
        return log_share + math.log(events) if events else None

    def separation(self, totals: Floats) -> Floats:
        """The signal's prompt fraction less the background's, at ê."""
        signal, background = map(self.first_response, ROLES)
        energy = signal.estimated_energy(totals)
        return signal.scaled_light(energy).fraction - background.scaled_light(energy).fraction

    def passing_side(self, totals: Floats) -> PassingSide:
        if self.signal_side == "auto":
            sign = np.where(self.separation(totals) >= 0, 1.0, -1.0)
        else:
            sign = np.full_like(totals, 1.0 if self.signal_side == "above" else -1.0)
        return PassingSide(sign, None if self.cut.far_edge is None else self.cut.far_edge(totals) * totals)

    def context(self, totals: Floats) -> CutContext:
        """Both classes at these totals, and the side of the cut that passes at each."""
        return CutContext(totals, self.passing_side(totals), self.effective_noise, self._members)


def checked_format(version: object) -> int:
    """The format number, if this release can read it. Formats only add optional keys, so one reader takes them all."""
    text = str(version)[:20].removesuffix(".0")
    if text not in map(str, range(1, FORMAT + 1)):
        advice = "Upgrade psdcore to open it" if text.isdecimal() and int(text) > FORMAT else f"Write format = {FORMAT}"
        raise invalid("format", f"is {text}, and this release reads formats up to {FORMAT}. {advice}.")
    return int(text)


def _gates_if_needed(fields: dict[str, Any], *, asked: bool) -> Any:
    """The gates after a change: added with the first pulse, and removed with the last."""
    classes = (fields[role] for role in ROLES if isinstance(fields[role], list | tuple))
    pulsed = any(
        value_at(each, "prompt_fraction.kind") in PULSE_KINDS for populations in classes for each in populations
    )
    gates = fields["gates"]
    if pulsed:
        return gates or changed(Gates, {})[0]
    return gates if asked else None
