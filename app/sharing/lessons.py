"""The lessons as a static site."""

import math
from collections.abc import Sequence
from contextlib import suppress
from itertools import product
from urllib.parse import quote

import numpy as np

import psdcore
from psdcore import Progress, PsdError

from ..learn import pages
from ..learn.charts import lesson_charts
from ..learn.lesson import Lesson
from ..learn.quantities import Quantities
from ..state import State
from ..text.markup import alert, card, text
from ..views.throwing import Throws
from . import page
from .grid import Varied, state_at, varied
from .recording import Recording, Scene

_MOST_PLACES, _MOST_STEPS, _FEWEST_STEPS = 500, 60, 5
_THROWN_EVENTS = 1000
_SCRIPTS = '<script src="bokeh.js"></script><script src="player.js"></script>'


def lesson_site(lessons: Sequence[Lesson], progress: Progress) -> tuple[dict[str, bytes], list[str]]:
    """The site's files by name, and notes on what works only in the served page."""
    files = {"bokeh.js": page.bokeh_script().encode(), "player.js": page.player_script().encode()}
    tiles, shortfalls = [], []
    for place, lesson in enumerate(lessons):
        subprogress = psdcore.subprogress(progress, place / len(lessons), (place + 1) / len(lessons))
        files[_file_of(lesson)], notes = _lesson_page(lesson, lessons, subprogress)
        shortfalls += [f"Lesson {place + 1}: {note}" for note in notes]
        remarks = "".join(f'<p class="small">{text(note)}</p>' for note in notes)
        tiles.append(card(f"<h3>{text(lesson.heading)}</h3>", remarks, _link(f"Start lesson {place + 1}", lesson)))
    index = f'<div class="markup"><div class="tiles">{"".join(tiles)}</div></div>'
    return files | {"index.html": page.document("Lessons in pulse shape discrimination", index)}, shortfalls


def _file_of(lesson: Lesson) -> str:
    return f"lesson-{lesson.key}.html"


def _link(label: str, lesson: Lesson | None) -> str:
    return f'<a class="button" href="{quote(_file_of(lesson)) if lesson else "index.html"}">{text(label)}</a>'


def _grid(lesson: Lesson, paths: list[str], steps: int) -> list[Varied]:
    """The lesson's grid, with a point added that meets its challenge, if this or a finer grid has one."""
    start = State(lesson.scenario)
    grid, fine = ([varied(lesson.scenario, path, steps=count) for path in paths] for count in (steps, 4 * steps))
    rng = np.random.default_rng(0)
    for axes in (grid, fine) * bool(lesson.settings.challenge):
        places = list(product(*(range(len(axis.values)) for axis in axes)))
        for place in rng.permutation(places)[: 4 * _MOST_PLACES]:
            state = state_at(start, axes, place)
            with suppress(PsdError):
                if not state.problems and pages.CHALLENGE_MET in pages.challenge(lesson, Quantities(state.scenario)):
                    added = (axis.values[index] for axis, index in zip(axes, place, strict=True))
                    return [
                        varied(lesson.scenario, axis.path, [*axis.values, value])
                        for axis, value in zip(grid, added, strict=True)
                    ]
    return grid


def _lesson_page(lesson: Lesson, lessons: Sequence[Lesson], progress: Progress) -> tuple[bytes, list[str]]:
    settings, was_met = lesson.settings, list[bool]()
    guesses = range(1, len(settings.question.options) + 1) if settings.question else ()

    def scene(state: State) -> Scene:
        quantities, thrown = Quantities(state.scenario), {}
        if lesson.throws_events:
            throws = Throws(lambda: None, seed=0)
            throws.throw(state.scenario, _THROWN_EVENTS)
            thrown = throws.drawing(state.scenario)()
        texts = {"body": pages.body(lesson, quantities), "challenge": pages.challenge(lesson, quantities)}
        texts |= {f"question{guess or ''}": pages.question(lesson, quantities, guess) for guess in (None, *guesses)}
        was_met.append(pages.CHALLENGE_MET in texts["challenge"])
        return Scene(texts, lesson_charts(lesson, quantities, thrown))

    paths, notes = list(settings.controls), []
    while (steps := min(math.floor(_MOST_PLACES ** (1 / max(len(paths), 1))), _MOST_STEPS)) < _FEWEST_STEPS:
        notes.append(f"Its controls do not all fit a grid, so {paths.pop()} is fixed.")
    recording = Recording(State(lesson.scenario), _grid(lesson, paths, steps), scene)
    try:
        packed = recording.packed(progress)
    except PsdError as error:
        raise PsdError(f"The lesson {lesson.key} cannot be computed. {error}") from None
    if lesson.throws_events:
        notes.append(f"Its {_THROWN_EVENTS:,} events were thrown beforehand. Throwing more needs the served page.")
    if settings.challenge and not any(was_met):
        notes.append("Its challenge cannot be met at the computed values, and needs the served page.")

    place = lessons.index(lesson)
    neighbours = [(label, place + step) for label, step in (("Previous", -1), ("Next", 1))]
    links = [
        _link("All lessons", None),
        *(_link(label, lessons[other]) for label, other in neighbours if 0 <= other < len(lessons)),
    ]
    top = f'<nav class="buttons">{"".join(links)}<span class="small">Lesson {place + 1} of {len(lessons)}</span></nav>'
    reading = page.laid_out("stack", page.place_for("body"), page.place_for("question"))
    trying = page.laid_out(
        "stack",
        page.figures(len(settings.plots)),
        page.controls(recording.grid, "card") * bool(paths),
        page.place_for("refusal") + page.place_for("challenge"),
        *(alert(note, "caution") for note in notes),
    )
    body = top + page.laid_out("lesson", reading, trying) + page.origin(lesson.scenario)
    return page.document(lesson.heading, body, page.recording_tag(packed) + _SCRIPTS), notes
