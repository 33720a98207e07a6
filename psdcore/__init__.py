"""Background leakage in ratio-based pulse shape discrimination, by numerical integration.

A `Scenario` describes a detector, its events and a cut. Take one from `load`, build one from `psdcore.parts`, or `fit`
one to measured events. Functions take a scenario and return a frozen result. These hold everywhere:

- A name that starts with ``log_`` is a natural log, and −inf where nothing can pass.
- Totals, thresholds and prompt integrals are in the scenario's unit of the total, and energies in its units of energy.
  Nothing is converted. Times are in ns.
- Equation numbers are those of K. J. Coakley, J. Res. NIST 126, 126032 (2021).
- ``progress`` is called with the share of the work that is done. An exception that it raises ends the work.
- Every error that input can cause is a `PsdError`.

Examples
--------
>>> import psdcore
>>> result = psdcore.evaluate(psdcore.load("paper-gaussian"))
>>> f"{result.leakage:.2e}"
'3.40e-06'
"""

import lazy_loader

__version__ = "0.2.0"

# The names are declared in __init__.pyi. Each is imported on first use, so a command loads only what it needs.
__getattr__, _, _declared = lazy_loader.attach_stub(__name__, __file__)

# These serve the dashboard and the commands. They are not public, and may change in any release.
_FOR_THE_APP = {
    "CITATION", "DEFAULT_PRESET", "LEFT_OUT", "LIMITS", "MAX_FILE_BYTES", "PULSE_KINDS", "RECOVERY", "ROLES",
    "SECOND_PULSE", "FieldNode", "File", "Floats", "Fractions", "Hold", "Limit", "Member", "Progress", "PulseShapes",
    "Sketch", "Table", "Traces", "acceptance_to_hold", "check_throwable", "counted_range", "default_edges",
    "default_totals", "describe", "fields_of", "format_curve", "holds_waveforms", "is_wimp", "number_text",
    "numeric_fields", "open_run", "parse_toml", "passing_events", "prompt_fractions", "pulse_shapes",
    "sample_photon_times", "sourced_values", "starting_gates", "subprogress", "suggested_columns", "total_range",
    "typical_range", "uncertain_fields", "value_at",
}  # fmt: skip

__all__ = [name for name in _declared if name not in _FOR_THE_APP]


def __dir__() -> list[str]:
    return list(__all__)
