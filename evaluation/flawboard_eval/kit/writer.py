"""The file to submit, from one image's output at a time."""

import os
import tempfile
import zipfile
from pathlib import Path
from typing import Self

from flawboard_eval.kit.outputs import Image, Outputs
from flawboard_eval.kit.split import Split
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.writing import TABLE

ARCHIVE = ".zip"
LONE_TABLE = ".parquet"


class Writer(Outputs):
    """Use it in a `with` block, and call `add` for each image or `update` for each batch.

    The file appears when the block ends, and only if every image has an output. Until then an earlier one stays.
    """

    def __init__(self, split: Split, path: str | os.PathLike[str]) -> None:
        super().__init__(split)
        self.path = Path(path).absolute()
        if self.path.suffix not in (ARCHIVE, LONE_TABLE):
            raise Refused(f"The name {brief(self.path.name)} must end in {ARCHIVE}, or for a table in {LONE_TABLE}.")
        self.path.parent.mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None:
            self.close()

    def add(self, image: Image, output: object) -> None:
        super().add(image, output)
        if self.path.suffix == LONE_TABLE and len(self._kept) == 1:  # The first shows whether a table will do.
            with tempfile.TemporaryDirectory() as scratch:
                self._file_in(Path(scratch))

    def close(self) -> Path:
        """Write the file, and return its path."""
        self._require_every_image("Give each an output, even where nothing was found.")
        with tempfile.TemporaryDirectory(dir=self.path.parent, prefix=".") as scratch:
            self._file_in(Path(scratch)).replace(self.path)
        self._is_finished = True
        return self.path

    def _file_in(self, scratch: Path) -> Path:
        file = scratch / f"predictions{ARCHIVE}"
        self._write(file)
        if self.path.suffix == ARCHIVE:
            return file
        with zipfile.ZipFile(file) as archive:
            if archive.namelist() != [TABLE]:
                raise Refused(f"Pictures and subsets do not fit in one table. Let the file's name end in {ARCHIVE}.")
            return Path(archive.extract(TABLE, scratch))
