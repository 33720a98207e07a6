"""The state of one visitor's page. It holds no widgets, and works without a browser."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

import param

import psdcore
from psdcore import Problem, PsdError, Scenario, ScenarioError

from .catalogue import Catalogue
from .edits import in_place_of_pulse, starting_far_edge
from .history import History
from .lineage import Lineage
from .outcome import Evaluator, Outcome
from .parameters import Description, Fields, fields_for, root_of

_DEFAULT = psdcore.preset(psdcore.DEFAULT_PRESET)
_FIELDS = {node.path: node for node in psdcore.fields_of(_DEFAULT)}
# The parameters that mirror a field of the scenario, with the path that setting one changes.
_MIRRORS = {
    "total": "total",
    "light_yield": "light_yield",
    "noise": "noise.kind",
    "cut": "cut.kind",
    "threshold": "cut.threshold",
    "signal_prior": "signal.prior.kind",
    "background_prior": "background.prior.kind",
}
PIN_LETTERS = "ABCD"
_MAX_TITLE = 60


def _kinds(path: str) -> Any:
    node = _FIELDS[path]
    return param.Selector(default=node.value, objects=[kind for kind, _ in node.options], label=node.label)


def _number(path: str) -> Any:
    node = _FIELDS[path]
    return param.Number(default=node.value, softbounds=node.slider, label=node.label, doc=node.help)


class State(param.Parameterized):
    """`scenario` is always valid. An invalid change leaves it alone and fills `problems`.

    >>> state = State()
    >>> state.noise, state.total = "poisson", 300
    >>> state.change({"background.prior.high": 800})
    True
    >>> round(state.result.log_background, 2)
    -42.88
    """

    scenario = param.ClassSelector(class_=Scenario, default=_DEFAULT, instantiate=False)
    preset = param.String(default=psdcore.DEFAULT_PRESET, doc="The preset that links count changes from.")

    total = _number("total")
    light_yield = _number("light_yield")
    noise = _kinds("noise")
    cut = _kinds("cut")
    threshold = param.Number(default=None, doc="A fixed threshold; None under the other cut rules.")
    signal_prior = _kinds("signal.prior")
    background_prior = _kinds("background.prior")

    outcome = param.Parameter(default=None, doc="The evaluation on show. In a drag it may lag, or be rough.")
    problems = param.Parameter(default=(), doc="Why the last change was refused.")
    can_undo = param.Boolean(default=False)
    can_redo = param.Boolean(default=False)
    openings = param.Integer(default=0, doc="Changes whenever a whole scenario is opened.")
    inputs = param.Dict(default={}, doc="What was typed into the studies, by keys such as budget.events.")
    own = param.Parameter(default=None, doc="The preset's name and the scenario that a lesson has put aside.")
    marked = param.Parameter(default=(), doc="The names of the plots to point out, until the next change.")

    pinned = param.Dict(default={}, doc="Scenarios to compare with, by letter.")
    hold: Any = param.Selector(default="energy", objects=["energy", "total"], doc="What pinned scenarios share.")

    study = param.String(default="")
    tab = param.String(default="explore")
    lesson = param.String(default="")
    theme: Any = param.Selector(default="light", objects=["light", "dark"])
    roc_scale: Any = param.Selector(default="log", objects=["log", "linear"])
    total_scale: Any = param.Selector(default="linear", objects=["linear", "log"])
    density_scale: Any = param.Selector(default="linear", objects=["linear", "log"])

    def __init__(self, scenario: Scenario | None = None, *, catalogue: Catalogue | None = None, **params: Any) -> None:
        self.catalogue = catalogue or Catalogue()
        first = next(iter(self.catalogue.presets))
        preset = params.get("preset") or (self.catalogue.nearest_preset(scenario, first) if scenario else first)
        super().__init__(scenario=scenario or self.catalogue.presets[preset], preset=preset)
        self._history = History[dict[str, Any]]()
        self._evaluator = Evaluator(self.scenario)
        self._lineage = Lineage(self.scenario)
        self._fields: Fields | None = None
        self._described = Description()
        self._mirror()
        self.param.watch(self._mirror, "scenario")
        self.param.watch(self._on_mirror_set, list(_MIRRORS))
        self.param.update(**params)

    @property
    def result(self) -> psdcore.Evaluation:
        """The scenario, evaluated on first use."""
        return self.evaluator().exact().result

    @property
    def fields(self) -> Fields:
        """Every field of the scenario as a parameter, such as `fields.background[0].prior.high`."""
        return self._follow_scenario()[0]

    @property
    def nodes(self) -> Mapping[str, psdcore.FieldNode]:
        """The library's description of the top-level fields, by key."""
        return self._follow_scenario()[1].nodes

    def _follow_scenario(self, *_: object) -> tuple[Fields, Description]:
        if self._fields is None:
            self.param.watch(self._follow_scenario, "scenario")
        if self._fields is None or self._described.scenario is not self.scenario:
            self._described = self._described.after(self.scenario)
            self._fields = fields_for(root_of(list(self._described.nodes.values())), self.edit, self._fields)
        return self._fields, self._described

    def evaluator(self) -> Evaluator:
        """The present scenario's, which another thread may use."""
        if self._evaluator.scenario is not self.scenario:
            self._evaluator = Evaluator(self.scenario)
        return self._evaluator

    def is_settled(self) -> bool:
        """Whether `outcome` is exact, and of the present scenario."""
        return bool(self.outcome and self.outcome.is_exact and self.outcome.scenario is self.scenario)

    def offer(self, outcome: Outcome) -> None:
        """Take an outcome, unless a better one has overtaken it."""
        if not self.is_settled():
            self.outcome = outcome

    def cost_class(self) -> object:
        """A key for states that take about as long to compute: they differ by a small move of the total or the cut."""
        scenario = self.scenario
        detector = scenario.noise, scenario.signal, scenario.background, scenario.light_yield, scenario.gates
        return detector, scenario.pileup, scenario.cut.kind, round(math.log2(abs(scenario.total) + 1))

    def change(self, changes: Mapping[str, Any]) -> bool:
        """Apply changes at dotted paths, and say whether they were valid."""
        with self.refusing():
            changed = self._present_lineage().changed(changes)
            self._adopt(self.preset, changed, gesture=tuple(changes))
        return not self.problems

    def edit(self, changes: Mapping[str, Any]) -> bool:
        """Like `change`, plus the further changes that a user expects on picking another kind of model."""
        with self.refusing():
            if changes.get("cut.far_edge") == "on":
                changes = {**changes, "cut.far_edge": starting_far_edge(self.scenario)}
            return self.change(self._companions(changes) | dict(changes))
        return False

    def _companions(self, changes: Mapping[str, Any]) -> dict[str, Any]:
        """The changes that go with a change of kind.

        A kind gets its earlier values back, counting noise rounds the total, and a fixed cut starts at the present one.
        """
        scenario = self.scenario
        more = self._present_lineage().remembered(changes)
        whole = {"total": float(max(round(scenario.total), 0))}
        if "noise.kind" in changes and scenario.with_changes({**whole, **changes}).noise.is_discrete:
            more |= whole
        more = in_place_of_pulse(scenario, changes) | more
        kind = changes.get("cut.kind")
        if kind in ("threshold", "fraction") and kind != scenario.cut.kind and scenario.total > 0:
            with suppress(PsdError):
                threshold = self.result.threshold
                value = threshold if kind == "threshold" else min(max(threshold / scenario.total, -1), 2)
                more[f"cut.{kind}"] = float(f"{value:.4g}")
        return more

    def drag(self, key: str, position: float) -> bool:
        """Follow a plot's handle: "threshold", or a field's path. One dragged past a bound stops there."""
        if key == "threshold":
            return self._drag_cut(position)
        value = float(f"{position:.3g}")
        if key in ("total", "region.low", "region.high") and self.scenario.noise.is_discrete:
            value = round(value)
        low, high = self.scenario.region.edges()
        if key == "region.low" and value >= high:
            value = math.ceil(high) - 1 if self.scenario.noise.is_discrete else float(f"{0.99 * high:.3g}")
        elif key == "region.high" and value <= low:
            value = math.floor(low) + 1 if self.scenario.noise.is_discrete else float(f"{1.01 * low:.3g}")
        return self.change({key: value})

    def _drag_cut(self, threshold: float) -> bool:
        """Move the cut, as a prompt fraction to suit other totals too, unless it is a threshold or out of range."""
        total = self.scenario.total
        # Finer than a pixel on any plot, since the bands narrow as the root of the total.
        digits = 4 + (total > 1e4)
        if self.cut == "threshold" or not -total < threshold < 2 * total:
            return self.change({"cut.kind": "threshold", "cut.threshold": float(f"{threshold:.{digits + 1}g}")})
        return self.change({"cut.kind": "fraction", "cut.fraction": round(threshold / total, digits)})

    def open(self, scenario: Scenario, preset: str | None = None, **more: Any) -> None:
        """Open a scenario, and clear the studies' inputs, which were for another. Links build on the nearest preset."""
        preset = preset or self.catalogue.nearest_preset(scenario, self.preset)
        self._adopt(preset, scenario, **{"inputs": {}, "own": None, "openings": self.openings + 1, **more})

    def open_preset(self, name: str) -> bool:
        with self.refusing():
            self.open(self.catalogue.presets.get(name) or psdcore.preset(name), name)
        return not self.problems

    def open_lesson(self, key: str) -> None:
        """Open a lesson with its scenario, and put the visitor's own aside. An unknown key shows the index."""
        with param.parameterized.batch_call_watchers(self):
            if lesson := self.catalogue.lessons.get(key):
                own = self.own or (self.preset, self.scenario)
                self.open(lesson.scenario, lesson.settings.preset, own=own, inputs=self.inputs)
            self.param.update(lesson=key, tab="learn")

    def leave_lessons(self) -> None:
        if self.own:
            self.open(self.own[1], self.own[0], inputs=self.inputs, lesson="", tab="explore")

    def pin(self) -> None:
        """Keep the present scenario to compare with, if there is room."""
        if free := [letter for letter in PIN_LETTERS if letter not in self.pinned]:
            self.pinned = dict(sorted((self.pinned | {free[0]: self.scenario}).items()))

    def name_pin(self, letter: str, title: str) -> None:
        with self.refusing():
            named = self.pinned[letter].with_changes({"title": title.strip()[:_MAX_TITLE]})
            self.param.update(pinned=self.pinned | {letter: named}, problems=())

    def unpin(self, letter: str) -> None:
        self.pinned = {key: scenario for key, scenario in self.pinned.items() if key != letter}

    def named_pins(self) -> list[tuple[str, Scenario]]:
        return [(f"{letter}: {each.title}" if each.title else letter, each) for letter, each in self.pinned.items()]

    def pins_alongside(self) -> list[tuple[str, Scenario]]:
        """The pinned scenarios at the present energy or total, less any whose noise model cannot go there."""
        pins = []
        for name, scenario in self.named_pins():
            with suppress(PsdError):
                pins.append((name, psdcore.alongside(scenario, self.scenario, self.hold)))
        return pins

    def snapshot(self) -> State:
        """Another state with this scenario, its pins and its scales, for work on another thread."""
        kept = {name: getattr(self, name) for name in ("preset", "pinned", "hold", "roc_scale", "density_scale")}
        return State(self.scenario, catalogue=self.catalogue, **kept)

    def drawn_scenarios(self) -> dict[str, Scenario]:
        """The present scenario under "", and the pins by letter, at the totals where they are drawn."""
        return {"": self.scenario, **self.pinned, **{name[0]: each for name, each in self.pins_alongside()}}

    def clear_history(self) -> None:
        """Clear the undo and redo history."""
        self._history = History()
        self.param.update(can_undo=False, can_redo=False)

    def undo(self) -> None:
        self._move(back=True)

    def redo(self) -> None:
        self._move(back=False)

    def _move(self, *, back: bool) -> None:
        if step := self._history.move(self._step(), back=back):
            # Keep what has been typed into the studies, unless this step opens another scenario.
            if step["openings"] == self.openings:
                step = step | {"inputs": self.inputs}
            self.param.update(**step, problems=(), marked=(), **self._history_flags())

    def _step(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("preset", "scenario", "inputs", "own", "openings")}

    def _history_flags(self) -> dict[str, bool]:
        return {"can_undo": bool(self._history.before), "can_redo": bool(self._history.after)}

    @contextmanager
    def refusing(self) -> Iterator[None]:
        """Turns an error that input caused into `problems`."""
        try:
            yield
        except PsdError as error:
            self.problems = error.problems if isinstance(error, ScenarioError) else (Problem("", str(error)),)

    def _present_lineage(self) -> Lineage:
        if self._lineage.latest != self.scenario:
            self._lineage = Lineage(self.scenario)
        return self._lineage

    def _adopt(self, preset: str, scenario: Scenario, gesture: object = None, **more: Any) -> None:
        if scenario != self.scenario or more.get("inputs", self.inputs) != self.inputs:
            self._history.leave(self._step(), gesture)
        if scenario != self.scenario:
            more = {"scenario": scenario, "marked": (), **more}
        self.param.update(preset=preset, problems=(), **more, **self._history_flags())

    def _mirror(self, *_: object) -> None:
        self.param.update(**{name: psdcore.value_at(self.scenario, path) for name, path in _MIRRORS.items()})

    def _on_mirror_set(self, *events: param.parameterized.Event) -> None:
        changes = {
            _MIRRORS[event.name]: event.new
            for event in events
            if event.new != psdcore.value_at(self.scenario, _MIRRORS[event.name])
        }
        if "cut.threshold" in changes:
            changes["cut.kind"] = "threshold"
        if changes and not self.edit(changes):
            self._mirror()
