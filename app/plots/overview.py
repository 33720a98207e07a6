"""Every chart of one scenario."""

import psdcore
from psdcore import Scenario

from .bands import charts_against_total
from .chart import Chart
from .explore import explore_charts
from .pulses import has_pulses, pulses


def all_charts(scenario: Scenario, density_scale: str = "linear") -> dict[str, Chart]:
    charts = explore_charts(scenario, psdcore.evaluate(scenario), density_scale=density_scale)
    charts |= charts_against_total(scenario)
    return charts | ({"pulses": pulses(scenario)} if has_pulses(scenario) else {})
