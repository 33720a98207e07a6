"""The JSON Schema of a scenario file, from the fields' own declarations."""

from typing import Any

from .. import parts
from ..model.fields import MAX_ROWS, Model, Spec, holds_numbers, specs, variants
from ..model.paths import ROLES
from ..model.population import MAX_POPULATIONS
from ..scenario.scenario import FORMAT, Scenario

_Schema = dict[str, Any]


def json_schema() -> dict[str, Any]:
    """The JSON Schema of a scenario file, with which an editor can check and complete one.

    It holds each field's type, bounds and help. Rules that join several fields, such as low < high, are checked only
    by `load`.

    Returns
    -------
    dict
        In the dialect of draft 2020-12.

    Examples
    --------
    >>> import psdcore
    >>> crosstalk = psdcore.json_schema()["$defs"]["Photoelectron"]["properties"]["crosstalk"]
    >>> crosstalk["minimum"], crosstalk["maximum"]
    (0, 0.99)
    """
    schema = Scenario.model_json_schema()
    _complete(schema, Scenario)
    for name, definition in schema["$defs"].items():
        _complete(definition, getattr(parts, name))
    fields = schema["properties"]
    for role in ROLES:
        several = {key: fields[role].pop(key) for key in ("type", "items")}
        fields[role]["anyOf"] = [several["items"], several | {"minItems": 1, "maxItems": MAX_POPULATIONS}]
    fields["format"] = {"title": "Format", "type": "integer", "minimum": 1, "maximum": FORMAT}
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}


def _complete(schema: _Schema, model: type[Model]) -> None:
    """Add what pydantic cannot see: each `Spec`, and what the validators accept."""
    schema["description"] = model.summary()
    if "kind" in schema["properties"]:
        schema["required"] = ["kind", *schema.get("required", [])]
    for key, spec in specs(model).items():
        field = schema["properties"][key]
        field |= {"title": spec.label, "description": spec.described()}
        if kinds := variants(model, key):
            _complete_choice(field, spec, is_curve="constant" in kinds)
        elif field.get("items") == {"type": "number"}:
            field |= {"items": _number(spec), "maxItems": MAX_ROWS}
        elif holds_numbers(model, key):
            field |= {"minimum": spec.domain.low, "maximum": spec.domain.high}


def _complete_choice(field: _Schema, spec: Spec, *, is_curve: bool) -> None:
    # Defaults here are whole models, which a file never spells out.
    field.pop("default", None)
    # An optional field is its type or null, and TOML has no null.
    field |= field.pop("anyOf", [{}])[0]
    # This keyword is OpenAPI's, and strict validators refuse it.
    field.pop("discriminator", None)
    if is_curve:
        field["oneOf"].insert(0, _number(spec))
        field["properties"] = {"value": _number(spec), "start": _number(spec), "y": {"items": _number(spec)}}


def _number(spec: Spec) -> _Schema:
    return {"type": "number", "minimum": spec.domain.low, "maximum": spec.domain.high}
