"""The library against plain numpy and scipy. Run `python -m benchmarks.library`."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial

import numpy as np

import psdcore

from . import baselines
from .timing import heading, race, report

_ROUNDS = 30


def roc_afresh(name: str) -> Callable[[], psdcore.Roc]:
    """Each call has a total, if that is not a count, and thresholds that no cache has seen."""
    scenario, nudges = psdcore.load(name), 1e-9 * np.arange(_ROUNDS + 3)
    totals = scenario.total + nudges * (not scenario.noise.is_discrete)
    calls = iter([
        (scenario.with_changes({"total": total}), baselines.THRESHOLDS + nudge)
        for total, nudge in zip(totals, nudges, strict=True)
    ])  # fmt: skip
    return lambda: psdcore.roc(*next(calls))


def roc_curves() -> None:
    gaussian, poisson = map(roc_afresh, psdcore.presets()[:2])
    for ours, theirs in (
        (gaussian, baselines.grid_roc),
        (gaussian, baselines.quad_roc),
        (poisson, baselines.grid_poisson_roc),
    ):
        found = ours()
        np.testing.assert_allclose([found.log_signal, found.log_background], theirs(), atol=1e-5)

    times = race({"ours": gaussian, "grid": baselines.grid_roc, "quad": baselines.quad_roc}, _ROUNDS)
    report("Gaussian ROC against a fixed grid", times["ours"], times["grid"], 10)
    report("Gaussian ROC against scipy.integrate.quad", times["ours"], times["quad"], 20)
    times = race({"ours": poisson, "grid": baselines.grid_poisson_roc})
    report("Poisson ROC against a grid of scipy.stats.binom", times["ours"], times["grid"], 4)


def start_up() -> None:
    commands = {
        "bare": ["-c", "import numpy, scipy.special; from pydantic import BaseModel"],
        "import psdcore": ["-c", "import psdcore"],
        "import psdcore, and every name in it": ["-c", "from psdcore import *"],
        "psdcore evaluate": ["-m", "psdcore_app", "evaluate", "paper-gaussian"],
    }
    # All run from compiled bytecode, as after an install.
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": cache}
        run = partial(subprocess.run, check=True, capture_output=True, env=environment)
        times = race({name: partial(run, [sys.executable, *command]) for name, command in commands.items()}, 11)
    for name in list(commands)[1:]:
        report(f"{name} against importing its dependencies", times[name], times["bare"], 1 / 1.5)


if __name__ == "__main__":
    heading()
    roc_curves()
    start_up()
