"""A lesson: a Markdown file that starts with its scenario and settings in TOML, between two lines of +++."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, ValidationError

import psdcore
from psdcore import PsdError, Scenario

from .quantities import QUANTITIES
from .typeset import PLACEHOLDER, typeset

_MAX_BYTES = 1_000_000
_THROWN = {"photons", "tally"}
PlotName = Literal[
    "distributions", "posterior", "threshold", "roc", "energy", "bands", "fractions", "leakage", "merit", "spectrum",
    "priors", "photons", "tally",
]  # fmt: skip


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Question(_Settings):
    text: str
    options: Annotated[tuple[str, ...], Field(min_length=2, max_length=8)]
    answer: Annotated[int, Field(ge=1)]
    """Counted from 1."""
    explanation: str


class Challenge(_Settings):
    text: str
    below: dict[str, float] = Field(default_factory=dict)
    above: dict[str, float] = Field(default_factory=dict)


class Settings(_Settings):
    preset: str = psdcore.DEFAULT_PRESET
    changes: dict[str, Any] = Field(default_factory=dict)
    scenario: dict[str, Any] | None = None
    plots: Annotated[tuple[PlotName, ...], Field(min_length=1, max_length=3)]
    log_scale: bool = False
    controls: tuple[str, ...] = ()
    question: Question | None = None
    challenge: Challenge | None = None


@dataclass(frozen=True, eq=False)
class Lesson:
    key: str
    """Its name in links."""
    heading: str
    body: str
    settings: Settings
    scenario: Scenario

    @property
    def throws_events(self) -> bool:
        return not _THROWN.isdisjoint(self.settings.plots)


@cache
def built_in_lessons() -> tuple[Lesson, ...]:
    return read_lessons(Path(__file__).parent / "lessons")


def read_lessons(folder: Path) -> tuple[Lesson, ...]:
    """Every .md file but a README, in the order of their names. Errors name the file."""
    paths = [
        path for path in sorted(folder.glob("*")) if path.suffix.lower() == ".md" and path.stem.upper() != "README"
    ]
    if not paths:
        raise PsdError(f"{folder} holds no lessons: no file in it ends in .md.")
    lessons = []
    for path in paths:
        try:
            with path.open("rb") as file:
                content = file.read(_MAX_BYTES + 1)
            if len(content) > _MAX_BYTES:
                raise PsdError("is larger than the limit of 1 MB.")
            lessons.append(_lesson(re.sub(r"^\d+[-_ ]+", "", path.stem), content.decode("utf-8-sig")))
        except ValidationError as error:
            first = error.errors()[0]
            raise PsdError(f"{path}: {'.'.join(map(str, first['loc']))}: {first['msg']}.") from None
        except UnicodeError:
            raise PsdError(f"{path}: is not UTF-8 text. Save it again with the encoding UTF-8.") from None
        except (PsdError, ValueError, OSError, RecursionError) as error:
            raise PsdError(f"{path}: {error}") from None
    return tuple(lessons)


def _lesson(key: str, content: str) -> Lesson:
    content = "\n".join(content.splitlines())
    parts = re.fullmatch(r"\s*\+\+\+ *\n(.*?)\n\+\+\+\s*# +([^\n]+)(.*)", content, re.DOTALL)
    if not parts:
        raise PsdError("must start with its settings between two lines of +++, and then a heading that starts with #.")
    settings = Settings.model_validate(psdcore.parse_toml(parts[1]))
    base = psdcore.preset(settings.preset) if settings.scenario is None else Scenario.from_dict(settings.scenario)
    scenario = base.with_changes(dict(_dotted(settings.changes)))
    numbers = {node.path for node in psdcore.fields_of(scenario) if node.form == "number"}
    choices = {node.path for node in psdcore.fields_of(scenario) if node.options}
    if unknown := set(settings.controls) - numbers - choices:
        raise PsdError(f"controls: {min(unknown)} is not a number or a choice of the lesson's scenario.")
    question, challenge = settings.question, settings.challenge
    quoted = {*PLACEHOLDER.findall(content), *((*challenge.below, *challenge.above) if challenge else ())}
    if unknown := quoted - numbers - QUANTITIES.keys():
        raise PsdError(f"{min(unknown)} is neither a number of the scenario nor one of: {', '.join(QUANTITIES)}.")
    if question and question.answer > len(question.options):
        raise PsdError(f"question.answer: must be from 1 to {len(question.options)}.")
    if challenge and not (challenge.below or challenge.above):
        raise PsdError("challenge: needs a condition under below or above.")
    if _THROWN & set(settings.plots):
        psdcore.check_throwable(scenario)
    try:
        typeset(parts[3])
    except Exception as error:  # The equation converter's errors share no base.
        raise PsdError(f"has an equation that cannot be typeset ({type(error).__name__}).") from None
    return Lesson(key, parts[2].strip(), parts[3], settings, scenario)


def _dotted(changes: dict[str, Any], prefix: str = "") -> list[tuple[str, Any]]:
    """Flatten nested tables into dotted paths, since TOML reads an unquoted cut.acceptance = 0.9 as a table."""
    return [
        pair
        for key, value in changes.items()
        for pair in (_dotted(value, f"{prefix}{key}.") if isinstance(value, dict) else [(prefix + key, value)])
    ]
