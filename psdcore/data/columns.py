"""Recognises which columns of a file hold the integrals, the channel and the flags."""

import re
from collections.abc import Mapping

from ..errors import DataError
from .readers.table import WIDEST, Table

ColumnChoice = str | int | None
SIZES = ("total", "late")
SHAPES = ("prompt", "fraction", "tail_fraction")
# In order of preference. "PSD" is not here: it is prompt over total in some files and tail over total in others.
_KNOWN = {
    "total": "qlong long longint longints longintegral longgate longcharge chargelong total qtotal qtot totalcharge "
    "totalintegral totalarea xt energy calibenergy",
    "prompt": "energyshort qshort short shortint shortints shortintegral shortgate shortcharge chargeshort prompt "
    "qprompt promptcharge promptintegral promptarea fast qfast xp",
    "late": "late qlate latecharge lateintegral tail qtail tailcharge tailintegral slow qslow delayed xl",
    "fraction": "fprompt promptfraction fastfraction shortfraction fraction f90 prompttotal promptovertotal",
    "tail_fraction": "tailfraction latefraction slowfraction tailtotal tailovertotal tailtototal ftail",
    "channel": "channel ch chan",
    "board": "board",
    "flags": "flags",
}
_CALIBRATED = re.compile(r"(?<!un)calib|(?<![a-z])[km]ev(ee)?(?![a-z])", re.IGNORECASE)
_RAW = re.compile(r"(?<![a-z])(adc|lsb|raw)(?![a-z])|[(\[](ch|channels?|counts)[)\]]", re.IGNORECASE)


def plain_name(name: str) -> str:
    """The name in lower case, without punctuation or a unit in brackets."""
    return re.sub(r"\(.*?\)|\[.*?\]|[\W_]", "", name.lower())


def leaf_name(name: str) -> str:
    """The plain name without its dotted prefix: "total" for a ROOT tree's pulse.total."""
    return plain_name(re.sub(r"^(\w+\.)+", "", name))


def recognised(table: Table, role: str) -> int | None:
    """The one column whose name, or the last part of it, is well known for this role."""
    words = _KNOWN[role].split()
    for name_of in (plain_name, leaf_name, _last_word)[: 3 if role in SIZES + SHAPES else 2]:
        found = [index for index, name in enumerate(table.names) if name_of(name) in words]
        # A calibrated energy often stands beside the integral itself.
        for energy in ("calibenergy", "energy"):
            found = [index for index in found if name_of(table.names[index]) != energy] or found
        if found:
            return found[0] if len(found) == 1 else None
    return None


def _last_word(name: str) -> str:
    """The name's last word, or "" if an earlier one names another integral, as in tail_fraction and tail_total."""
    *earlier, last = map(plain_name, name.split("_"))
    others = {word for role in (*SIZES, "prompt") if last not in _KNOWN[role].split() for word in _KNOWN[role].split()}
    return "" if (others - {"energy"}) & set(earlier) else last


def in_other_units(table: Table, roles: Mapping[str, int]) -> bool:
    """Whether the total is calibrated while the prompt or late integral is in ADC channels."""
    part = roles.get("prompt", roles.get("late"))
    if part is None or "total" not in roles:
        return False
    total_name, part_name = table.names[roles["total"]], table.names[part]
    is_raw = leaf_name(part_name) == "energyshort" or _RAW.search(part_name)
    return bool(_CALIBRATED.search(total_name) and is_raw and not _CALIBRATED.search(part_name))


def suggested_columns(table: Table) -> dict[str, int]:
    """The indices, by role, of up to two columns whose names are well known."""
    found = {role: index for role in SIZES + SHAPES if (index := recognised(table, role)) is not None}
    size, shape = (next((role for role in roles if role in found), None) for roles in (SIZES, SHAPES))
    return {role: found[role] for role in (size, shape or "late") if role in found}


def resolved(table: Table, given: Mapping[str, ColumnChoice]) -> dict[str, int]:
    """The indices of the two columns to read, by role. Well-known names fill in for any that are not given."""
    chosen = {role: _index(table, role, choice) for role, choice in given.items() if choice is not None}
    if len(chosen) > 2 or len(chosen.keys() & set(SHAPES)) > 1:
        raise DataError("Give two columns: total, or late, with one of prompt, fraction and tail_fraction.")
    for role, index in suggested_columns(table).items():
        clashes = role in chosen or index in chosen.values() or (role in SHAPES and chosen.keys() & set(SHAPES))
        if len(chosen) < 2 and not clashes and not (role in SIZES and "total" in chosen and role != "late"):
            chosen[role] = index
    if len(chosen) < 2 or not chosen.keys() & set(SIZES):
        psd = any("psd" in name.lower() for name in table.names)
        samples = not 1 < len(table.names) <= WIDEST
        raise DataError(
            "It is not clear which columns to use. Name total, or late, with one of prompt, fraction and "
            "tail_fraction. "
            + ('A column called "PSD" may be prompt over total or tail over total. ' if psd else "")
            + ("If these are waveforms, integrate them over two gates first. " if samples else "")
            + f"The columns, numbered from 0, start:\n{preview_text(table)}"
        )
    if len(set(chosen.values())) < 2:
        raise DataError(f"The same column is given as {' and '.join(chosen)}. Choose two different ones.")
    return chosen


def _index(table: Table, role: str, choice: str | int) -> int:
    wanted = str(choice)
    spellings = (str, wanted), (plain_name, plain_name(wanted)), (leaf_name, plain_name(wanted))
    for name_of, spelled in spellings if isinstance(choice, str) else ():
        found = [index for index, name in enumerate(table.names) if name and name_of(name) == spelled]
        if len(found) == 1:
            return found[0]
    if str(choice).isdecimal() and int(choice) < len(table.names):
        return int(choice)
    raise DataError(f'{role}: "{choice}" is not exactly one column. They are, numbered from 0:\n{preview_text(table)}')


def preview_text(table: Table) -> str:
    lines = (
        f"  {index}  {name[:30]:<16}  {'  '.join(row[index][:16] for row in table.preview[:3])}"
        for index, name in enumerate(table.names[:16])
    )
    return "\n".join(lines)
