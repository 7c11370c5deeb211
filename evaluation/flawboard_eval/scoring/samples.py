"""Parts for a task's sample submission: a valid file that knows nothing of the labels."""

import csv
import io
from collections.abc import Callable, Iterable

from flawboard_eval.datasets.export import write_zip
from flawboard_eval.datasets.model import Dataset, Sample
from flawboard_eval.io.names import under

NAME = "sample-submission"

type File = tuple[str, bytes]


def sample_table(dataset: Dataset, heading: str, value_for: Callable[[Sample], float | str]) -> File:
    """A CSV file with a row for each image."""
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow(("image", heading))
    for sample in dataset.samples:
        name = under(sample.subset, sample.name)
        # A leading "./" keeps a name that starts with "=" from being a formula in a spreadsheet.
        table.writerow((name if name[0].isalnum() else f"./{name}", value_for(sample)))
    return f"{NAME}.csv", text.getvalue().encode()


def sample_archive(files: Iterable[File]) -> File:
    archive = io.BytesIO()
    write_zip(files, archive)
    return f"{NAME}.zip", archive.getvalue()
