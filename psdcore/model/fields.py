"""How a field is declared: once, with its bounds, slider range, label, unit and help."""

import hashlib
import json
import math
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from inspect import cleandoc
from typing import TYPE_CHECKING, Annotated, Any, ClassVar, Literal, get_args, get_origin

import numpy as np
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from ..errors import ScenarioError

MAX_ROWS = 100_000
MAX_NUMBERS = 1_500_000
"""The most numbers that all the tables of a scenario may hold together."""
MAX_TEXT = 600
HUGE = 1e12
"""No number in a scenario is larger, so that squares and products stay far from overflow."""
TINY = 1e-12


class FieldError(ValueError):
    """Raised by a check; `key` is the faulty field's path within the model that is checked."""

    def __init__(self, key: str, message: str) -> None:
        super().__init__(message)
        self.key = key


@dataclass(frozen=True)
class Domain:
    """The values that a number may take."""

    low: float = -HUGE
    high: float = HUGE
    wording: str = ""

    def limits(self) -> str:
        return f"between {self.low:.12g} and {self.high:.12g}"

    def check(self, key: str, value: float, where: str = "") -> None:
        if not self.low <= value <= self.high:
            # The plain wording would not explain the refusal of an extreme value.
            extreme = abs(value) > HUGE or 0 < value < self.low or self.high < value < 1
            rule = self.wording if self.wording and not extreme else self.limits()
            raise FieldError(key, f"must be {rule}, but is {value:.12g}{where}.")

    def check_column(self, key: str, values: tuple[float, ...]) -> None:
        if values:
            for index in (int(np.argmin(values)), int(np.argmax(values))):
                self.check(key, values[index], f" in row {index + 1}")


ANY = Domain()
POSITIVE = Domain(TINY, HUGE, "above 0")
NON_NEGATIVE = Domain(0, HUGE, "0 or more")
SHARE = Domain(TINY, 1 - TINY, "between 0 and 1, both excluded")
PROBABILITY = Domain(1e-320, 1 - 1e-15, "between 0 and 1, both excluded")
WEIGHT = Domain(0, 1e300, "0 or more")


@dataclass(frozen=True)
class Spec:
    """All that files, links, the command line and the page need to know of a field."""

    label: str
    help: str = ""
    domain: Domain = ANY
    slider: tuple[float, float] | None = None
    """The typical range. Typed values may lie outside it."""
    log: bool = False
    unit: str = ""
    """May name the scenario's units: {energy}, {scaled_energy}, {total}, {exposure}; and a curve's {x}, {y}."""
    argument: str = ""
    """For a curve, the unit of what it depends on."""
    start: Any = None
    """The value that the field gets when a change of kind adds it."""
    rare: bool = False
    optional: bool = False
    """Whether it may be absent. Then "none" removes it, and "on" adds it with its starting value."""

    def described(self) -> str:
        """The field's label, help, unit and bounds as sentences, for docstrings and the schema."""
        sentences = [f"{self.label}. {self.help}".strip()]
        if self.unit not in ("", "{y}"):
            sentences.append(f"Unit: {self.unit.format_map({key: f'[{name}]' for key, name in _QUANTITIES.items()})}.")
        if self.domain != ANY:
            sentences.append(f"It must be {self.domain.wording or self.domain.limits()}.")
        return " ".join(sentences)


_QUANTITIES = {
    "energy": "deposited energy",
    "scaled_energy": "scaled energy",
    "total": "total",
    "exposure": "exposure",
    "x": "the curve's argument",
}


def _no_booleans(value: object) -> object:
    if isinstance(value, bool | np.bool_):
        raise ValueError("must be a number, not true or false.")
    return value


def _plain_text(text: str) -> str:
    if any(unicodedata.category(character) in ("Cc", "Cs", "Zl", "Zp") for character in text):
        raise ValueError("must be one line of printable text.")
    return text


