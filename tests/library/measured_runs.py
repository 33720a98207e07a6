"""Other people's measured runs, and a test of a fit on events that it has not seen."""

import numpy as np

import psdcore
from psdcore import ROLES, Events

TWO_BANDS = {
    "EJ-301": (["ej301-ambe/AmBe_CCM_longInts.npy", "ej301-ambe/AmBe_CCM_PSDs.npy"], {"fraction": 1}),
    "Plastic": (["plastic-cf252.ade"], {}),
    "EJ-276": (["ej276-ambe.csv"], {"total": 0, "fraction": 1}),
}
# From two-Gaussian fits to slices, by total.
MERITS = {"EJ-301": {0.325: 1.29, 1.05: 2.23, 2.65: 2.83}, "Plastic": {1750: 0.87, 4500: 1.13, 9000: 1.28}}


def read_run(folder, name):
    files, columns = TWO_BANDS[name]
    return psdcore.read_events([folder / each for each in files], **columns)


def held_out_counts(run):
    """Fits the even events. For three zones: how many odd events lie there, and how many the scenario expects."""
    fit, others = psdcore.fit(Events(run.prompt[::2], run.total[::2])), Events(run.prompt[1::2], run.total[1::2])
    totals = np.geomspace(fit.low, fit.high, 40)
    (neutrons, neutron_sd), (gammas, gamma_sd) = (fit.band(role, totals) for role in ROLES)
    middle, reach = (neutrons * gamma_sd + gammas * neutron_sd) / (neutron_sd + gamma_sd), (gammas - neutrons) / 8
    zones = {
        "beyond the neutrons": (np.full(40, -1.0), neutrons - 3 * neutron_sd),
        "valley": (middle - reach, middle + reach),
        "beyond the gammas": (gammas + 3 * gamma_sd, np.full(40, 2.0)),
    }
    counts = {}
    for name, edges in zones.items():
        far_edge, fraction = ({"kind": "table", "x": totals, "y": np.clip(edge, -1, 2)} for edge in edges)
        zone = fit.scenario.with_changes({"cut": {"kind": "fraction", "fraction": fraction, "far_edge": far_edge}})
        result = psdcore.expected(zone)
        expected = np.exp(result.log_signal_events) + np.exp(result.log_background_events)
        counts[name] = int(psdcore.passing_events(zone, others).sum()), float(expected)
    return counts
