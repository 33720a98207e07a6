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


class Upload:
    """A private temporary folder, deleted by `discard` or when nothing refers to it."""

    def __init__(self, limit: int) -> None:
        self._room, self._folder = limit, Path(tempfile.mkdtemp(prefix="psdcore-"))
        self.discard = weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        self.files: list[File] = []

    def append(self, chunk: dict[str, Any]) -> bool:
        """Whether the chunk was sound, and within the limits."""
        try:
            content = base64.b64decode(chunk["data"], validate=True)
        except (binascii.Error, TypeError):
            return False
        self._room -= len(content)
        if chunk.get("name") is not None:
            # The visitor's name for the file never becomes a path.
            self.files.append(File(str(chunk["name"])[:200], self._folder / str(len(self.files))))
        if self._room < 0 or not 0 < len(self.files) <= _MAX_FILES:
            return False
        with self.files[-1].path.open("ab") as file:
            file.write(content)
        return True
