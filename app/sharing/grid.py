"""The fields that a shared page lets vary, and the values at which their sliders stop."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

import psdcore
from psdcore import FieldNode, PsdError, Scenario

from ..plots.chart import round_step
from ..plots.ticks import multiples
from ..state import State
from ..text.labels import field_name
from ..views.fields import total_field

Value = float | str


@dataclass(frozen=True)
class Varied:
    path: str
    label: str
    unit: str
    values: tuple[Value, ...]
    texts: tuple[str, ...]
    start: int
    """The index of the scenario's own value, or of the nearest."""

    @property
    def is_choice(self) -> bool:
        return isinstance(self.values[0], str)


def varied(scenario: Scenario, path: str, values: Sequence[Value] | None = None, steps: int = 9) -> Varied:
    """One control's values. By default every option of a choice, or a number and about `steps` typical values."""
    nodes = {node.path: node for node in psdcore.fields_of(scenario) if node.form == "number" or node.options}
    kinds = {f"{node.path}.kind": node for node in nodes.values() if node.form == "group" and node.options}
    if (node := kinds.get(path) or nodes.get(path)) is None:
        # This raises with a suggestion if the path is misspelt.
        scenario.with_changes({path: (values or [1.0])[0]})
        raise PsdError(f"{path} is not a number or a choice of this scenario.")
    if node.options:
        path, names = node.path + ".kind" * (node.form == "group"), dict(node.options)
        chosen = list(dict.fromkeys(map(str, values or _valid(scenario, path, names))))
        if unknown := [each for each in chosen if each not in names]:
            raise PsdError(f'{path} cannot be "{unknown[0]}". Choose from: {", ".join(names)}.')
        start = chosen.index(node.value) if node.value in chosen else 0
        return Varied(
            path, field_name(scenario, node.path), "", tuple(chosen), tuple(map(names.__getitem__, chosen)), start
        )
    if any(isinstance(each, str) for each in values or ()):
        raise PsdError(f"{path} takes numbers, such as 1,2,5 or LOW:HIGH:COUNT.")
    numbers = sorted({float(f"{each:.12g}") for each in values or _typical(scenario, node, steps)})
    start = int(np.abs(np.array(numbers) - (node.value or 0)).argmin())
    texts = tuple(f"{each:.6g}" for each in numbers)
    return Varied(path, field_name(scenario, path), node.unit, tuple(numbers), texts, start)


def _typical(scenario: Scenario, node: FieldNode, steps: int) -> list[float]:
    (low, high), log = node.slider or psdcore.typical_range(node), node.log
    if node.path == "total":
        low, high = psdcore.counted_range(scenario)
        log = total_field(scenario, node).log
        low = max(low, high / (100 if log else 2 * steps))
    elif node.path in ("cut.fraction", "cut.threshold") and scenario.total > 0:
        bands = psdcore.scan(scenario, [scenario.total])
        ends = [band.mean[0] + side * band.sd[0] for band in (bands.signal, bands.background) for side in (-1, 1)]
        low, high = np.array([min(ends), max(ends)]) / (scenario.total if node.path == "cut.fraction" else 1)
    if log:
        rounded = [float(f"{each:.2g}") for each in np.geomspace(low, high, steps)]
    else:
        rounded = multiples(round_step(2 * (high - low) / steps), low, high)
        rounded += [low, high] * ((low, high) == node.slider and node.path != "total")
    if node.path == "total" and scenario.noise.is_discrete:
        rounded = [float(round(each)) for each in rounded]
    own = [] if node.value is None else [node.value]
    return _valid(scenario, node.path, rounded) + own


def _valid[Value: (float, str)](scenario: Scenario, path: str, values: Iterable[Value]) -> list[Value]:
    state = State(scenario)
    return [each for each in values if state.snapshot().edit({path: each})]


def state_at(start: State, grid: Sequence[Varied], place: Sequence[int]) -> State:
    """The state at this grid point, as the page's own controls would reach it. Its `problems` say if it is invalid."""
    state = start.snapshot()
    chosen = [(axis, axis.values[index]) for axis, index in zip(grid, place, strict=True)]
    # Numbers go first, so that a change of kind can carry them over, and counting can round the total.
    if state.edit({axis.path: value for axis, value in chosen if not axis.is_choice}):
        all(state.edit({axis.path: value}) for axis, value in chosen if axis.is_choice)
    return state


def draggable(grid: Sequence[Varied]) -> dict[str, int]:
    """The index of the grid's axis that each plot handle moves, by the handle's key."""
    keys = ("threshold" if axis.path.startswith("cut.") and "far_edge" not in axis.path else axis.path for axis in grid)
    return {key: index for index, key in enumerate(keys) if not grid[index].is_choice}
