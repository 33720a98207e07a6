"""The uploaded files of a run, and of its pure background run."""

from dataclasses import dataclass

import psdcore
from psdcore import DataError, File, Table

from ...widgets.upload import Upload


@dataclass(frozen=True)
class RunFiles:
    """A run's uploaded files. They are deleted once nothing refers to their uploads."""

    uploads: tuple[Upload, ...]
    is_one_column: bool = False
    has_waveforms: bool = False

    @property
    def files(self) -> list[File]:
        return [file for upload in self.uploads for file in upload.files]

    def names(self) -> str:
        return ", ".join(file.name for file in self.files)[:300]

    def opened(self, before: RunFiles | None, part: str | None) -> tuple[RunFiles, Table | None]:
        """Open the files. Returns the run, and its table of integrals, which a file of waveforms may lack.

        A run needs two columns, so a one-column file joins a one-column file `before` it, unless it has the same name.
        """
        try:
            table = _first_table(self.files, part)
        except DataError:
            if psdcore.holds_waveforms(self.files):
                return RunFiles(self.uploads, has_waveforms=True), None
            raise
        if psdcore.holds_waveforms(self.files):
            return RunFiles(self.uploads, has_waveforms=True), table if len(table.names) > 1 else None
        if len(table.names) == 1 and before and before.is_one_column and before.names() != self.names():
            joined = RunFiles(before.uploads + self.uploads)
            return joined, _first_table(joined.files, part)
        return RunFiles(self.uploads, len(table.names) == 1), table


def _first_table(files: list[File], part: str | None) -> Table:
    parts = psdcore.open_run(files, part)
    return next((each for each in parts if any(each.names)), parts[0])
