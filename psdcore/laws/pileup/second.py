"""The light that a second event adds to the gates, as quadrature nodes and as random draws."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np
from scipy.special import exprel

from ...model.pileup import Pileup
from ...model.priors.base import sample_index
from ...model.pulses import BasePulse, Gates
from ...model.response import Light, Response
from ...numerics.arrays import Floats, Mask, log
from ..noise import NoiseModel
from .nodes import condensed, deposits_between, gauss_nodes
from .steps import ResolutionScale

STEP = 0.5
"""The spacing of the nodes of each event's light, in the unit of `ResolutionScale`."""
_LIGHT_STEPS = 20
_BIN_SD = 1.5
_MOST_BINS = 10
# The step between anchor rates, in events per resolving time. Reweighting across half a step is right to about 0.1%.
_ANCHOR_STEP = 0.25


@dataclass(frozen=True, eq=False)
class SecondEventNodes:
    """Nodes of the light that a second event adds, sorted by total. The weights add up to 1."""

    total: Floats
    prompt: Floats
    weight: Floats
    lateness: Floats
    """The mean start time, rescaled to run from 1 to 2 across the time within which a second event is kept."""


@dataclass(frozen=True, eq=False)
class SecondEvents:
    """The distribution of the second events that pile up in a scenario."""

    pileup: Pileup
    gates: Gates
    noise: NoiseModel
    signal: tuple[Response, ...]
    background: tuple[Response, ...]
    log_shares: tuple[float, ...]
    """The log of each population's share of the background."""

    @property
    def log_chances(self) -> Floats:
        """The log probabilities that an event is alone, and that it is kept with a second event."""
        return np.array([self.pileup.log_alone(self.gates), log(self.pileup.piled_share(self.gates))])

    @cached_property
    def anchor(self) -> SecondEvents:
        """A copy at a rounded rate. The rate only weights the start time, so nearby rates share this copy's nodes."""
        step = _ANCHOR_STEP * 1e9 / self.pileup.unresolved_ns(self.gates)
        pileup = self.pileup.model_copy(update={"rate": step * round(self.pileup.rate / step)})
        return shared_second_events(pileup, self.gates, self.noise, self.signal, self.background, self.log_shares)

    def log_reweighting(self, lateness: Floats) -> Floats:
        """The log factor that converts the nodes' weights from the anchor's rate to the actual one."""
        own, anchor = (each.pileup.rate * 1e-9 * self.pileup.unresolved_ns(self.gates) for each in (self, self.anchor))
        return np.asarray((anchor - own) * (lateness - 1) + math.log(exprel(-anchor) / exprel(-own)))

    @cached_property
    def steps(self) -> ResolutionScale:
        return ResolutionScale(self.noise, self.signal + self.background)

    @property
    def added(self) -> SecondEventNodes:
        """The nodes of the second event's light, weighted for the anchor's rate."""
        return self.anchor._added

    @cached_property
    def _added(self) -> SecondEventNodes:
        columns = []
        for response, log_share in zip(self.background, self.log_shares, strict=True):
            energy, weight = deposits_between(response, self.steps.edges(STEP / 2))
            start, chance = self._starts(response)
            light = (each.ravel() for each in _light_within(response, energy[:, None], start))
            lateness = np.tile(1 + start / self.pileup.unresolved_ns(self.gates), energy.size)
            columns.append([*light, np.outer(weight * math.exp(log_share), chance).ravel(), lateness])
        total, prompt, weight, lateness = np.hstack(columns)
        edges = self.steps.edges(STEP)
        # Events that start after the prompt gate add nothing to it, and so make groups of their own.
        group = 2 * (self.steps.place(total) / STEP).astype(np.intp) + (prompt > 1e-12 * total)
        widths = (_BIN_SD * self.steps.prompt_sd(edges) / np.maximum(edges, edges[1])).repeat(2)
        nodes = condensed(group, weight, prompt / np.maximum(total, 1e-300), [total, lateness], widths, _MOST_BINS)
        total, lateness = nodes.carried
        order = total.argsort()
        return SecondEventNodes(*(each[order] for each in (total, total * nodes.value, nodes.weight, lateness)))

    def _starts(self, response: Response) -> tuple[Floats, Floats]:
        """Quadrature nodes for the start time of a second event that is kept, and their probabilities."""
        pulse, last, rate = _pulse_of(response), self.pileup.unresolved_ns(self.gates), self.pileup.rate * 1e-9
        shares = pulse.shares(response.scaled(np.array(np.mean(response.prior.support()))))
        breaks = [np.linspace(0, last, 5)]
        for gate in (self.gates.prompt, self.gates.total):
            # The light within a gate changes fastest for a start just before its end.
            left = np.append(0.0, np.geomspace(min(pulse.time_scales()[0], gate) / 50, gate, 200))
            light = np.maximum.accumulate(pulse.arrived(left) @ shares)
            levels = np.linspace(np.interp(gate - last, left, light), light[-1], _LIGHT_STEPS + 1)
            breaks += [gate - np.interp(levels[1:-1], light, left), gate - left[::20]]
        start, widths = gauss_nodes(np.unique(np.clip(np.concatenate(breaks), 0, last)), 2)
        chance = widths * np.exp(-rate * start)
        return start, chance / chance.sum()

    def added_to(self, light: Light, rng: np.random.Generator) -> Light:
        """Add randomly drawn second events to the light of events that the digitizer keeps."""
        share = self.pileup.piled_share(self.gates)
        draws = rng.random(light.mean.size) * (1 - self.pileup.rejected_share(self.gates))
        piled, added = np.flatnonzero(draws < share), np.zeros((2, draws.size))
        start = -np.log1p(-draws) * 1e9 / self.pileup.rate
        chosen = sample_index(np.exp(self.log_shares), rng, piled.size)
        for index, response in enumerate(self.background):
            some = piled[chosen == index]
            added[:, some] = _light_within(response, response.prior.sample(rng, some.size), start[some])
        return self.with_usable_spread(summed(light, added[0], added[1]), draws < share)

    def with_usable_spread(self, light: Light, is_piled: Mask | bool = True) -> Light:
        """Limit piled-up light's fraction spread to half the fraction's distance from 0 and 1, if photons are counted.

        A late second event can take the fraction nearer to 0 than its spread. A beta distribution of that mean and sd
        would put events at a fraction of 1.
        """
        if light.fraction_spread is None or not self.noise.counts_photons:
            return light
        room = np.where(is_piled, np.minimum(light.fraction, 1 - light.fraction) / 2, np.inf)
        return replace(light, fraction_spread=np.minimum(light.fraction_spread, room))


