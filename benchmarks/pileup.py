"""Pile-up and fitted pulses against known truths, as the manual's tables. Run `python -m benchmarks.pileup`."""

import numpy as np

import psdcore
from psdcore import ROLES, Scenario
from tests.library.pileup_twin import bright_scenario, log_piled_results, log_results, piled_scenario
from tests.library.simulated_runs import counted_passing, fitted, merit_ratios

_GATES = (10, 200), (16, 100), (16, 380), (24, 60), (24, 200), (40, 380), (60, 150), (100, 380)
_QUANTILES = [0.15, 0.5, 0.9]
_GAMMAS = {1e3: 1_500_000, 1e4: 400_000, 1e5: 100_000}
_AT_ONCE = 100_000


def brute_force() -> None:
    for noise, count, panels in (("gaussian", 100, 24), ("poisson", 20, 12)):
        errors, leakages = [], []
        for mapping in (piled_scenario(seed, noise) for seed in range(count)):
            result = psdcore.scan(Scenario.from_dict(mapping), [mapping["total"]])
            for role in ROLES:
                density, passing = log_results(mapping, role, result.threshold[0], panels)
                errors += [
                    getattr(result, role).log_total_density[0] - density,
                    getattr(result, f"log_{role}")[0] - passing,
                ]
            leakages.append(np.exp(passing))
        least = min(filter(None, leakages))
        print(
            f"{count} {noise} scenarios, leakages down to {least:.0e}: within {np.nanmax(np.abs(errors)):.2%}",
            flush=True,
        )


def generating_function() -> None:
    for total in (300, 1200, 8000):
        errors, leakages = [], []
        for mapping in (bright_scenario(seed, total) for seed in range(12)):
            density, passing = log_piled_results(mapping)
            events = psdcore.scan(Scenario.from_dict(mapping), [total]).populations[1]
            assert events.pileup
            found = events.pileup.log_total_density[0]
            log_passing = events.log_components["pile-up"][0] + events.log_total_density[0] - found
            errors.append([log_passing - passing, found - density])
            leakages.append(np.exp(passing))
        of_tails, of_densities = np.abs(errors).max(axis=0)
        print(
            f"12 photoelectron scenarios at a total of {total:,}: leakages down to {min(leakages):.0e} within "
            f"{of_tails:.2%}, and the density on a sum peak within {of_densities:.2%}",
            flush=True,
        )


def other_gates() -> Scenario:
    runs = [psdcore.simulate_waveforms(100_000, seed=seed) for seed in range(3)]
    scenarios = list(map(fitted, runs))
    for gates in _GATES:
        ratios = np.array([merit_ratios(*pair, gates, _QUANTILES) for pair in zip(scenarios, runs, strict=True)])
        spans = (f"{low:.2f} to {high:.2f}" for low, high in zip(ratios.min(axis=0), ratios.max(axis=0), strict=True))
        print("|", " | ".join([f"{gates[0]}, {gates[1]}", *spans]), "|", flush=True)
    return scenarios[0]


def other_rates(scenario: Scenario) -> None:
    scenario = scenario.with_changes({"region": {"low": 8000, "high": 30_000}})
    study, neutrons = psdcore.against_count_rate(scenario, list(_GAMMAS)), []
    for (rate, count), log_leakage, log_efficiency in zip(
        _GAMMAS.items(), study.log_background, study.log_efficiency, strict=True
    ):
        parts = (counted_passing(scenario, _AT_ONCE, rate, 0, seed) for seed in range(10, 10 + count // _AT_ONCE))
        passed, landed = np.sum(list(parts), axis=0)
        neutrons.append(counted_passing(scenario, _AT_ONCE, rate, 1, 9)[0])
        leakage, efficiency = np.exp([log_leakage, log_efficiency - study.log_efficiency[0]])
        print(
            f"| {rate / 1e3:g} kHz | {leakage:.2e} | {passed / landed:.2e} ({passed:,} of {landed:,}) | "
            f"{leakage * landed / passed:.2f} | {efficiency:.3f} | {neutrons[-1] / neutrons[0]:.3f} |",
            flush=True,
        )


if __name__ == "__main__":
    brute_force()
    generating_function()
    other_rates(other_gates())
