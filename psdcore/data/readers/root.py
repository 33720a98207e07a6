"""ROOT trees: plain branches, leaf lists, split objects, and arrays of hits."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest
from pathlib import Path
from typing import Any, NamedTuple

from ...analysis.progress import Progress
from ...errors import DataError
from .table import MAX_COLUMNS, PREVIEW_ROWS, WAVEFORMS, WIDEST, Array, Table, one_of, optional_library

_NUMBER = r"(?:(?:std::)?u?int\d+_t|float|double|Float16_t|Double32_t)"
ONE_OR_MANY = re.compile(rf"{_NUMBER}(\[\])?|(std::vector|ROOT::(VecOps::)?RVec)<{_NUMBER}>")
FIXED = re.compile(rf"{_NUMBER}\[(\d+)\]|std::array<{_NUMBER}, ?(\d+)>")


class _Column(NamedTuple):
    name: str
    branch: Any
    part: Any = slice(None)
    """An index into the branch's array."""

    def read(self, stop: int | None = None) -> Any:
        return self.branch.array(entry_stop=stop)[self.part]


def open_tree(path: Path, wanted: str | None) -> Any:
    file = optional_library("uproot", "a ROOT file").open(path.open("rb"), array_cache=None)
    kinds = file.classnames(cycle=False)
    trees = {key: key for key, kind in kinds.items() if kind in ("TTree", "TNtuple", "TNtupleD", "ROOT::RNTuple")}
    if not trees and any(kind.startswith(("TH1", "TH2", "TH3", "TProfile")) for kind in kinds.values()):
        raise DataError(
            "holds histograms, and no tree of events. From CoMPASS, the list file Data*.root is needed. "
            "To use a histogram as a spectrum, save its bins as text."
        )
    # CoMPASS writes raw and filtered events; the raw ones keep their flags for counting.
    return file[one_of(trees, wanted or ("Data_R" if "Data_R" in trees else None), "tree")]


def read_root(path: Path, wanted: str | None) -> Table:
    tree, awkward = open_tree(path, wanted), optional_library("awkward", "a ROOT file")
    columns = list(_columns(tree))
    if not columns and any(map(FIXED.fullmatch, tree.typenames().values())):
        raise DataError(f"holds only long arrays. {WAVEFORMS}")
    if not 0 < len(columns) <= MAX_COLUMNS:
        raise DataError(f"holds {len(columns):,} branches of numbers. A tree of events needs 1 to {MAX_COLUMNS:,}.")

    def load(chosen: Sequence[int], _: Progress) -> list[Array]:
        arrays = [columns[index].read() for index in chosen]
        try:
            # Each hit is an event. Scalars of its entry, such as a channel, are repeated for every hit.
            arrays = awkward.broadcast_arrays(*arrays)
        except ValueError:
            names = ", ".join(columns[index].name for index in chosen)
            raise DataError(f"has arrays of different lengths in {names}, so they are not the same hits.") from None
        return [awkward.to_numpy(awkward.ravel(array)) for array in arrays]

    heads = (
        [f"{value:.7g}" for value in awkward.ravel(column.read(20 * PREVIEW_ROWS))[:PREVIEW_ROWS].tolist()]
        for column in columns
    )
    preview = tuple(zip_longest(*heads, fillvalue=""))
    return Table(tuple(column.name for column in columns), preview, tree.num_entries, load)


def _columns(tree: Any) -> Iterator[_Column]:
    for key, kind in tree.typenames().items():
        *parents, leaf = key.split("/")
        # A member's branch may or may not repeat its object's name.
        name = leaf if "." in leaf else ".".join([*(parent.rstrip(".") for parent in parents), leaf])
        if ONE_OR_MANY.fullmatch(kind):
            yield _Column(name, tree[key])
        elif (fixed := FIXED.fullmatch(kind)) and (length := int(fixed[1] or fixed[2])) <= WIDEST:
            yield from (_Column(f"{name}[{at}]", tree[key], (slice(None), at)) for at in range(length))
        elif kind.startswith("struct {"):
            leaves = tree[key].interpretation.numpy_dtype
            yield from (
                _Column(f"{name}.{each}", tree[key], each) for each in leaves.names if leaves[each].kind in "iuf"
            )
