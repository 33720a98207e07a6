"""Gives each item of a list a number that it keeps when other items come and go."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import count

from psdcore import FieldNode


class Identities:
    """Stable numbers for list items, so that an edit reaches its item even if an earlier one has just been removed."""

    def __init__(self) -> None:
        self._numbers = count(1)
        self._lists: dict[str, tuple[list[object], list[int]]] = {}

    def of(self, path: str, items: Sequence[FieldNode]) -> list[int]:
        values: list[object] = [tuple(node.value for node in item.walk()) for item in items]
        before, numbers = self._lists.get(path, ([], []))
        if len(values) != len(before):
            blocks = SequenceMatcher(None, before, values, autojunk=False).get_matching_blocks()
            kept = {new + step: numbers[old + step] for old, new, size in blocks for step in range(size)}
            numbers = [kept.get(index) or next(self._numbers) for index in range(len(values))]
        self._lists[path] = values, numbers
        return numbers
