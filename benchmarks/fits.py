"""Fitted over true leakage, as the manual's tables. Run `python -m benchmarks.fits [FOLDER OF MEASURED FILES]`."""

import sys
from pathlib import Path

import numpy as np

import psdcore
from psdcore import Floats
from tests.library.known_runs import TRUTHS, judged
from tests.library.measured_runs import MERITS, TWO_BANDS, held_out_counts, read_run

_EVENTS = 400_000
_SEEDS = range(100, 105)


def _span(logs: Floats, factor: float) -> str:
    logs = logs[np.isfinite(logs)]
    misses = int((np.abs(logs) > np.log(factor)).sum())
    return f"{np.exp(logs.min()):.2g} to {np.exp(logs.max()):.2g}" + f" (**{misses} of {logs.size}**)" * bool(misses)


def known_truths() -> None:
    covered: list[list[bool]] = [[], []]
    for name, truth in TRUTHS.items():
        cells, deepest = [name], []
        for with_pure, factor in enumerate((3, 1.5)):
            pure = (truth.pure(seed, _EVENTS) if with_pure else None for seed in _SEEDS)
            fits = (psdcore.fit(truth.mixed(seed, _EVENTS), background=next(pure)) for seed in _SEEDS)
            predicted, limits = np.stack([judged(truth, fit.scenario) for fit in fits], axis=1)
            cells.append(_span(predicted[..., :3], factor))
            deepest += [each for each in predicted[..., 3].ravel() if np.isfinite(each)]
            covered[with_pure] += (limits[np.isfinite(limits)] > 0).tolist()
        print("|", " | ".join([*cells, f"{1e-7 * np.exp(max(deepest)):.0e}" if deepest else "–"]), "|", flush=True)
    for kind, cases in zip(("mixed runs", "with pure runs"), covered, strict=True):
        print(f"The limit lies above the truth in {sum(cases)} of {len(cases)} cases, {kind}.")


def measured(folder: Path) -> None:
    for name in TWO_BANDS:
        run = read_run(folder, name)
        counts = (f"{seen:,} / {expected:,.0f}" for seen, expected in held_out_counts(run).values())
        fit = psdcore.fit(run)
        print("|", " | ".join([name, *counts, f"{fit.chi_square:,.0f} / {fit.degrees_of_freedom:,}"]), "|")
        if name in MERITS:
            print(MERITS[name], psdcore.scan(fit.scenario, list(MERITS[name])).figure_of_merit.round(2))


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        measured(Path(argument))
    known_truths()
