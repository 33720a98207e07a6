"""Scenario files and presets."""

import os
import re
import textwrap
from functools import cache
from pathlib import Path

from ..errors import invalid
from ..model.problems import suggestion
from ..model.toml import parse_toml
from ..scenario.scenario import FORMAT, Scenario

MAX_FILE_BYTES = 50_000_000
"""More than `dumps` writes for the largest valid scenario."""
_PRESET_FOLDER = Path(__file__).parent.parent / "presets"


@cache
def presets() -> tuple[str, ...]:
    """The names of the built-in scenarios.

    Returns
    -------
    tuple of str
        The paper's come first.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.presets()[:2]
    ('paper-gaussian', 'paper-poisson')
    """
    names = (path.stem for path in _PRESET_FOLDER.glob("*.toml"))
    return tuple(sorted(names, key=lambda name: (not name.startswith("paper"), name)))


@cache
def preset(name: str) -> Scenario:
    """A built-in scenario. Unlike `load`, this never reads a path, so it is safe for visitors' input.

    Parameters
    ----------
    name : str
        One of `presets`.

    Returns
    -------
    Scenario

    Examples
    --------
    >>> import psdcore
    >>> psdcore.preset("paper-poisson").noise.kind
    'poisson'
    """
    if name not in presets():
        raise invalid("preset", f'"{name[:40]}" is not a preset. {suggestion(name, presets())}')
    return loads((_PRESET_FOLDER / f"{name}.toml").read_bytes())


@cache
def preset_in_format(name: str, version: int) -> Scenario:
    """The preset as it was in this format, for old links. `presets/format_N` holds those that have since changed."""
    present = preset(name)
    paths = (_PRESET_FOLDER / f"format_{each}" / f"{name}.toml" for each in range(version, FORMAT))
    return next((loads(path.read_bytes()) for path in paths if path.exists()), present)


def load(source: str | os.PathLike[str]) -> Scenario:
    """The scenario with a preset's name, or in a TOML file.

    Parameters
    ----------
    source : str or path
        A preset's name comes before a file of the same name.

    Returns
    -------
    Scenario

    Raises
    ------
    ScenarioError
        If the file cannot be read, or is no valid scenario.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.load("paper-gaussian").total
    200.0
    """
    if isinstance(source, str) and source in presets():
        return preset(source)
    try:
        with Path(source).expanduser().open("rb") as file:
            return loads(file.read(MAX_FILE_BYTES + 1))
    except FileNotFoundError:
        raise invalid("", f'"{source}" is neither a file nor a preset. {suggestion(source, presets())}') from None
    except (OSError, ValueError) as error:
        raise invalid("", f'"{source}" cannot be read: {getattr(error, "strerror", error)}.') from None


def loads(content: str | bytes) -> Scenario:
    """The scenario in some TOML text.

    Parameters
    ----------
    content : str or bytes
        Up to 50 MB. Bytes are UTF-8.

    Returns
    -------
    Scenario

    Raises
    ------
    ScenarioError
        If it is no valid scenario.

    Examples
    --------
    >>> import psdcore
    >>> scenario = psdcore.load("liquid-argon")
    >>> psdcore.loads(psdcore.dumps(scenario)) == scenario
    True
    """
    if len(content) > MAX_FILE_BYTES:
        raise invalid("", f"The file is larger than the limit of {MAX_FILE_BYTES // 10**6} MB for a scenario.")
    try:
        mapping = parse_toml((content.encode() if isinstance(content, str) else content).decode("utf-8-sig"))
    except UnicodeError:
        raise invalid("", "The file is not UTF-8 text. Save it again with the encoding UTF-8.") from None
    except ValueError as error:
        raise invalid("", f"The file {error}") from None
    if not mapping:
        raise invalid("", "The file is empty. Start from a preset's file.")
    return Scenario.from_dict(mapping)


def dumps(scenario: Scenario) -> str:
    """The scenario as TOML text, which `loads` turns back into an equal scenario.

    Parameters
    ----------
    scenario : Scenario
        The detector, its events and the cut.

    Returns
    -------
    str
        Save it as UTF-8.

    Examples
    --------
    >>> import psdcore
    >>> psdcore.dumps(psdcore.load("paper-gaussian")).splitlines()[1]
    'total = 200.0'
    """
    import tomli_w  # Only writers pay for this import.

    def packed(found: re.Match[str]) -> str:
        line = " ".join(found[1].split()).removesuffix(",")
        return (
            f"[{line}]"
            if len(line) < 100
            else "[\n"
            + textwrap.fill(line, 110, initial_indent="    ", subsequent_indent="    ", break_on_hyphens=False)
            + "\n]"
        )

    # tomli_w gives each number a line of its own.
    return re.sub(r"\[\n((?: +[-+.\de]+,\n)+) *\]", packed, tomli_w.dumps(scenario.to_dict()))
