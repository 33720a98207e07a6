"""Background leakage in ratio-based pulse shape discrimination, by numerical integration.

>>> import psdcore
>>> result = psdcore.evaluate(psdcore.load("paper-gaussian"))
>>> round(result.log_background, 5)
-12.59126
"""

from .analysis.acceptance import Band, Evaluation, Scan, default_totals, evaluate, scan, total_range
from .analysis.paper import PaperEntry, paper_scenario, paper_tables
from .analysis.posterior import Posterior, Posteriors, posterior
from .analysis.simulate import Sample, sample
from .analysis.spectrum import Spectrum, spectrum
from .analysis.thresholds import Distribution, Roc, distribution, roc
from .errors import AccuracyError, Problem, PsdError, ScenarioError
from .model.scenario import ROLES, Scenario
from .storage.files import dumps, load, loads, preset, presets
from .storage.links import from_query, to_query

__version__ = "0.1.0"
