"""What the tabs share: they recompute when the state changes, and only while they are in view."""

from collections.abc import Callable
from typing import Any, ClassVar

import panel as pn
from panel.viewable import Viewer

from psdcore import Progress

from ..findings import Scenarios
from ..plots.chart import Chart, ChartsFor
from ..plots.zoom import Zoom
from ..state import State
from ..state.outcome import Outcome
from ..text.labels import message_in_words
from ..text.markup import alert
from ..widgets.base import grid, stack
from ..widgets.figure import Figure, Switch
from ..widgets.markup import Markup
from ..widgets.worker import Worker, is_served

Scales = dict[str, Switch]
"""For each chart that has one, its switch of scale."""
Computation = Callable[[Callable[[], Outcome]], tuple[Outcome, ChartsFor]]
"""Takes a function that evaluates the scenario, and computes the curves around its outcome."""


class Tab(Viewer):
    key: ClassVar[str]
    label: ClassVar[str]
    manual: ClassVar[str] = "dashboard.md"
    watched: ClassVar[tuple[str, ...]] = ("scenario",)
    """The state's parameters that the tab shows."""
    with_headline: ClassVar[bool] = False

    def __init__(self, state: State) -> None:
        super().__init__()
        self.state = state
        self.layout = self.build()
        state.param.watch(self._reset_zooms, ["preset", "lesson"])
        state.param.watch(self._refresh_if_shown, ["tab", *self.watched])
        self._refresh_if_shown()

    def build(self) -> Any:
        raise NotImplementedError

    def refresh(self) -> None:
        """Bring the tab up to date with the state."""

    def close(self) -> None:
        """Called when the visitor has left."""

    def __panel__(self) -> Any:
        return self.layout

    def _reset_zooms(self, *_: object) -> None:
        for figure in self.layout.select(lambda part: isinstance(part, Figure) and part.zoom):
            figure.zoom_to(None)

    def _refresh_if_shown(self, *_: object) -> None:
        if self.state.tab == self.key:
            self.refresh()


class ChartTab(Tab):
    """A tab that is a grid of live charts."""

    chart_names: ClassVar[tuple[str, ...]]
    scales: ClassVar[Scales] = {}
    with_headline: ClassVar[bool] = True

    def build(self) -> Any:
        self.figures = {
            name: Figure(self.state, self._drag, self.refresh, self.scales.get(name)) for name in self.chart_names
        }
        for figure in self.figures.values():
            figure.companions = self.figures.values
        self.state.param.watch(self._mark, "marked")
        self._mark()
        self._problem = Markup()
        self._worker = Worker(self._fail, self._dim)
        self._drawn: tuple[Outcome, ChartsFor] | None = None
        self.state.param.watch(self._refine, "outcome")
        return stack(self._problem, grid(*self.cards(), style="five"))

    def cards(self) -> list[Any]:
        return list(self.figures.values())

    def computation(self) -> Computation:
        """The work for the present state. It runs on another thread, so it must not read the state itself."""
        raise NotImplementedError

    def cost_class(self) -> object:
        """A key that is equal for states that take about as long to draw."""
        return self.state.cost_class(), self.state.pinned

    def zooms(self) -> dict[str, Zoom]:
        return {name: figure.zoom for name, figure in self.figures.items() if figure.zoom}

    def _drag(self, key: str, position: Any) -> None:
        self.state.drag(key, float(position))

    def refresh(self) -> None:
        evaluator, compute, scenarios = self.state.evaluator(), self.computation(), self.state.drawn_scenarios()
        evaluate = evaluator.quick if is_served(pn.state.curdoc) else evaluator.exact

        def work(_: Progress) -> tuple[Outcome, ChartsFor, dict[str, Chart]]:
            outcome, charts_for = compute(evaluate)
            return outcome, charts_for, charts_for(outcome.result)

        def show(found: tuple[Outcome, ChartsFor, dict[str, Chart]]) -> None:
            self.draw(found[2], scenarios)
            self._drawn = found[:2]
            self.state.offer(found[0])
            self._refine()

        self._worker.request(work, show, self.cost_class())

    def draw(self, charts: dict[str, Chart], scenarios: Scenarios) -> None:
        self._problem.html = ""
        for name, chart in charts.items():
            self.figures[name].draw(chart, scenarios)

    def _refine(self, *_: object) -> None:
        """Once the headline is exact, give the read-outs and saved files its digits."""
        if self._drawn is None or not self.state.is_settled():
            return
        (drawn, charts_for), exact = self._drawn, self.state.outcome
        if drawn.scenario is exact.scenario and not drawn.is_exact:
            self._drawn = exact, charts_for
            for name, chart in charts_for(exact.result).items():
                self.figures[name].refine(chart)

    def _mark(self, *_: object) -> None:
        for name, figure in self.figures.items():
            figure.marked = name in self.state.marked

    def _dim(self) -> None:
        for figure in self.figures.values():
            figure.cover.stale = True

    def _fail(self, message: str) -> None:
        self._dim()
        self._problem.html = alert(
            f"These plots could not be updated. {message_in_words(self.state.scenario, message)}"
        )
