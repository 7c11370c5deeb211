"""What earlier downloads have left in a folder. Each keeps a record there of the files that it wrote."""

from pathlib import Path
from urllib.parse import quote

from flawboard_eval.refusals import Refused


def record_in(folder: Path, dataset: str, split: str, layout: str | None, good_only: bool) -> Path:
    name = quote(f"{dataset}-{split}-{layout or 'own'}-{good_only}", safe="")
    return folder / f".{name}.json"


def require_unmixed(folder: Path, dataset: str, splits: list[str], good_only: bool) -> None:
    """A download may follow one of the same dataset, in any version, if both have the same kind of training split."""
    records = {kind: [record.name for record in folder.glob(f".*-{kind}.json")] for kind in (True, False)}
    names = records[True] + records[False]
    own = tuple(quote(f".{dataset}-{split}-", safe="") for split in splits)
    if names and not any(name.startswith(own) for name in names):
        held = "a download of another dataset"
    elif any(name.startswith(f".{dataset}-train-") for name in records[not good_only]):
        held = "a training split with defective images" if good_only else "a defect-free training split"
    else:
        return
    raise Refused(f"{folder} holds {held}, and this download would mix with it. Name a new folder.")
