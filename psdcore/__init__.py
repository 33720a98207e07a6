"""Background leakage in ratio-based pulse shape discrimination, by numerical integration.

>>> import psdcore
>>> result = psdcore.evaluate(psdcore.load("paper-gaussian"))
>>> round(result.log_background, 5)
-12.59126
"""

from .analysis import paper
from .analysis.acceptance import Band, Evaluation, Scan, default_totals, evaluate, scan, total_range
from .analysis.assumptions import rival_results
from .analysis.curves import Fractions, prompt_fractions
from .analysis.gates import GateSearch, Progress, PulseShapes, at_energy, best_gates, pulse_shapes, scaled_energy
from .analysis.paper import PaperEntry, paper_scenario, paper_tables
from .analysis.posterior import Posterior, Posteriors, posterior
from .analysis.simulate import Sample, sample
from .analysis.spectrum import Spectrum, spectrum
from .analysis.thresholds import Distribution, Roc, default_thresholds, distribution, roc
from .errors import AccuracyError, Problem, PsdError, ScenarioError
from .model.changes import value_at
from .model.describe import FieldNode, describe
from .model.scenario import ROLES, Scenario
from .numerics.arrays import Floats
from .storage.files import MAX_FILE_BYTES, dumps, load, loads, preset, presets
from .storage.links import DEFAULT_PRESET, from_query, number_text, to_query
from .storage.tables import format_columns, parse_columns

__version__ = "0.1.0"

__all__ = [
    "DEFAULT_PRESET",
    "MAX_FILE_BYTES",
    "ROLES",
    "AccuracyError",
    "Band",
    "Distribution",
    "Evaluation",
    "FieldNode",
    "Floats",
    "Fractions",
    "GateSearch",
    "PaperEntry",
    "Posterior",
    "Posteriors",
    "Problem",
    "Progress",
    "PsdError",
    "PulseShapes",
    "Roc",
    "Sample",
    "Scan",
    "Scenario",
    "ScenarioError",
    "Spectrum",
    "at_energy",
    "best_gates",
    "default_thresholds",
    "default_totals",
    "describe",
    "distribution",
    "dumps",
    "evaluate",
    "format_columns",
    "from_query",
    "load",
    "loads",
    "number_text",
    "paper",
    "paper_scenario",
    "paper_tables",
    "parse_columns",
    "posterior",
    "preset",
    "presets",
    "prompt_fractions",
    "pulse_shapes",
    "rival_results",
    "roc",
    "sample",
    "scaled_energy",
    "scan",
    "spectrum",
    "to_query",
    "total_range",
    "value_at",
]
