"""Which photo a label file, a mask or a thermal frame belongs to."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable

from flawboard_eval.datasets.readers.places import Folders, Places
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.names import without_suffix
from flawboard_eval.io.tree import Entry

ENDINGS = {
    Role.MASK: re.compile(r"(.+?)[_.-](mask\d*|gt|label|seg)", re.IGNORECASE),
    Role.THERMAL: re.compile(r"(.+?)[_.-](thermal|th|ir|t)", re.IGNORECASE),
    Role.RANGE: re.compile(r"(.+?)[_.-](xyz|range|depth)", re.IGNORECASE),
    Role.PHOTO: re.compile(r"(.+?)[_.-](rgb|vis|visible|v)", re.IGNORECASE),
}
LAST_WORD = re.compile(r"(.+)[_. -][^\W\d_]+\d?")
FIRST_WORD = re.compile(r"[^\W\d_]{2,}[_. -](.+)")
MOST_NAMESAKES = 256  # Among more photos of one name than this, only the folders can tell which is meant.


def without_ending(stem: str, role: Role) -> str:
    match = ENDINGS[role].fullmatch(stem)
    return match[1] if match else stem


def derived_from(stem: str) -> list[str]:
    """The stems from which a word more would make this one, as `x` makes `x_overlay` and `pred_x`."""
    matches = (LAST_WORD.fullmatch(stem), FIRST_WORD.fullmatch(stem))
    return [without_suffix(match[1]) for match in matches if match]


def _only_best[Score: (int, tuple[int, ...])](photos: list[Entry], score: Callable[[Entry], Score]) -> list[Entry]:
    if len(photos) < 2:
        return photos
    scores = list(map(score, photos))
    best = max(scores)
    return [photo for photo, own in zip(photos, scores, strict=True) if own == best]


class Partners:
    """Finds a photo by the name of a file that is about it alone."""

    def __init__(self, photos: Iterable[Entry], places: Places) -> None:
        self._places = places
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        self._by_place: dict[tuple[str, Folders], list[Entry]] = defaultdict(list)
        self._inhabited: set[Folders] = set()
        self._photos: set[str] = set()
        for photo in photos:
            self._photos.add(photo.path)
            plain = places(photo).plain
            self._inhabited.add(plain)
            for stem in {photo.stem.casefold(), without_ending(photo.stem, Role.PHOTO).casefold()}:
                self._by_stem[stem].append(photo)
                self._by_place[stem, plain].append(photo)

    def of(self, file: Entry, role: Role = Role.MASK, stem: str | None = None) -> Entry | None:
        found = self.candidates(file, role, stem)
        return found[0] if len(found) == 1 else None

    def candidates(self, file: Entry, role: Role = Role.MASK, stem: str | None = None) -> list[Entry]:
        """The photos that it could equally well belong to."""
        plain = self._places(file).plain
        whole = stem or file.stem
        stems = [name.casefold() for name in dict.fromkeys((whole, without_ending(whole, role), without_suffix(whole)))]
        # MVTec LOCO keeps the masks of `crack/007.png` in a folder `crack/007`, where their names only count them.
        in_own_folder = [(plain[-1], plain[:-1])] if plain and not self._has_own_photos(file) else []
        for key in (*in_own_folder, *((name, plain) for name in stems)):
            if found := self._in_split(file, self._by_place.get(key, [])):
                return [photo for photo in found if photo.stem.casefold() == key[0]] or found
        for name in stems:
            if found := self._elsewhere(file, name):
                return found
        return []

    def beside(self, file: Entry) -> list[Entry]:
        """The photos of the same name in the same folder, with other file endings."""
        namesakes = self._by_place.get((file.stem.casefold(), self._places(file).plain), [])
        return [photo for photo in namesakes if photo != file and photo.folders == file.folders]

    def of_derived(self, file: Entry, role: Role = Role.MASK) -> Entry | None:
        """As `of`, where the file's name may have any word more than its photo's."""
        found = (self.of(file, role, stem) for stem in (file.stem, *derived_from(file.stem)))
        return next(filter(None, found), None)

    def _has_own_photos(self, file: Entry) -> bool:
        """Whether its folders are those of some photos. For a file that may itself be one, that says nothing."""
        return file.path not in self._photos and self._places(file).plain in self._inhabited

    def _elsewhere(self, file: Entry, stem: str) -> list[Entry]:
        """Namesakes in other folders, those with the most words in common: `bad_masks` is nearer `bad` than `good`."""
        plain = self._places(file).plain
        namesakes = self._by_stem.get(stem, [])
        if len(namesakes) > MOST_NAMESAKES:
            return []
        if self._has_own_photos(file):  # Its photo would be here or below. One in another class's folder is not it.
            namesakes = [photo for photo in namesakes if self._places(photo).plain[: len(plain)] == plain]
        words = self._places(file).words

        def nearness(photo: Entry) -> tuple[int, ...]:
            photo_words = self._places(photo).words
            return len(words & photo_words), photo_words <= words

        return _only_best(self._in_split(file, namesakes), nearness)

    def _in_split(self, file: Entry, photos: list[Entry]) -> list[Entry]:
        split = self._places(file).split
        photos = [photo for photo in photos if photo != file]
        if split:
            return [photo for photo in photos if self._places(photo).split in (split, None)]
        # MVTec's masks name no split, and belong to the test images.
        return _only_best(photos, lambda photo: int(self._places(photo).split == "test"))


def _folded(path: str) -> str:
    """Windows ignores case, and word processors and web pages put in no-break spaces."""
    return path.casefold().replace("\xa0", " ")


def steps_in(path: str) -> list[str]:
    """The folders and the name in a path that a label file or a list gives, in lower case."""
    steps = re.split(r"[/\\]", _folded(unicodedata.normalize("NFC", path)).strip())
    return [step for step in steps if step not in ("", ".")] or [""]


class PathIndex:
    """Finds photos by a path that may begin anywhere, or on another machine."""

    def __init__(self, photos: Iterable[Entry], places: Places) -> None:
        self._places = places
        self._by_tail: dict[tuple[str, ...], list[Entry]] = defaultdict(list)
        for photo in photos:
            *folders, name = _folded(photo.path).split("/")
            for last in {name, without_suffix(name)}:
                for depth in range(len(folders) + 1):
                    self._by_tail[*folders[depth:], last].append(photo)

    def matching(self, path: str) -> list[Entry]:
        """Those whose paths end most like it."""
        steps = steps_in(path)[-12:]
        tails = (self._by_tail.get(tuple(steps[depth:])) for depth in range(len(steps)))
        return next(filter(None, tails), [])

    def listed_in(self, file: Entry, path: str, split: str | None) -> Entry | None:
        """The photo that a label file means: beside it, or else nearest in subset and split."""
        steps = steps_in(path)
        beside = (*map(_folded, file.folders), *steps)
        for photo in self._by_tail.get(beside, []):
            if len(photo.folders) == len(beside) - 1:
                return photo
        here = self._places(file)

        def nearness(photo: Entry) -> tuple[int, ...]:
            place = self._places(photo)
            within = place.plain[: len(here.plain)] == here.plain
            return place.role in (None, Role.PHOTO), within, bool(split) and place.split == split, -len(place.plain)

        found = self.matching(path)
        if here.split:
            found = [photo for photo in found if self._places(photo).split in (None, split)]
        found = _only_best(found, nearness)
        return found[0] if len(found) == 1 else None

    def only(self, path: str) -> Entry | None:
        """The picture at a whole path. Its name alone will not do, since tables list many of one name."""
        steps = steps_in(path)
        for picture in sorted(self.matching(path), key=lambda picture: len(picture.path)):
            own = _folded(picture.path).split("/")[:-1]
            shared = min(len(own), len(steps) - 1)
            if own[len(own) - shared :] == steps[len(steps) - 1 - shared : -1]:
                return picture
        return None
