"""Tells which items of a list are those that it had before."""

from collections.abc import Sequence
from difflib import SequenceMatcher
from itertools import count

from psdcore import FieldNode


class Identities:
    """An edit that was on its way while an earlier item was removed must still reach the item that it was typed for."""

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