def summed(first: Light, total: Floats, prompt: Floats) -> Light:
    """The first event's light plus a second's `total` and `prompt` light. It keeps the first event's spreads."""
    mean = first.mean + total
    fraction = (first.mean * first.fraction + prompt) / np.maximum(mean, 1e-300)
    return Light(mean, np.clip(fraction, 1e-15, 1 - 1e-15), first.fraction_spread, first.yield_spread)


def _pulse_of(response: Response) -> BasePulse:
    assert isinstance(response.prompt_fraction, BasePulse)
    return response.prompt_fraction


def _light_within(response: Response, deposit: Floats, start: Floats) -> tuple[Floats, Floats]:
    """The mean light in the total gate and in the prompt gate, of pulses that begin at `start`. Arrays broadcast."""
    pulse, scaled, gates = _pulse_of(response), response.scaled(deposit), response.gates
    assert gates is not None
    parts = (response.light_yield * scaled)[..., None] * pulse.shares(scaled)
    total, prompt = (
        np.einsum("...p,...p->...", parts, pulse.arrived(gate - start)) for gate in (gates.total, gates.prompt)
    )
    return total, np.minimum(prompt, total)


shared_second_events = lru_cache(maxsize=16)(SecondEvents)
"""Cached, so that a change of the total or the cut repeats no set-up."""
