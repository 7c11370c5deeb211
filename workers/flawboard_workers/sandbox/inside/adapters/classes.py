"""A network's classes, matched to a track's by name."""

import re
import unicodedata
from collections.abc import Sequence

from ..contract import EntryError

type Names = Sequence[str | None]

NO_DEFECT = re.compile(
    r"background|bg|unlabell?ed|good|ok|normal|free|pass(ed)?|negatives?|nominal|flawless|defectfree|undamaged|uncracked"
    r"|(no|non|not|without)(defect|anomal|crack|damage|fault|flaw|object)\w*"
)
SINGLE_CLASS = "item"  # What Ultralytics calls the one class of a model that was trained with `single_cls`.


def means_no_defect(name: str | None) -> bool:
    return name is None or bool(NO_DEFECT.fullmatch(_letters(name)))


def match_classes(own: Names, track: Sequence[str], no_defect: int | None) -> list[int | None]:
    """Each of the network's classes as an index into the track's. `no_defect` is that of its background or “good”."""
    defects = [index for index in range(len(track)) if index != no_defect]
    if list(own) == [SINGLE_CLASS] and len(defects) == 1:
        return [defects[0]]
    matches = []
    for name in own:
        index = None if name is None else _index_of(name, track)
        matches.append(no_defect if index is None and means_no_defect(name) else index)
    return matches


def require_matching(own: Names, track: Sequence[str], no_defect: int | None) -> None:
    """A network may know more classes than the track, or fewer. Both at once means that a name is wrong."""
    matches = match_classes(own, track, no_defect)
    strange = [name for name, index in zip(own, matches, strict=True) if index is None and not means_no_defect(name)]
    missed = [name for index, name in enumerate(track) if index not in (*matches, no_defect)]
    if missed and (strange or all(index in (None, no_defect) for index in matches)):
        raise EntryError(
            f"The model's classes ({listed(strange or own)}) are not this track's ({listed(track)}). Classes are "
            "matched by name. Zip the ONNX file with a model.yaml whose `classes` gives the track's name for each of "
            "the model's classes, in the model's order, and null for each that is to be ignored."
        )
    if strange:
        print(f"These classes of the model are not the track's, and are ignored: {listed(strange)}.")
    if missed:
        print(f"The model never predicts these classes of the track: {listed(missed)}.")


def listed(names: Sequence[object], most: int = 20) -> str:
    shown = ", ".join(str(name)[:80] for name in names[:most])
    return f"{shown} and {len(names) - most} more" if len(names) > most else shown


def _letters(name: str) -> str:
    return re.sub(r"[\W_]+", "", unicodedata.normalize("NFKC", name).casefold())


def _index_of(name: str, track: Sequence[str]) -> int | None:
    """The exact name, or else the only one that differs in no more than case, spaces and punctuation."""
    if name in track:
        return track.index(name)
    alike = [index for index, other in enumerate(track) if _letters(other) == _letters(name) != ""]
    return alike[0] if len(alike) == 1 else None
