"""The presets and lessons that one server offers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import psdcore
from psdcore import PsdError, Scenario

from ..learn.lesson import Lesson, built_in_lessons, read_lessons


@dataclass(frozen=True, eq=False)
class Catalogue:
    """The presets and lessons on offer. The page starts with the first preset."""

    presets: Mapping[str, Scenario] = field(
        default_factory=lambda: {name: psdcore.preset(name) for name in psdcore.presets()}
    )
    lessons: Mapping[str, Lesson] = field(default_factory=lambda: {lesson.key: lesson for lesson in built_in_lessons()})

    def nearest_preset(self, scenario: Scenario, usual: str) -> str:
        """The preset from which the scenario's link is shortest. `usual` wins a tie."""
        return min((usual, *self.presets), key=lambda name: len(psdcore.to_query(scenario, name, self.presets)))

    @classmethod
    def with_own(cls, scenario_files: Sequence[Path] = (), lesson_folder: Path | None = None) -> Catalogue:
        """The built-in catalogue, with a server's own presets before its presets and own lessons after its lessons."""
        built_in, presets = cls(), {}
        for path in scenario_files:
            if path.stem in presets or path.stem in built_in.presets:
                raise PsdError(f"{path}: there is already a preset called {path.stem}. Rename the file.")
            try:
                presets[path.stem] = psdcore.load(path)
            except PsdError as error:
                raise PsdError(f"{path}: {error}") from None
        lessons = dict(built_in.lessons)
        for lesson in read_lessons(lesson_folder) if lesson_folder else ():
            if lessons.setdefault(lesson.key, lesson) is not lesson:
                raise PsdError(f"{lesson_folder}: there is already a lesson called {lesson.key}. Rename its file.")
        return cls(presets | dict(built_in.presets), lessons)
