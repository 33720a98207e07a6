"""A scenario's fields by the names that the page gives them, in place of their paths."""

from functools import lru_cache

import psdcore
from psdcore import Problem, Scenario

from .words import capitalised

# The library's arguments that the page has no input for.
_ARGUMENTS = {"energy": "Scaled energy", "axes": "The fields", "bounds": "The search range"}


@lru_cache(maxsize=4)
def _labels(scenario: Scenario) -> dict[str, str]:
    return {node.path: node.label for node in psdcore.fields_of(scenario)} | _ARGUMENTS


def in_sentence(label: str) -> str:
    """The label without its capital, unless that belongs to an abbreviation or a name such as Ar-39."""
    word = label.partition(" ")[0].removesuffix(":")
    return label[:1].lower() + label[1:] if word.isalpha() and word[1:].islower() else label


def field_name(scenario: Scenario, path: str) -> str:
    """A field's full name, such as "Background: prior: highest energy"."""
    labels = _labels(scenario)
    keys = path.split(".")
    steps = [labels.get(".".join(keys[:end]), "") for end in range(1, len(keys) + 1)]
    if keys[0] in ("noise", "cut", "gates"):
        steps = steps[1:] or steps
    elif keys[0] in psdcore.ROLES:
        index = keys[1] if keys[1:] and keys[1].isdecimal() else ""
        members = scenario.members(keys[0])
        if len(members) > 1 and int(index or 0) < len(members):
            steps = [capitalised(members[int(index or 0)].name), *steps[1 + bool(index) :]]
    first, *rest = dict.fromkeys(filter(None, steps)) or [capitalised(keys[-1].replace("_", " "))]
    return ": ".join([first, *map(in_sentence, rest)])


def problem_in_words(scenario: Scenario, problem: Problem) -> str:
    if not problem.path:
        return capitalised(problem.message)
    return f"{field_name(scenario, problem.path)}{' ' if problem.message[:1].islower() else ': '}{problem.message}"


def message_in_words(scenario: Scenario, message: str) -> str:
    """An error's text, with the path that may start each line replaced by the field's name."""

    def line_in_words(line: str) -> str:
        path, colon, rest = line.partition(": ")
        is_path = colon and (path in _labels(scenario) or path.partition(".")[0] in psdcore.describe(scenario))
        return problem_in_words(scenario, Problem(path, rest)) if is_path or path == "uncertainties" else line

    return "\n".join(map(line_in_words, message.split("\n")))
