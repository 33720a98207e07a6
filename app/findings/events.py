"""A run's events: how many were read, and each one's class as a file."""

import io

import numpy as np

import psdcore
from psdcore import Events, Fit, Scenario


def reading_in_words(runs: list[Events]) -> str:
    parts = []
    for name, run in zip(("events", "background events"), runs, strict=False):
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in run.dropped.items())
        dropped = f"{len(run):,} are left after dropping {reasons}" if reasons else "none was dropped"
        above = int(np.count_nonzero(run.prompt > run.total))
        parts.append(
            f"{len(run) + sum(run.dropped.values()):,} {name} were read, and {dropped}."
            + (f" {above:,} with a prompt integral above their total are kept." if above else "")
        )
    return " ".join(parts)


def passing_counts(runs: list[Events], scenario: Scenario) -> dict[str, int]:
    """The numbers of events that pass and that lie outside the region, over all runs, as in `events_csv`."""
    return {
        "passing_events": sum(int(np.count_nonzero(psdcore.passing_events(scenario, run))) for run in runs),
        "events_outside_region": sum(int(np.count_nonzero(~scenario.region.holds(run.total))) for run in runs),
    }


def events_csv(runs: list[Events], fit: Fit, scenario: Scenario) -> bytes:
    """Every event that was read, in order. The probability and population are empty outside the fitted range."""
    import pyarrow.csv  # Python's own writer would take a minute for ten million rows.

    file = io.BytesIO()
    for index, run in enumerate(runs):
        found = psdcore.classify(fit, run, scenario)
        columns = {
            "total": run.total,
            "prompt": run.prompt,
            "pass": found.passes.astype(np.int8),
            "signal_probability": pyarrow.array(found.signal_probability.astype(np.float32), from_pandas=True),
            **({"run": np.full(len(run), index, dtype=np.int8)} if len(runs) > 1 else {}),
            "in_region": found.in_region.astype(np.int8),
            "population": pyarrow.array(found.population, mask=found.population < 0),
        }
        pyarrow.csv.write_csv(pyarrow.table(columns), file, pyarrow.csv.WriteOptions(include_header=index == 0))
    return file.getvalue()
