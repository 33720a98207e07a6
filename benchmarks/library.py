"""The library against plain numpy and scipy. Run `python -m benchmarks.library`."""

import os
import subprocess
import sys
import tempfile
from functools import partial

import numpy as np

import psdcore
from psdcore.laws.noise.photoelectron.counts import count_block

from . import baselines
from .timing import heading, race, report


def roc_curves() -> None:
    gaussian, poisson = (
        partial(psdcore.roc, psdcore.load(name), baselines.THRESHOLDS) for name in psdcore.presets()[:2]
    )
    for ours, theirs in (
        (gaussian, baselines.grid_roc),
        (gaussian, baselines.quad_roc),
        (poisson, baselines.grid_poisson_roc),
    ):
        np.testing.assert_allclose([ours().log_signal, ours().log_background], theirs(), atol=1e-5)

    events = {"prompt_fraction": 0.311, "prior": {"kind": "uniform", "low": 2, "high": 45}}
    noise = {"kind": "photoelectron", "charge_spread": 0.4, "prompt_variance": 0.25, "late_variance": 25}
    counted = psdcore.load("paper-gaussian").with_changes(
        {"total": 120, "light_yield": 8, "noise": noise, "background": events}
        | {"signal": events | {"prompt_fraction": 0.686}}
    )

    def from_cold(scenario: psdcore.Scenario) -> None:
        count_block.cache_clear()
        psdcore.roc(scenario)

    argon = psdcore.load("liquid-argon")
    times = race({"ours": gaussian, "grid": baselines.grid_roc, "quad": baselines.quad_roc}, 30)
    report("Gaussian ROC against a fixed grid", times["ours"], times["grid"], 4)
    report("Gaussian ROC against scipy.integrate.quad", times["ours"], times["quad"], 20)
    times = race({"ours": poisson, "grid": baselines.grid_poisson_roc})
    report("Poisson ROC against a grid of scipy.stats.binom", times["ours"], times["grid"], 4)
    for name, scenario in (("Photoelectron ROC at 120", counted), ("liquid-argon ROC", argon)):
        times = race(
            {"cold": partial(from_cold, scenario), "warm": partial(psdcore.roc, scenario), "grid": baselines.grid_roc}
        )
        report(f"{name}, new detector, against the Gaussian grid", times["cold"], times["grid"], 0.1)
        report(f"{name}, same detector", times["warm"], times["grid"], 0.1)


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
