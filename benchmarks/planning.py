"""The planning studies. Run `python -m benchmarks.planning`."""

import tracemalloc

import numpy as np

import psdcore

from . import baselines
from .photoelectron import unseen
from .timing import heading, race, report

_PAPER = psdcore.load("paper-gaussian")
_EDGES = np.linspace(0, 1000, 21)


def bare_sampler(events: int) -> None:
    """Both classes of the paper's scenario, with the same cut and the same two histograms each."""
    rng = np.random.default_rng(0)
    for start, change in ((0.6, 0.1), (0.5, -0.1)):
        for _ in range(events // 50_000):
            energy = rng.uniform(10, 1000, 50_000)
            mean = energy * (start + change * (1 - np.exp(-energy / 200)))
            prompt = mean + np.sqrt(2 * mean + 1) * rng.standard_normal(energy.size)
            total = prompt + energy - mean + np.sqrt(2 * (energy - mean) + 1) * rng.standard_normal(energy.size)
            np.histogram(total, _EDGES)
            np.histogram(total[prompt > total * (0.7 - 0.1 * np.exp(-total / 200))], _EDGES)


def peak_megabytes(events: int) -> float:
    tracemalloc.start()
    psdcore.simulate(_PAPER, events, _EDGES)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / 1e6


def main() -> None:
    argon = psdcore.load("liquid-argon")
    axes = {"light_yield": np.linspace(0.5, 2, 50), "noise.variance_per_count": np.linspace(1, 3, 50)}

    def budget() -> None:
        psdcore.budget(unseen(argon), 0.1)

    heading()
    times = race(
        {"map": lambda: psdcore.sweep(_PAPER, axes), "grid": lambda: [baselines.grid_roc() for _ in range(100)]}, 5
    )
    report("50×50 map against 2,500 fixed-grid ROCs", times["map"], 25 * times["grid"], 10)
    times = race(
        {"ours": lambda: psdcore.simulate(_PAPER, 5_000_000, _EDGES), "bare": lambda: bare_sampler(5_000_000)}, 5
    )
    report("Simulating 2 × 5e6 events against bare numpy", times["ours"], times["bare"], 1 / 1.5)
    print(f"Its peak memory: {peak_megabytes(10**6):.1f} MB for 1e6 events, {peak_megabytes(10**7):.1f} MB for 1e7")
    for name, time in race(
        {"Argon budget": budget, "Argon best cut": lambda: psdcore.optimal_cut(argon, 0.1)}, 5
    ).items():
        print(f"{name}: {time:.0f} ms")
    uncertain = {"uncertainties": [{"field": "background.prompt_fraction", "sd": 0.01}]}
    studies = {
        "Gate search, alpha-beta": lambda: psdcore.best_gates(psdcore.load("alpha-beta")),
        "Systematics, paper": lambda: psdcore.systematics(_PAPER.with_changes(uncertain)),
        "Expected events, argon": lambda: psdcore.expected(unseen(argon)),
    }
    for name, time in race(studies, 1).items():
        print(f"{name}: {time:.0f} ms")


if __name__ == "__main__":
    main()
