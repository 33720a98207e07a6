# Every name that `psdcore` gives. `__init__.py` takes those that only the app uses out of the public list.

from . import parts
from .analysis.acceptance import Evaluation, PopulationResult, evaluate
from .analysis.assumptions import rival_results
from .analysis.curves import Fractions, PriorSpectrum, priors, prompt_fractions
from .analysis.energy import at_energy, scaled_energy
from .analysis.expected import Expected, PopulationCount, expected
from .analysis.leaks import MainLeak
from .analysis.limits import log_spectrum_limit
from .analysis.paper import CITATION, RECOVERY, PaperEntry, paper_scenario, paper_tables
from .analysis.photons import check_throwable, sample_photon_times
from .analysis.posterior import Posterior, Posteriors, posterior
from .analysis.progress import Progress, subprogress
from .analysis.ranges import counted_range, default_edges, default_totals, total_range
from .analysis.rough import rough
from .analysis.scan import Band, PopulationScan, Scan, scan
from .analysis.simulate import Sample, sample
from .analysis.sketch import Sketch
from .analysis.spectrum import Spectrum, spectrum
from .analysis.thresholds import Distribution, Roc, distribution, roc
from .data.checks.classes import Classified, classify, passing_events
from .data.checks.cut import Confusion, CutCheck, check_cut, confusion
from .data.checks.rejection import Counted, Rejection, count_beyond, count_rejection
from .data.checks.slices import FitSlice, SliceMerits, fit_slice, slice_merits
from .data.columns import suggested_columns
from .data.curves import Tabulated, format_curve, parse_curve, read_curve
from .data.events import Events, open_run, read_events
from .data.fitting import BandFit, Fit, fit, fit_background
from .data.fitting.populations import FoundPopulation
from .data.fitting.roles import LEFT_OUT
from .data.readers import File, Table
from .data.waveforms.gate_map import GateMap, gate_map, starting_gates
from .data.waveforms.rejection import SECOND_PULSE
from .data.waveforms.run import Waveforms, holds_waveforms, read_waveforms
from .data.waveforms.sample import PulseSample, Traces
from .data.waveforms.simulated import SimulatedWaveforms, simulate_waveforms
from .errors import AccuracyError, ChoiceError, DataError, FitError, OneBandError, Problem, PsdError, ScenarioError
from .model.paths import ROLES, value_at
from .model.pulses import PULSE_KINDS
from .model.toml import parse_toml
from .numerics.arrays import Floats
from .planning.budget import Budget, budget
from .planning.count_rate import CountRates, against_count_rate
from .planning.efficiency import Efficiency, efficiency
from .planning.gates import GateSearch, PulseShapes, acceptance_to_hold, best_gates, pulse_shapes
from .planning.noise_costs import NoiseCost, NoiseCosts, SensorYields, noise_costs, sensor_yields
from .planning.optimal import optimal_cut
from .planning.quantiles import QUANTILES
from .planning.sensitivity import LIMITS, Limit, Sensitivity, best_sensitivity, limit_events, sensitivity
from .planning.simulation import Simulation, Tally, simulate
from .planning.spillover import Spillover, SpilloverPoint, spillover
from .planning.systematics import CredibleBand, Effect, Spread, Systematics, systematics, uncertain_fields
from .planning.trade import Hold, Solution, Sweep, alongside, differences, numeric_fields, solve, sweep, typical_range
from .planning.wimp_limits import LimitEffect, MassCurve, is_wimp, limit_effects, mass_curve
from .scenario.context import Member
from .scenario.describe import FieldNode, describe, fields_of
from .scenario.remarks import sourced_values
from .scenario.scenario import Scenario
from .storage.files import MAX_FILE_BYTES, dumps, load, loads, preset, presets
from .storage.links import DEFAULT_PRESET, from_query, number_text, to_query
from .storage.schema import json_schema

__version__: str

__all__ = [
    "CITATION",
    "DEFAULT_PRESET",
    "LEFT_OUT",
    "LIMITS",
    "MAX_FILE_BYTES",
    "PULSE_KINDS",
    "QUANTILES",
    "RECOVERY",
    "ROLES",
    "SECOND_PULSE",
    "AccuracyError",
    "Band",
    "BandFit",
    "Budget",
    "ChoiceError",
    "Classified",
    "Confusion",
    "CountRates",
    "Counted",
    "CredibleBand",
    "CutCheck",
    "DataError",
    "Distribution",
    "Effect",
    "Efficiency",
    "Evaluation",
    "Events",
    "Expected",
    "FieldNode",
    "File",
    "Fit",
    "FitError",
    "FitSlice",
    "Floats",
    "FoundPopulation",
    "Fractions",
    "GateMap",
    "GateSearch",
    "Hold",
    "Limit",
    "LimitEffect",
    "MainLeak",
    "MassCurve",
    "Member",
    "NoiseCost",
    "NoiseCosts",
    "OneBandError",
    "PaperEntry",
    "PopulationCount",
    "PopulationResult",
    "PopulationScan",
    "Posterior",
    "Posteriors",
    "PriorSpectrum",
    "Problem",
    "Progress",
    "PsdError",
    "PulseSample",
    "PulseShapes",
    "Rejection",
    "Roc",
    "Sample",
    "Scan",
    "Scenario",
    "ScenarioError",
    "Sensitivity",
    "SensorYields",
    "SimulatedWaveforms",
    "Simulation",
    "Sketch",
    "SliceMerits",
    "Solution",
    "Spectrum",
    "Spillover",
    "SpilloverPoint",
    "Spread",
    "Sweep",
    "Systematics",
    "Table",
    "Tabulated",
    "Tally",
    "Traces",
    "Waveforms",
    "acceptance_to_hold",
    "against_count_rate",
    "alongside",
    "at_energy",
    "best_gates",
    "best_sensitivity",
    "budget",
    "check_cut",
    "check_throwable",
    "classify",
    "confusion",
    "count_beyond",
    "count_rejection",
    "counted_range",
    "default_edges",
    "default_totals",
    "describe",
    "differences",
    "distribution",
    "dumps",
    "efficiency",
    "evaluate",
    "expected",
    "fields_of",
    "fit",
    "fit_background",
    "fit_slice",
    "format_curve",
    "from_query",
    "gate_map",
    "holds_waveforms",
    "is_wimp",
    "json_schema",
    "limit_effects",
    "limit_events",
    "load",
    "loads",
    "log_spectrum_limit",
    "mass_curve",
    "noise_costs",
    "number_text",
    "numeric_fields",
    "open_run",
    "optimal_cut",
    "paper_scenario",
    "paper_tables",
    "parse_curve",
    "parse_toml",
    "parts",
    "passing_events",
    "posterior",
    "preset",
    "presets",
    "priors",
    "prompt_fractions",
    "pulse_shapes",
    "read_curve",
    "read_events",
    "read_waveforms",
    "rival_results",
    "roc",
    "rough",
    "sample",
    "sample_photon_times",
    "scaled_energy",
    "scan",
    "sensitivity",
    "sensor_yields",
    "simulate",
    "simulate_waveforms",
    "slice_merits",
    "solve",
    "sourced_values",
    "spectrum",
    "spillover",
    "starting_gates",
    "subprogress",
    "suggested_columns",
    "sweep",
    "systematics",
    "to_query",
    "total_range",
    "typical_range",
    "uncertain_fields",
    "value_at",
]
