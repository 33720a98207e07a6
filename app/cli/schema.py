"""The command that prints the scenario's JSON Schema."""

import json
from argparse import Namespace
from typing import Any

import psdcore

from .arguments import command


def register(commands: Any) -> None:
    command(commands, "schema", schema, scenario=False, formats=False)


def schema(_: Namespace) -> None:
    """The JSON Schema of a scenario file, for editors."""
    print(json.dumps(psdcore.json_schema(), indent=2))
