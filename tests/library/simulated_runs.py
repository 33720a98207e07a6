"""A fit to simulated waveforms against what other gates and other count rates then show, by the true labels."""

import numpy as np

import psdcore
from psdcore import Floats, Scenario, SimulatedWaveforms

GATES = 24, 200


def fitted(run: SimulatedWaveforms) -> Scenario:
    return psdcore.fit(psdcore.read_waveforms(run.samples, sample_time=run.sample_time).integrate(*GATES)).scenario


def counted_merits(
    run: SimulatedWaveforms, gates: tuple[float, float], quantiles: list[float]
) -> tuple[Floats, Floats]:
    """Totals, and there the figure of merit from the moments of the labelled pulses that are alone."""
    events = psdcore.read_waveforms(run.samples, sample_time=run.sample_time).integrate(*gates)
    prompt, total, is_neutron = events.prompt, events.total, run.is_neutron[events.kept]
    totals, merits = np.quantile(total, quantiles), []
    for centre in totals:
        near = (np.abs(total / centre - 1) < 0.1) & (run.next_start[events.kept] > gates[1])
        gammas, neutrons = ((prompt / total)[near & (is_neutron == kind)] for kind in (False, True))
        merits.append((gammas.mean() - neutrons.mean()) / (2.3548 * (gammas.std() + neutrons.std())))
    return totals, np.array(merits)


def merit_ratios(
    scenario: Scenario, run: SimulatedWaveforms, gates: tuple[float, float], quantiles: list[float]
) -> Floats:
    """Predicted over counted."""
    totals, merits = counted_merits(run, gates, quantiles)
    moved = scenario.with_changes({"gates.prompt": gates[0], "gates.total": gates[1]})
    return psdcore.scan(moved, totals).figure_of_merit / merits


def counted_passing(scenario: Scenario, count: int, rate: float, neutron_share: float, seed: int) -> tuple[int, int]:
    """Of simulated pulses whose piled-up ones are kept: how many pass the cut, and how many land in the region."""
    run = psdcore.simulate_waveforms(count, neutron_share=neutron_share, rate=rate, record_length=160, seed=seed)
    events = psdcore.read_waveforms(run.samples, sample_time=run.sample_time, keep_pileup=True).integrate(*GATES)
    return int(psdcore.passing_events(scenario, events).sum()), int(scenario.region.holds(events.total).sum())
