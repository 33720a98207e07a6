"""The classes that a scenario is built from. Each takes the keys of its table in a scenario file.

A number may stand for a `Constant`, and one `Population` for a class. A wrong value raises `psdcore.ScenarioError`.

Examples
--------
>>> import psdcore
>>> from psdcore.parts import AcceptanceCut, Poisson, Population, Uniform
>>> flat = Uniform(low=10, high=1000)
>>> scenario = psdcore.Scenario(
...     total=100,
...     noise=Poisson(),
...     cut=AcceptanceCut(acceptance=0.5),
...     signal=Population(prompt_fraction=0.7, prior=flat),
...     background=Population(prompt_fraction=0.3, prior=flat),
... )
>>> psdcore.evaluate(scenario).threshold
69.0
"""

from .laws.noise.gaussian import Gaussian
from .laws.noise.photoelectron import Photoelectron
from .laws.noise.poisson import Poisson
from .model.annotations import Source, Units
from .model.curves import Constant, Saturating, TableCurve
from .model.outliers import Outliers
from .model.pileup import Pileup
from .model.population import Population
from .model.priors.mixture import Mixture, Part
from .model.priors.physical import Beta, Wimp
from .model.priors.simple import Exponential, Peak, PowerLaw, Uniform
from .model.priors.tabulated import Histogram, Lines, TablePrior
from .model.pulses import Decay, Gates, Pulse, TabulatedPulse, Trace
from .model.region import Region
from .model.run import Run, RunSlice
from .model.shape import ShapePart
from .model.uncertainties import Covariance, Uncertainty
from .scenario.cuts import AcceptanceCut, FractionCut, LeakageCut, NominalCut, ThresholdCut

# In the reference's order.
__all__ = [  # noqa: RUF022
    "Gaussian", "Poisson", "Photoelectron",
    "NominalCut", "AcceptanceCut", "LeakageCut", "FractionCut", "ThresholdCut", "Region",
    "Population", "ShapePart", "Outliers",
    "Constant", "Saturating", "TableCurve",
    "Pulse", "Decay", "TabulatedPulse", "Trace", "Gates", "Pileup",
    "Uniform", "Exponential", "PowerLaw", "Peak", "TablePrior", "Histogram", "Lines", "Beta", "Wimp", "Mixture", "Part",
    "Units", "Uncertainty", "Covariance", "Source", "Run", "RunSlice",
]  # fmt: skip
