"""Predictions that are one picture per image, such as anomaly maps and label maps: which file is whose."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import SupportsIndex

from numpy.typing import ArrayLike

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.io.images import Raster, Size, as_raster, decoding, read_header, read_raster
from flawboard_eval.io.names import PHOTO_SUFFIXES
from flawboard_eval.io.resizing import fits_within
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Faults, Refused, brief, some


@dataclass(frozen=True)
class Picture:
    name: str
    read: Callable[[], Raster]  # Refuses one that is not its image's size, unless it is smaller and may be.


def picture_files(files: Iterable[Entry]) -> list[Entry]:
    return [entry for entry in files if entry.suffix in (*PHOTO_SUFFIXES, ".npy")]


def from_files(
    files: list[Entry], catalog: Catalog, what: str, faults: Faults, may_be_smaller: bool = False
) -> dict[int, Picture]:
    """A picture for every image of the catalog, in its order; whatever is missing or left over is a fault."""
    read = _read_up_to if may_be_smaller else read_raster
    found: dict[int, Picture] = {}
    for entry, image in zip(files, catalog.by_paths([entry.path for entry in files]), strict=True):
        if isinstance(image, Refused):
            faults.add("unknown", str(image))
        elif image != ELSEWHERE:
            _claim(found, image, Picture(str(entry), partial(read, entry, catalog.size(image))), faults)
    return _complete(found, catalog, what, faults)


def _read_up_to(entry: Entry, size: Size) -> Raster:
    """One that is too large is refused by its header, as one of the wrong size."""
    raw = entry.read()
    width, height = read_header(raw, entry).upright_size
    return read_raster(Entry.of(entry.path, raw), (height, width) if fits_within((height, width), size) else size)


def from_arrays(
    arrays: Mapping[object, ArrayLike], catalog: Catalog, what: str, faults: Faults, may_be_smaller: bool = False
) -> dict[int, Picture]:
    found: dict[int, Picture] = {}
    for key, image in zip(arrays, identify_keys(arrays, catalog), strict=True):
        if isinstance(image, Refused):
            faults.add("unknown", str(image))
        elif image != ELSEWHERE:
            name = f"The {what} for {brief(key)}"
            read = partial(_array, arrays, key, catalog.size(image), name, may_be_smaller)
            _claim(found, image, Picture(name, read), faults)
    return _complete(found, catalog, what, faults)


def identify_keys(keys: Iterable[object], catalog: Catalog) -> list[int | Refused]:
    """A dict's keys are ids if they are integers, and otherwise names or paths."""
    return catalog.identify(
        [(None, int(key), None) if isinstance(key, SupportsIndex) else (str(key), None, None) for key in keys]
    )


def _array(arrays: Mapping[object, ArrayLike], key: object, size: Size, name: str, may_be_smaller: bool) -> Raster:
    with decoding(name):
        if may_be_smaller:
            raster = as_raster(arrays[key], None, name)
            if fits_within(raster.pixels.shape, size):
                return raster
        return as_raster(arrays[key], size, name)


def _claim(found: dict[int, Picture], image: int, picture: Picture, faults: Faults) -> None:
    if found.setdefault(image, picture) is not picture:
        faults.add("twice", f"{found[image].name} and {picture.name} are for the same image, which is given twice.")


def _complete(found: dict[int, Picture], catalog: Catalog, what: str, faults: Faults) -> dict[int, Picture]:
    require_all(found, catalog, what, faults)
    return dict(sorted(found.items()))


def require_all(found: Iterable[int], catalog: Catalog, what: str, faults: Faults) -> None:
    if missing := sorted(set(range(len(catalog))).difference(found)):
        names = some((catalog.names[image] for image in missing), 5)
        faults.add(
            "missing", f"Every image needs a {what}, but {len(missing):,} of {len(catalog):,} are missing: {names}."
        )