def _short_enough(values: object) -> object:
    if isinstance(values, list | tuple | np.ndarray) and len(values) > MAX_ROWS:
        raise ValueError(f"has {len(values):,} rows, and the limit is {MAX_ROWS:,}. Use a coarser table.")
    if isinstance(values, list) and bool in map(type, values):
        raise ValueError("must hold numbers, not true or false.")
    return values


Number = Annotated[float, BeforeValidator(_no_booleans)]
Column = Annotated[tuple[float, ...], Field(fail_fast=True), BeforeValidator(_short_enough)]
Text = Annotated[str, Field(max_length=MAX_TEXT), AfterValidator(_plain_text)]


if TYPE_CHECKING:
    from pydantic._internal._model_construction import ModelMetaclass
else:
    ModelMetaclass = type(BaseModel)


class _PlainErrors(ModelMetaclass):
    """Makes constructors raise `ScenarioError`. Doing so in `__init__` would slow every nested validation."""

    if not TYPE_CHECKING:

        def __call__(cls, /, *args: Any, **fields: Any) -> Any:
            try:
                return super().__call__(*args, **fields)
            except ValidationError as error:
                from .problems import problems_of  # That module builds on this one.

                raise ScenarioError(problems_of(cls, error)) from None


class Model(BaseModel, metaclass=_PlainErrors):
    """A frozen, validated part of a scenario."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, defer_build=True)

    name: ClassVar[str] = ""
    """What the page calls this kind."""

    @classmethod
    def __pydantic_init_subclass__(cls, **_: Any) -> None:
        """List the fields in the docstring, for `help` and the reference."""
        entries = (f"{key} : {_type_in_words(cls, key)}\n    {spec.described()}" for key, spec in specs(cls).items())
        cls.__doc__ = cls.summary() + "\n".join(["\n\nParameters\n----------", *entries]) * bool(specs(cls))

    @classmethod
    def summary(cls) -> str:
        """The docstring without its list of fields."""
        return cleandoc(cls.__doc__ or getattr(cls, "description", "") or cls.name).partition("\n\nParameters\n")[0]

    def model_post_init(self, _: Any) -> None:
        """Check the fields. Unlike a validator, this does not run again for a part that a changed scenario reuses."""
        values = vars(self)
        for key, spec in specs(type(self)).items():
            value = values[key]
            # Plain types come first: testing for a model goes through its metaclass, which is slow.
            if isinstance(value, float):
                spec.domain.check(key, value)
            elif isinstance(value, tuple):
                if value and isinstance(value[0], float):
                    spec.domain.check_column(key, value)
            elif not isinstance(value, str | None):
                value.check_within(key, spec.domain)
        self.check()

    def __getstate__(self) -> dict[Any, Any]:
        """Pickle the fields without cached properties, so that a scenario can be sent to another process."""
        return super().__getstate__() | {"__dict__": {key: getattr(self, key) for key in type(self).model_fields}}

    def check(self) -> None:
        """Raise `FieldError` if the fields do not fit together."""

    def check_within(self, key: str, domain: Domain) -> None:
        """Raise `FieldError` if this model, held in the field `key`, takes values outside `domain`."""

    def derived_value(self, key: str) -> float | None:
        """The value of a field that now follows from others, and so is not stored. None for any other."""
        return None

    def table_size(self) -> int:
        """How many numbers this model's tables hold, nested models included."""
        size = 0
        for value in (getattr(self, key) for key in specs(type(self))):
            if isinstance(value, tuple):
                size += (
                    sum(item.table_size() for item in value) if value and isinstance(value[0], Model) else len(value)
                )
            elif not isinstance(value, float | str | None):
                size += value.table_size()
        return size

    @classmethod
    def starting_values_like(cls, old: Any) -> dict[str, Any]:
        """Starting values that keep a change of kind close to `old`, the model it replaces."""
        return {}

    @classmethod
    def kept_values(cls, shared: dict[str, Any]) -> dict[str, Any]:
        """The values to keep after a change to this kind, given the old values of the keys that both kinds have."""
        return shared


