"""Files that arrive from the browser in chunks."""

import base64
import binascii
import shutil
import tempfile
import weakref
from pathlib import Path
from typing import Any

from psdcore import File

_MAX_FILES = 64
_DAMAGED = "The upload was damaged on its way. Try again."


def refusal_of(files: int, size: int, limit: int) -> str | None:
    if files > _MAX_FILES:
        advice = "Choose fewer, or use psdcore fit, which takes any number."
        return f"That is {files} files. The limit is {_MAX_FILES} files at once. {advice}"
    return f"That is more than the limit of {limit // 10**6:,} MB." if size > limit else None


class Upload:
    """A private temporary folder, deleted by `discard` or when nothing refers to it."""

    def __init__(self, limit: int) -> None:
        self._limit, self._size = limit, 0
        self._folder = Path(tempfile.mkdtemp(prefix="psdcore-"))
        self.discard = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.files: list[File] = []

    def append(self, chunk: dict[str, Any]) -> str | None:
        """Append a chunk to the current file, or start a new one. Returns the reason if it is refused."""
        try:
            content = base64.b64decode(chunk["data"], validate=True)
        except binascii.Error, TypeError:
            return _DAMAGED
        self._size += len(content)
        if chunk.get("name") is not None:
            # The visitor's name for the file never becomes a path.
            self.files.append(File(str(chunk["name"])[:200], self._folder / str(len(self.files))))
        if refusal := refusal_of(len(self.files), self._size, self._limit):
            return refusal
        if not self.files:
            return _DAMAGED
        with self.files[-1].path.open("ab") as file:
            file.write(content)
        return None
