"""What a page shows at every point of a grid, packed for its script to play back."""

import base64
import gzip
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

import numpy as np
from bokeh.embed import json_item
from bokeh.models import Column

from psdcore import Floats, Progress, PsdError

from ..plots.batches import batches, mapped
from ..plots.chart import Chart
from ..plots.live import LivePlot, shape_of
from ..plots.readout import readings
from ..state import State
from ..text.labels import message_in_words, problem_in_words
from ..text.markup import alert
from ..widgets.cover import view_of
from ..widgets.figure import heading_of
from .grid import Varied, draggable, state_at

_SAMPLED_PLACES = 8


@dataclass(frozen=True)
class Scene:
    texts: dict[str, str]
    """HTML, by the name of its place in the page."""
    charts: Sequence[Chart]


SceneMaker = Callable[[State], Scene]


class Recording:
    def __init__(self, start: State, grid: Sequence[Varied], make_scene: SceneMaker) -> None:
        self._start, self.grid, self._make_scene = start, grid, make_scene
        self._pieces: dict[str, int] = {}
        """Each distinct piece of JSON, with its number."""
        self._plots: dict[tuple[int, object], LivePlot] = {}
        self._frames: dict[tuple[int, ...], dict[str, Any]] = {}
        self.refusals: list[str] = []

    @property
    def size(self) -> int:
        return math.prod(len(axis.values) for axis in self.grid)

    def check_values(self) -> None:
        """Raise if a value is invalid even with the other controls at their start, since that is likely a mistake."""
        opening = [axis.start for axis in self.grid]
        for number, axis in enumerate(self.grid):
            for index, text in enumerate(axis.texts):
                state = state_at(self._start, self.grid, [*opening[:number], index, *opening[number + 1 :]])
                if state.problems:
                    raise PsdError(f"{axis.path} = {text}: {problem_in_words(state.scenario, state.problems[0])}")

    def estimated_bytes(self) -> float:
        """The packed size, from a few points across the grid. It errs high, since neighbouring points share more."""
        shares = (np.arange(_SAMPLED_PLACES) + 0.5) / _SAMPLED_PLACES
        for place in {tuple(int(share * len(axis.values)) for axis in self.grid) for share in shares}:
            self._record(place)
        return len(_packed([list(self._pieces), list(self._frames.values())])) * self.size / len(self._frames)

    def packed(self, progress: Progress) -> str:
        places = list(product(*(range(len(axis.values)) for axis in self.grid)))
        for count, place in enumerate(places):
            progress(count / len(places))
            self._record(place)
        if not self._plots:
            raise PsdError(self.refusals[0])
        holders = []
        for figure in range(1 + max(number for number, _ in self._plots)):
            plots = [live.plot for (number, _), live in self._plots.items() if number == figure]
            # The tags keep the plots of other shapes in the document until they are needed.
            holders.append(json_item(Column(sizing_mode="stretch_both", tags=plots, name="holder")))
        axes = [{"texts": axis.texts, "start": axis.start} for axis in self.grid]
        frames = [self._frames[place] for place in places]
        parts = {"axes": axes, "drags": draggable(self.grid), "frames": frames, "holders": holders}
        return _packed(parts | {"pieces": list(self._pieces)})

    def _record(self, place: tuple[int, ...]) -> None:
        if place in self._frames:
            return
        state = state_at(self._start, self.grid, place)
        try:
            if state.problems:
                raise PsdError(str(state.problems[0]))
            scene = self._make_scene(state)
        except PsdError as error:
            self.refusals.append(message_in_words(state.scenario, str(error)))
            self._frames[place] = {
                "refusal": self._piece(alert(f"These values do not go together. {self.refusals[-1]}"))
            }
            return
        self._frames[place] = {
            "texts": {name: self._piece(html) for name, html in scene.texts.items()},
            "figures": [self._figure(number, chart) for number, chart in enumerate(scene.charts)],
        }

    def _figure(self, number: int, chart: Chart) -> dict[str, Any]:
        if not any(handle.key in draggable(self.grid) for handle in chart.handles):
            chart = replace(chart, hint="")
        live = self._plots.setdefault((number, shape_of(batches(chart, "light"))), LivePlot())
        live.show(chart, "light")
        styles, data = [], []
        for model, name in live.settings():
            value = getattr(model, name)
            if name == "data":
                data.append([model.id, {key: mapped(column, self._array) for key, column in value.items()}])
            else:
                styles.append([model.id, name, value])
        rows = readings(chart)
        return {
            "plot": live.plot.id,
            "styles": self._piece(styles),
            "data": self._piece(data),
            "words": self._piece(heading_of(chart)),
            "view": self._piece(view_of(chart) | {"logY": chart.y.log}),
            "rows": self._piece([[*(share and round(share, 6) for share in row[:2]), row[2]] for row in rows]),
        }

    def _array(self, values: Floats) -> dict[str, int]:
        """An array as a piece of base64 float32. That suffices to draw; the read-out has its own text."""
        return {"array": self._piece(base64.b64encode(np.asarray(values, "<f4").tobytes()).decode())}

    def _piece(self, value: Any) -> int:
        return self._pieces.setdefault(json.dumps(value, ensure_ascii=False, separators=(",", ":")), len(self._pieces))


def _packed(value: Any) -> str:
    return base64.b64encode(gzip.compress(json.dumps(value, ensure_ascii=False).encode(), 6, mtime=0)).decode()
