"""The Explore tab as one file."""

from collections.abc import Iterator, Sequence

import psdcore
from psdcore import Progress, PsdError

from ..state import State
from ..views.explore import Explore, explore_computation
from ..views.headline import cut_fields, notes_of, sentence
from . import page
from .grid import Value, Varied, varied
from .recording import Recording, Scene

DEFAULT_LIMIT_MB = 10.0
_MAX_PLACES = 100_000
_STYLES_AND_PLOTS_BYTES = 100_000
# Steps of the total and of the cut, from the finest to the coarsest.
_DEFAULT_STEPS = (20, 11), (14, 9), (10, 7), (7, 5), (5, 3), (3, 2)


def shared_page(
    state: State,
    vary: Sequence[tuple[str, Sequence[Value] | None]] = (),
    *,
    limit_mb: float = DEFAULT_LIMIT_MB,
    progress: Progress = lambda share: None,
) -> bytes:
    """The page's HTML. `vary` gives each slider's path and values; by default the total's and the cut's."""
    scenario, scripts = state.scenario, f"<script>{page.bokeh_script()}</script><script>{page.player_script()}</script>"
    origin = page.origin(scenario)
    fixed_bytes = len(scripts) + len(origin) + _STYLES_AND_PLOTS_BYTES
    asked = [varied(scenario, *pair) for pair in vary]
    if len({axis.path for axis in asked}) < len(asked):
        raise PsdError("A field is varied twice. Give all its values at once.")
    for grid in [asked] if asked else _default_grids(state):
        recording = Recording(state, grid, _scene)
        megabytes = (fixed_bytes + recording.estimated_bytes()) / 1e6
        if megabytes <= limit_mb and recording.size <= _MAX_PLACES:
            break
    else:
        counts = " × ".join(f"{len(axis.values):,}" for axis in recording.grid)
        raise PsdError(
            f"A grid of {counts} values would make a page of about {megabytes:,.1f} MB. The limit is {limit_mb:g} MB, "
            f"and {_MAX_PLACES:,} states. Give fewer values, or raise --limit."
        )
    recording.check_values()
    headline = page.laid_out(
        "headline", page.place_for("sentence"), page.controls(recording.grid), page.place_for("caveats", "wide")
    )
    body = headline + page.place_for("refusal") + page.laid_out("five", page.figures(len(Explore.chart_names)))
    title = scenario.title or "Pulse shape discrimination"
    return page.document(title, body + origin, page.recording_tag(recording.packed(progress)) + scripts)


def _default_grids(state: State) -> Iterator[list[Varied]]:
    paths = ["total", *(node.path for node in cut_fields(psdcore.describe(state.scenario, "cut")["cut"]))]
    for steps in _DEFAULT_STEPS:
        yield [varied(state.scenario, path, steps=count) for path, count in zip(paths, steps, strict=False)]


def _scene(state: State) -> Scene:
    outcome, charts_for = explore_computation(state, {})(state.evaluator().exact)
    charts = charts_for(outcome.result)
    lead, caveats = sentence(state.scenario, outcome.result, notes_of(outcome.result))
    return Scene({"sentence": lead, "caveats": caveats}, [charts[name] for name in Explore.chart_names])
