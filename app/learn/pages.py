"""The HTML of the Learn tab: its index, the model cards, and the parts of a lesson."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

import psdcore
from psdcore import Scenario

from ..text.markup import alert, button, card, table, text
from .lesson import Lesson
from .quantities import QUANTITIES, Quantities
from .typeset import filled, typeset

CHALLENGE_MET = '<p class="alert good" role="status">Challenge met.</p>'
_BACK = button("Back to my scenario", "back")


def index(lessons: Sequence[Lesson], *, has_own: bool = False) -> str:
    tiles = (
        card(f"<h3>{text(lesson.heading)}</h3>", button(f"Start lesson {count}", "open", lesson.key))
        for count, lesson in enumerate(lessons, 1)
    )
    return (
        card(
            "<h2>From one flash of light to a leakage that no simulation reaches</h2><p>Each lesson takes a few "
            "minutes, and needs only that you know what a Gaussian is. Starting one opens its scenario, and "
            "puts yours aside until you go back to it.</p>",
            _BACK * has_own,
        )
        + f'<div class="tiles">{"".join(tiles)}</div><h2>The noise models</h2><div class="tiles">{_model_cards()}</div>'
    )


@cache
def _model_cards() -> str:
    base, cards = psdcore.preset(psdcore.DEFAULT_PRESET), []
    for kind, name in psdcore.describe(base)["noise"].options:
        noise = psdcore.describe(base.with_changes({"noise.kind": kind}))["noise"]
        equations = typeset((Path(__file__).parent / "models" / f"{kind}.md").read_text(encoding="utf-8"))
        rows = [[node.label, node.help] for node in noise.children]
        cards.append(
            card(
                f"<h3>{text(name)}</h3><p>{text(noise.help)}</p>{equations}",
                table(["Parameter", "Meaning"], rows, f"{name}: parameters")
                if rows
                else "<p>It has no parameters.</p>",
                button(f"Use {name.partition(' (')[0]} noise", "noise", kind),
            )
        )
    return "".join(cards)


def navigation(lesson: Lesson, lessons: Sequence[Lesson], *, has_own: bool = False) -> str:
    place = lessons.index(lesson)
    steps = [
        button(label, "open", lessons[place + step].key)
        for label, step in (("Previous", -1), ("Next", 1))
        if 0 <= place + step < len(lessons)
    ]
    parts = button("All lessons", "open"), *steps, button("Start again", "open", lesson.key), _BACK * has_own
    return f'<div class="buttons">{"".join(parts)}<span class="small">Lesson {place + 1} of {len(lessons)}</span></div>'


def body(lesson: Lesson, quantities: Quantities) -> str:
    return card(
        f'<h2>{text(lesson.heading)}</h2><div class="prose">{filled(typeset(lesson.body), quantities.text)}</div>'
    )


def question(lesson: Lesson, quantities: Quantities, guess: int | None) -> str:
    if (asked := lesson.settings.question) is None:
        return ""
    options = "".join(
        button(option, "guess", str(count), pressed=count == guess) for count, option in enumerate(asked.options, 1)
    )
    reveal = ""
    if guess is not None:
        right = guess == asked.answer
        verdict = "Right." if right else f"The answer is “{text(asked.options[asked.answer - 1])}”."
        explanation = filled(typeset(asked.explanation, inline=True), quantities.text)
        reveal = f'<p class="alert {"good" if right else "caution"}" role="status">{verdict} {explanation}</p>'
    return card(
        "<h3>Predict first</h3>",
        filled(typeset(asked.text), quantities.text),
        f'<div class="buttons">{options}</div>{reveal}',
    )


def challenge(lesson: Lesson, quantities: Quantities) -> str:
    if (task := lesson.settings.challenge) is None:
        return ""
    rows, met = [], True
    for limits, word, sign in ((task.below, "below", -1), (task.above, "above", 1)):
        for name, limit in limits.items():
            holds = sign * quantities.compared(name, limit) > 0
            met &= holds
            label = QUANTITIES[name].label if name in QUANTITIES else name
            wanted = f"wanted {word} {quantities.limit_text(name, limit)}"
            rows.append(f"<li>{'✓' if holds else '✗'} {text(label)}: <b>{quantities.text(name)}</b>, {wanted}</li>")
    if not _only_controls_moved(lesson, quantities.scenario):
        verdict = alert(
            "Other fields have changed too. Press “Start again”, and use only this lesson's controls.", "caution"
        )
    else:
        verdict = CHALLENGE_MET * met
    return card(
        "<h3>Challenge</h3>",
        filled(typeset(task.text), quantities.text),
        f'<ul class="checks">{"".join(rows)}</ul>',
        verdict,
    )


def _only_controls_moved(lesson: Lesson, scenario: Scenario) -> bool:
    controls = lesson.settings.controls
    moved = psdcore.differences([lesson.scenario, scenario])
    return all(path in controls or path.startswith(tuple(f"{control}." for control in controls)) for path in moved)