@cache
def field_names(model: type[Model]) -> tuple[str, ...]:
    return tuple(model.model_fields)


@cache
def specs(model: type[Model]) -> dict[str, Spec]:
    """The declarations of a model's fields, in order. `kind` has none."""
    fields = model.model_fields.items()
    return {key: item for key, field in fields for item in field.metadata if isinstance(item, Spec)}


@cache
def variants(model: type[Model], key: str) -> dict[str, type[Model]]:
    """The models that a field, or each item of it, may hold, by kind. One with no kind is under ""."""
    found = _types_within(model.model_fields[key].annotation)
    return {kind_of(each): each for each in found if issubclass(each, Model)}


def _type_in_words(model: type[Model], key: str) -> str:
    field, kinds = model.model_fields[key], variants(model, key)
    words = [each.__name__ for each in kinds.values() if each is not kinds.get("constant")]
    if "constant" in kinds:
        argument = (specs(model)[key].argument or "{total}").format_map(_QUANTITIES)
        words = ["float", *words[:-1], f"{words[-1]} against the {argument}"]
    if get_origin(field.annotation) is Literal:
        words = list(map(repr, get_args(field.annotation)))
    text = " or ".join(words) or ("float" if holds_numbers(model, key) else "str")
    text = f"sequence of {text}" if get_origin(field.annotation) is tuple else text
    if field.is_required():
        return text
    default = plain(field.default) if not kinds or "constant" in kinds else None
    return f"{text}, optional" if default in (None, "", []) else f"{text}, default {default!r}"


def holds_numbers(model: type[Model], key: str) -> bool:
    return any(each is float for each in _types_within(model.model_fields[key].annotation))


def _types_within(annotation: object) -> Iterator[type]:
    if isinstance(annotation, type):
        yield annotation
    for argument in get_args(annotation):
        yield from _types_within(argument)


def kind_of(model: type[Model]) -> str:
    return str(model.model_fields["kind"].default) if "kind" in model.model_fields else ""


def plain(value: Any) -> Any:
    """A value as the dicts, lists and numbers that a file holds, without the keys that have their defaults."""
    if isinstance(value, tuple):
        return [plain(item) for item in value] if value and isinstance(value[0], Model) else list(value)
    if not isinstance(value, Model):
        return value
    fields = type(value).model_fields
    items = {key: plain(item) for key, item in value if key in fields and item != fields[key].default}
    if "kind" not in fields:
        return items
    return items["value"] if fields["kind"].default == "constant" else {"kind": fields["kind"].default, **items}


def digest(content: Any) -> str:
    return hashlib.sha256(json.dumps(content, sort_keys=True).encode()).hexdigest()[:16]


def rounded(value: float, digits: int = 4) -> float:
    """Round to a few significant digits, for values that people will read and edit."""
    return float(f"{value:.{digits}g}") if math.isfinite(value) else value


def check_table(model: Model, x_key: str, y_key: str, *, rows: int, increasing: bool = True) -> None:
    """Check that two columns make a table of at least `rows` rows."""
    x, y = getattr(model, x_key), getattr(model, y_key)
    if len(x) != len(y):
        raise FieldError(y_key, f"has {len(y)} values but {x_key} has {len(x)}. Give one for each.")
    if len(x) < rows:
        raise FieldError(x_key, f"needs at least {rows} row{'s' * (rows > 1)}.")
    if increasing:
        check_increasing(x_key, x)


def check_increasing(key: str, values: tuple[float, ...]) -> None:
    falls = np.flatnonzero(np.diff(values) <= 0)
    if falls.size:
        row = int(falls[0]) + 1
        raise FieldError(
            key,
            f"must increase from row to row, but row {row + 1} has {values[row]:g} after {values[row - 1]:g}. "
            "Sort the rows and remove repeats.",
        )
