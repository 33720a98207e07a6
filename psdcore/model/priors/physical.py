"""Priors from nuclear physics. Their energies are in keV."""

import math
from functools import cached_property
from typing import Annotated, ClassVar, Literal

import numpy as np
from scipy.special import erf, loggamma, spherical_jn

from ...numerics.arrays import Floats, log
from ...numerics.rules import lobatto_kronrod
from ..fields import POSITIVE, Domain, FieldError, Number, Spec
from .base import ShapedPrior

# CODATA 2018.
_ELECTRON_KEV = 510.99895
_FINE_STRUCTURE = 1 / 137.035999084
_ATOMIC_MASS_GEV = 0.93149410242
_HBAR_C_KEV_FM = 197326.9804
_LIGHT_KM_S = 299792.458

_KG_PER_GEV = 1.78266192e-27
_SECONDS_PER_YEAR = 365.25 * 86400
# The conventional local density of dark matter.
_HALO_GEV_CM3 = 0.3

_SPEED = Domain(1, 3000)


class Beta(ShapedPrior):
    """Electrons from β⁻ decay: phase space, the relativistic Fermi function and a shape factor."""

    name: ClassVar[str] = "Beta decay"
    strength_key: ClassVar[str] = "activity"
    kind: Literal["beta"] = "beta"
    endpoint: Annotated[
        Number, Spec("Endpoint", "The decay's Q value.", Domain(1, 5e4), (10, 4000), True, "keV", start=565)
    ]
    daughter_charge: Annotated[
        Number, Spec("Daughter's Z", "The atomic number after the decay.", Domain(1, 110), (1, 100), start=19)
    ]
    transition: Annotated[
        Literal["allowed", "unique_first_forbidden"],
        Spec("Transition", "Ar-39 is unique first forbidden.", start="unique_first_forbidden"),
    ]
    activity: Annotated[
        Number | None,
        Spec("Activity", "Decays of any energy. The rate follows from it, for the range above.", POSITIVE,
             unit="per {exposure}", start=1, optional=True),
    ] = None  # fmt: skip

    def rate(self) -> float:
        return self.activity * self._share_in_range if self.activity else 0.0

    @cached_property
    def _share_in_range(self) -> float:
        if self.low == 0 and self.high >= self.endpoint:
            return 1.0
        whole = Beta(low=0, high=self.endpoint, endpoint=self.endpoint, daughter_charge=self.daughter_charge,
                     transition=self.transition)  # fmt: skip
        return math.exp(self.log_area() - whole.log_area())

    def end(self) -> float:
        return self.endpoint

    def landmarks(self) -> Floats:
        # The shape goes as a root of the energy near zero.
        return np.asarray(self.endpoint * np.array([1e-4, 1e-3, 1e-2, 0.1, 0.3]))

    def log_shape(self, energy: Floats) -> Floats:
        kinetic = np.maximum(energy, 1e-9) / _ELECTRON_KEV
        total, squared_momentum = kinetic + 1, kinetic * (kinetic + 2)
        squared_neutrino = (np.maximum(self.endpoint - energy, 0.0) / _ELECTRON_KEV) ** 2
        log_fermi = self._log_fermi(1, total, squared_momentum)
        shape = log_fermi + 0.5 * np.log(squared_momentum) + np.log(total) + log(squared_neutrino)
        if self.transition == "allowed":
            return np.asarray(shape)
        coulomb = np.exp(self._log_fermi(2, total, squared_momentum) - log_fermi)
        return np.asarray(shape + np.log(squared_neutrino + coulomb * squared_momentum))

    def _log_fermi(self, wave: int, total: Floats, squared_momentum: Floats) -> Floats:
        """The point-charge Fermi function of an electron with angular momentum wave − ½."""
        coupling = _FINE_STRUCTURE * self.daughter_charge
        gamma = math.sqrt(wave**2 - coupling**2)
        sommerfeld = coupling * total / np.sqrt(squared_momentum)
        # The radius enters only through a small power, so a rough mass number of 2.2 Z serves.
        radius = 1.2 * (2.2 * self.daughter_charge) ** (1 / 3) * _ELECTRON_KEV / _HBAR_C_KEV_FM
        constant = 2 * (math.lgamma(2 * wave + 1) - math.lgamma(wave) - math.lgamma(2 * gamma + 1))
        return np.asarray(
            constant
            + math.log((wave + gamma) / (2 * wave))
            + (gamma - wave) * np.log(4 * squared_momentum * radius**2)
            + np.pi * sommerfeld
            + 2 * loggamma(gamma + 1j * sommerfeld).real
        )


