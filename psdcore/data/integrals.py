"""The prompt and total integrals, from whichever pair of columns a file has."""

import numpy as np

from ..errors import DataError
from .readers.table import Array

_CHARGES = "total", "late", "prompt"


def turn_upright(columns: dict[str, Array]) -> None:
    """If the pulses are negative, change the sign of their integrals, in place."""
    size = _sample(columns["total" if "total" in columns else "late"])
    if not size.size:
        return
    low, middle, high = np.quantile(size.astype(float), [0.05, 0.5, 0.95])
    # Neither noise about zero nor a marker such as -999 makes a run negative.
    if low < middle < 0 and -low > high:
        columns.update({role: np.negative(columns[role], dtype=float) for role in _CHARGES if role in columns})


def integrals(columns: dict[str, Array]) -> tuple[Array, Array]:
    """The prompt and the total. Empties `columns`, so that their memory is freed."""
    if columns.keys() == {"prompt", "total"} and all(each.dtype.kind in "iuf" for each in columns.values()):
        return columns.pop("prompt"), columns.pop("total")
    values = {role: np.asarray(columns.pop(role), dtype=float) for role in list(columns)}
    for role in values.keys() & {"fraction", "tail_fraction"}:
        finite = _sample(values[role])
        if finite.size and not 0 < (middle := np.median(finite)) < 1:
            raise DataError(
                f"The {role} column is not a ratio: its median is {middle:.4g}, and a fraction lies between 0 and 1. "
                "An ADC channel or a percentage cannot stand in for it. Give the prompt and total integrals."
            )
    if "tail_fraction" in values:
        values["fraction"] = 1 - values.pop("tail_fraction")
    if "total" not in values:
        late = values["late"]
        values["total"] = late + values["prompt"] if "prompt" in values else late / (1 - values["fraction"])
    total = values["total"]
    if "prompt" in values:
        return values["prompt"], total
    return values["fraction"] * total if "fraction" in values else total - values["late"], total


def rounded_parts(prompt: Array, total: Array) -> dict[str, Array]:
    """The prompt and late integrals, rounded, since those derived from a fraction would just miss a full scale."""
    parts = {"prompt": prompt.astype(np.float32), "late": (total - prompt).astype(np.float32)}
    # Rounding to whole numbers, where they were such, also repairs a fraction that was saved with few digits.
    whole = bool((abs((_sample(prompt) + 0.5) % 1 - 0.5) < 0.1).all() and not (_sample(total) % 1).any())
    return {name: np.rint(part, out=part) if whole else part for name, part in parts.items()}


def _sample(values: Array) -> Array:
    sample = values[:: 1 + values.size // 20_000]
    return np.asarray(sample[np.isfinite(sample)])
