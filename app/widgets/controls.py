"""How a form's controls are declared."""

from collections.abc import Callable
from typing import Any, NamedTuple

Control = dict[str, Any]


class Bound(NamedTuple):
    """A control's text, as a function of some parameters' values. The control follows them."""

    written: Callable[..., str]
    parameters: tuple[Any, ...]

    def text(self) -> str:
        return self.written(*(getattr(each.owner, each.name) for each in self.parameters))


def control(kind: str, key: str, label: str, **options: Any) -> Control:
    """Declare a control. `kind` is number, text, choice, table, button, file, group, section or note.

    Among the options, `name` is a fuller label for screen readers, `bound` is a `Bound`, and
    `identity` tells an item of a list from the others, wherever it stands.
    """
    return {"type": kind, "key": key, "label": label, **{name: value for name, value in options.items() if value}}


def group(*controls: Control, style: str = "") -> Control:
    """Group controls. Any that come and go need a group, or to be last: Bokeh unfocuses all that follow a change."""
    return control("group", "", "", style=style, children=list(controls))


def file_control(key: str, label: str, limit: int, **options: Any) -> Control:
    return control("file", key, label, limit=limit, **options)


def flattened(controls: list[Control]) -> list[Control]:
    return [inner for each in controls for inner in (each, *flattened(each.get("children", [])))]
