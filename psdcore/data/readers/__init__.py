"""Opens a data file of any known format as a table."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import IO

from ...analysis.progress import Progress
from ...errors import ChoiceError, DataError, ScenarioError
from . import compass, containers, vendors
from .blocks import read_block
from .root import read_root
from .table import WAVEFORMS, Array, File, Table
from .text import read_text

__all__ = ["File", "Source", "Table", "as_file", "errors_naming", "open_table", "with_named_errors"]

Source = str | os.PathLike[str] | File


def open_table(source: Source, table: str | None = None, *, one_block: bool = False) -> Table:
    """Open a file as a table. `table` names a tree, sheet or group, if there are several. Errors name the file.

    Blocks of text, one beneath the other, are joined. With `one_block` they are curves, of which `table` names one.
    """
    file = as_file(source)
    with errors_naming(file.name):
        return with_named_errors(_opened(file, table, one_block), file.name)


def as_file(source: Source) -> File:
    return source if isinstance(source, File) else File(Path(source).name, Path(source).expanduser())


def with_named_errors(opened: Table, name: str) -> Table:
    """The table, with every failure to load it turned into an error that names the file."""

    def load(columns: Sequence[int], progress: Progress) -> list[Array]:
        stopped: list[BaseException] = []

        def watched(share: float) -> None:
            try:
                progress(share)
            except BaseException as error:
                stopped.append(error)
                raise

        with errors_naming(name, stopped):
            return opened.load(columns, watched)

    return replace(opened, load=load)


@contextmanager
def errors_naming(name: str, unless: Sequence[BaseException] = ()) -> Iterator[None]:
    """Turn a reader's exceptions into a `DataError` that names the file, since each library fails in its own way.

    `unless` collects what a progress callback raised. That is no fault of the file, and passes through.
    """
    try:
        yield
    except ChoiceError as error:
        raise ChoiceError(f"{name} {error.finding}", error.advice, error.choices) from None
    except DataError as error:
        raise type(error)(f"{name}{':' * str(error).startswith(('line', 'a line'))} {error}") from None
    except ScenarioError:
        raise
    except Exception as error:
        if unless:
            raise
        if isinstance(error, FileNotFoundError | PermissionError | IsADirectoryError):
            raise DataError(f"{name} cannot be opened: {error.strerror}.") from None
        raise DataError(
            f"{name} is truncated or corrupt, or is not a table of numbers ({type(error).__name__})."
        ) from error


def _opened(file: File, table: str | None, one_block: bool) -> Table:
    with file.path.open("rb") as opened:
        head = opened.read(16)
    stem, suffix = Path(file.name).stem, Path(file.name).suffix.lower()
    if not head:
        raise DataError("is empty.")
    if suffix == ".ade":
        return vendors.read_ade(file.path)
    if compass.is_compass(head):
        return compass.read_compass(file.path)
    if head.startswith(b"\x93NUMPY"):
        return containers.read_npy(file.path, stem)
    if head.startswith(b"PAR1"):
        return containers.read_parquet(file.path)
    if head.startswith(b"\x89HDF") or suffix in (".h5", ".hdf5"):
        return containers.read_hdf5(file.path, table)
    if head.startswith(b"root\0"):
        return read_root(file.path, table)
    if head.startswith(b"PK\3\4") and suffix not in (".zip", ".npz"):
        return containers.read_spreadsheet(file.path, table, one_block=one_block)
    if suffix == ".bin" and (events := compass.read_headerless(file.path)):
        return events
    headerless = vendors.is_named_as_wavedump(file.name) and re.search(rb"[\0-\10\16-\37]", head)
    if headerless or head.startswith(b"Record Length:") or vendors.has_wavedump_headers(file.path):
        raise DataError(f"was written by WaveDump. {WAVEFORMS}")
    if suffix == ".bin":
        raise DataError(
            "has no CoMPASS header, and its events do not all agree with the older, headerless layout or with a later "
            "part of a run. It is truncated or corrupt, or another kind of file. Save the integrals as CSV or ROOT."
        )
    if suffix in (".zip", ".npz", ".gz", ".xls"):
        raise DataError(f"is a {suffix} file, which is not read. Unpack it, or save it as CSV, npy or xlsx.")

    def opener() -> IO[bytes]:
        return file.path.open("rb")

    return read_block(opener, table) if one_block else read_text(opener)