class Wimp(ShapedPrior):
    """Nuclear recoils from spin-independent elastic scattering in a standard halo, with Helm's form factor."""

    name: ClassVar[str] = "WIMP recoils"
    strength_key: ClassVar[str] = "cross_section"
    kind: Literal["wimp"] = "wimp"
    mass: Annotated[Number, Spec("WIMP mass", "", POSITIVE, (5, 1e4), True, "GeV", start=100)]
    mass_number: Annotated[
        Number,
        Spec("Target's mass", "39.948 for argon, 131.293 for xenon.", Domain(4, 300), (4, 200), unit="u", start=39.948),
    ]
    cross_section: Annotated[
        Number | None,
        Spec("Cross-section", "On one nucleon. The rate follows from it, per tonne·year.", Domain(1e-60, 1e-20),
             (1e-49, 1e-42), True, "cm²", start=1e-45, optional=True),
    ] = None  # fmt: skip
    halo_speed: Annotated[
        Number, Spec("Halo speed", "The most probable speed.", _SPEED, (150, 300), unit="km/s", rare=True)
    ] = 238.0
    escape_speed: Annotated[
        Number, Spec("Escape speed", "Faster WIMPs leave the galaxy.", _SPEED, (400, 700), unit="km/s", rare=True)
    ] = 544.0
    earth_speed: Annotated[
        Number, Spec("Earth's speed", "Through the halo.", _SPEED, (200, 300), unit="km/s", rare=True)
    ] = 252.1

    def check(self) -> None:
        if self.earth_speed >= self.escape_speed:
            raise FieldError("earth_speed", f"must be below the escape speed of {self.escape_speed:g} km/s.")
        super().check()

    def rate(self) -> float:
        """Per tonne·year, from dR/dE = ρ σ A² F² ⟨1/v⟩ / (2 m μ²), where μ is the reduced mass with a nucleon."""
        if not self.cross_section:
            return 0.0
        earth, escape = self.earth_speed / self.halo_speed, self.escape_speed / self.halo_speed
        bound_share = math.erf(escape) - 2 * escape / math.sqrt(math.pi) * math.exp(-(escape**2))
        # The integral of F² ⟨c/v⟩ over the recoil energy.
        area_gev = 1e-6 * math.exp(self.log_area()) * _LIGHT_KM_S / self.halo_speed
        area_gev /= math.sqrt(math.pi) * earth * bound_share
        reduced = self.mass * _ATOMIC_MASS_GEV / (self.mass + _ATOMIC_MASS_GEV)
        flux_cm2_s = _HALO_GEV_CM3 / self.mass * _LIGHT_KM_S * 1e5
        per_gev_s = flux_cm2_s * self.cross_section * self.mass_number**2 * area_gev / (2 * reduced**2)
        return per_gev_s * 1e3 / _KG_PER_GEV * _SECONDS_PER_YEAR

    def _greatest_recoil(self, speed: float) -> float:
        nucleus = self.mass_number * _ATOMIC_MASS_GEV
        reduced = nucleus * self.mass / (nucleus + self.mass)
        return 2e6 * (reduced * speed / _LIGHT_KM_S) ** 2 / nucleus

    def end(self) -> float:
        return self._greatest_recoil(self.escape_speed + self.earth_speed)

    def landmarks(self) -> Floats:
        kink = self._greatest_recoil(self.escape_speed - self.earth_speed)
        return np.append(self.end() * np.linspace(0, 1, 9)[1:-1] ** 2, kink)

    def log_shape(self, energy: Floats) -> Floats:
        least = np.sqrt(energy / self._greatest_recoil(self.halo_speed))
        return self._log_mean_inverse_speed(least) + self._log_form_factor(energy)

    def _log_mean_inverse_speed(self, least: Floats) -> Floats:
        """log ⟨1/v⟩ over WIMPs faster than `least`, up to a constant, with speeds in units of the halo speed."""
        earth, escape = self.earth_speed / self.halo_speed, self.escape_speed / self.halo_speed
        top = np.minimum(least + earth, escape)
        bottom = np.minimum(least - earth, top)
        edge = math.exp(-(escape**2))
        wide = math.sqrt(math.pi) / 2 * (erf(top) - erf(bottom)) - edge * (top - bottom)
        # That difference cancels towards the end of the spectrum; there, integrate it directly.
        rule = lobatto_kronrod(11)
        speed = bottom[..., None] + (top - bottom)[..., None] * rule.nodes
        excess = np.exp(-speed * speed) * -np.expm1((speed - escape) * (speed + escape))
        narrow = excess @ rule.weights[0] * (top - bottom)
        return log(np.maximum(np.where((bottom > 1) | (top - bottom < 1), narrow, wide), 0.0))

    def _log_form_factor(self, energy: Floats) -> Floats:
        """log F² of Helm's form factor, with the lengths (in fm) of Lewin and Smith, Astropart. Phys. 6, 87 (1996)."""
        skin, surface, size = 0.9, 0.52, 1.23 * self.mass_number ** (1 / 3) - 0.6
        radius = math.sqrt(size**2 + 7 / 3 * (math.pi * surface) ** 2 - 5 * skin**2)
        momentum = np.sqrt(2e6 * self.mass_number * _ATOMIC_MASS_GEV * energy) / _HBAR_C_KEV_FM
        phase = np.maximum(momentum * radius, 1e-8)
        return 2 * log(np.abs(3 * spherical_jn(1, phase) / phase)) - (momentum * skin) ** 2
