"""The sensor's yields, and what each source of noise costs."""

from dataclasses import asdict

import numpy as np

import psdcore
from psdcore import Progress, Scenario

from ..plots.chart import decades
from ..plots.sensitivity import costs_chart
from ..text.words import energy_in_words, from_log, yields_in_words
from . import Finding


def noise_finding(scenario: Scenario, progress: Progress) -> Finding:
    found, yields = psdcore.noise_costs(scenario, progress=progress), psdcore.sensor_yields(scenario)
    assert yields is not None
    first, *others = scenario.members("background")
    rows = [*found.without_each, found.without_all]
    # With nothing past the cut either way, a source costs nothing.
    own, whole = (
        decades(np.nan_to_num(max(getattr(found, key), -1e9) - np.maximum([getattr(row, key) for row in rows], -1e9)))
        for key in ("log_first_population", "log_background")
    )
    columns = {"without": [row.source for row in rows], "log_leakage": [row.log_first_population for row in rows]}
    columns["decades"] = own.round(3).tolist()
    if others:
        columns["log_leakage_of_all_backgrounds"] = [row.log_background for row in rows]
        columns["decades_of_all_backgrounds"] = whole.round(3).tolist()
    lead = (
        f"At {energy_in_words(scenario, found.scaled_energy)} and {found.acceptance:.1%} acceptance, "
        f"{from_log(found.log_first_population)} of {first.name} leak."
    )
    if not found.without_each:
        return Finding(f"{lead} There is no noise but that of counting.", (yields_in_words(scenario),))
    names = [row.source for row in found.without_each]
    return Finding(
        f"{lead} The costliest noise is the {names[0]}, with {own[0]:.1f} decades. "
        f"Together the sources cost {own[-1]:.1f}.",
        (
            yields_in_words(scenario),
            "Each source is taken away alone, with the energy, the primary light and the acceptance held. The costs "
            "need not add up.",
            f"With the other backgrounds the leakage is {from_log(found.log_background)}, and all the noise costs "
            f"{max(whole[-1], 0):.1f} decades of that." * bool(others),
        ),
        charts={"noise": costs_chart(f"What each source of noise costs, for {first.name}", names, own[:-1])},
        tables={"Leakage without each source of noise": columns},
        record={f"{key}_light_yield": getattr(yields, key) for key in ("primary", "gross")}
        | {"excess_noise_factor": yields.excess_noise_factor}
        | {key: value for key, value in asdict(found).items() if isinstance(value, float)},
    )
