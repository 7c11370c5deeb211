"""What every layout reader starts from: the files, the user's hints, and the steps that they all take."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import MASK, THERMAL, VISIBLE, WHOLE, Sample, split_named
from flawboard_eval.datasets.readers.places import place_of, short_names
from flawboard_eval.io.images import upright_size
from flawboard_eval.io.names import PHOTO_SUFFIXES, under, without_suffix
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import spread
from flawboard_eval.refusals import Refused, brief

ENDINGS = {
    MASK: re.compile(r"(.+?)[_.-](mask\d*|gt|label|seg)", re.IGNORECASE),
    THERMAL: re.compile(r"(.+?)[_.-](thermal|th|ir|t)", re.IGNORECASE),
    VISIBLE: re.compile(r"(.+?)[_.-](rgb|vis|visible|v)", re.IGNORECASE),
}
CLASS_LISTS = ("classes.txt", "class_names.txt", "classes.names", "obj.names", "_darknet.labels")
LABEL_LINE = re.compile(r"\s*\d+(\.0*)?([ \t,;]+-?[\d.,eE+-]+){4}")


def is_listing(entry: Entry) -> bool:
    """Whether a text file lists classes or a split's images. An image called test.jpg has labels called test.txt."""
    return bool(entry.name.lower() in CLASS_LISTS or split_named(entry.stem)) and not LABEL_LINE.match(entry.text())


@dataclass(frozen=True)
class Hints:
    """What the files may not say for themselves."""

    classes: tuple[str, ...] = ()  # In order of index. For label maps, the background comes first.
    colors: tuple[int, ...] = ()  # 0xRRGGBB for each class, background first.

    @classmethod
    def parse(
        cls,
        classes: str | Iterable[str] | None = None,
        colors: str | Iterable[str] | None = None,
        layout_file: str = "",
        roles: object = None,
    ) -> Hints:
        names, spelt = _items(classes), [color.removeprefix("#") for color in _items(colors)]
        for color in spelt:
            if not re.fullmatch(r"[0-9a-fA-F]{6}", color):
                raise Refused(f"“{brief(color)}” is not a colour. Write six hex digits, such as ff0000.")
        values = tuple(int(color, 16) for color in spelt)
        if len(set(names)) < len(names) or len(set(values)) < len(values):
            raise Refused("Each class needs a name and a colour of its own.")
        return cls(names, values)


def _items(listed: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, listed.split(",") if isinstance(listed, str) else listed or ())))


class Partners:
    """Finds the image that a label, mask or thermal file belongs to."""

    def __init__(self, photos: Iterable[Entry]) -> None:
        self._by_stem: dict[str, list[Entry]] = defaultdict(list)
        self._by_place: dict[tuple[str, tuple[str, ...]], list[Entry]] = defaultdict(list)
        for photo in photos:
            for stem in {photo.stem.casefold(), _without_ending(photo.stem, VISIBLE).casefold()}:
                self._by_stem[stem].append(photo)
                self._by_place[stem, place_of(photo.folders).plain].append(photo)

    def of(self, file: Entry, role: str = MASK, stem: str | None = None) -> Entry | None:
        place = place_of(file.folders)
        whole = stem or file.stem
        stems = dict.fromkeys(name.casefold() for name in (whole, _without_ending(whole, role), without_suffix(whole)))
        for name in stems:
            found = self._by_place.get((name, place.plain)) or self._by_stem.get(name, [])[:8]
            found = [photo for photo in found if photo != file]
            if place.split:
                found = [photo for photo in found if place_of(photo.folders).split in (place.split, None)]
            elif len(found) > 1:  # MVTec's masks name no split, and belong to the test images.
                found = [photo for photo in found if place_of(photo.folders).split == "test"]
            if len(found) == 1:
                return found[0]
        return None


def _without_ending(stem: str, role: str) -> str:
    return match[1] if (match := ENDINGS[role].fullmatch(stem)) else stem


@dataclass
class Scan:
    entries: list[Entry]
    hints: Hints
    wanted: str | None
    findings: list[Finding] = field(default_factory=list)
    skipped: set[str] = field(default_factory=set)

    def ending_in(self, *suffixes: str) -> list[Entry]:
        return [entry for entry in self.entries if entry.suffix in suffixes]

    @cached_property
    def pictures(self) -> dict[str, list[Entry]]:
        """Every picture file by its role, which its folder or the ending of its name gives."""
        by_role: dict[str, list[Entry]] = {VISIBLE: [], THERMAL: [], MASK: []}
        for entry in self.ending_in(*PHOTO_SUFFIXES, ".npy"):
            role = place_of(entry.folders).role or VISIBLE
            if role in by_role and (role != VISIBLE or entry.suffix != ".npy"):
                by_role[role].append(entry)
        partners = Partners(by_role[VISIBLE])
        labelled = {entry.stem.casefold() for entry in self.ending_in(".txt", ".xml")}
        photos: list[Entry] = []
        for entry in by_role[VISIBLE]:
            possible = () if entry.stem.casefold() in labelled else (MASK, THERMAL)
            roles = (role for role in possible if ENDINGS[role].fullmatch(entry.stem))
            role = next((role for role in roles if partners.of(entry, role)), VISIBLE)
            (photos if role == VISIBLE else by_role[role]).append(entry)
        if not photos and by_role[THERMAL]:  # A thermal camera alone.
            return {VISIBLE: by_role[THERMAL], THERMAL: [], MASK: by_role[MASK]}
        return by_role | {VISIBLE: photos}

    def samples(self, photos: list[Entry]) -> dict[Entry, Sample]:
        """An unlabelled sample for each photo, placed by its folders or else by the split lists."""
        places = {photo: place_of(photo.folders) for photo in photos}
        if any(place.split for place in places.values()):  # Then a picture at the top illustrates the README.
            places = {photo: place for photo, place in places.items() if place.split or place.role}
        subsets = short_names({place.subset for place in places.values()})
        inner = short_names({"/".join(place.below) for place in places.values() if not place.split})
        thermal, listed = self.thermal_of(list(places)), self._split_lists()
        samples = {}
        for photo, place in places.items():
            below = "/".join(place.below) if place.split else inner["/".join(place.below)]
            split = place.split or (listed.get(photo.stem.casefold(), "unlisted") if listed else WHOLE)
            files = {VISIBLE: photo} | ({THERMAL: thermal[photo]} if photo in thermal else {})
            name = under(below, photo.name)
            samples[photo] = Sample(subsets[place.subset], split, name, files=files)
            if split == "unlisted":
                self.note(samples[photo], "unlisted")
        paths = Counter(sample.path for sample in samples.values())
        return {  # Two folders with one meaning, such as val and valid, may hold the same name.
            photo: replace(sample, name=photo.path) if paths[sample.path] > 1 else sample
            for photo, sample in samples.items()
        }

    def thermal_of(self, photos: list[Entry]) -> dict[Entry, Entry]:
        partners = Partners(photos if self.pictures[THERMAL] else ())
        return {photo: file for file in self.pictures[THERMAL] if (photo := partners.of(file, THERMAL))}

    def _split_lists(self) -> dict[str, str]:
        """The split of each stem, from files such as train.txt and ImageSets/Main/val.txt."""
        listed: dict[str, str] = {}
        for entry in self.ending_in(".txt"):
            if (split := split_named(entry.stem)) and is_listing(entry):
                for line in filter(None, map(str.strip, entry.text().splitlines())):
                    for name in (line, line.split()[0]):  # A second column may name the label file.
                        stem = without_suffix(re.split(r"[/\\]", name)[-1]).casefold()
                        # An image in two lists goes to the one that is held out.
                        listed[stem] = (
                            split if listed.get(stem, "train") == "train" or split == "test" else listed[stem]
                        )
        return listed

    def class_list(self) -> tuple[str, ...]:
        files = [entry for entry in self.entries if entry.name.lower() in CLASS_LISTS and is_listing(entry)]
        return self.hints.classes or (_items(files[0].text().splitlines()) if files else ())

    def wants(self, splits: Iterable[str]) -> set[str]:
        """Those of the splits that are worth reading."""
        present = set(splits)
        wanted = present & {self.wanted, split_named(self.wanted or "")} or present
        self.skipped |= present - wanted
        return wanted

    def measure(self, samples: list[Sample]) -> list[Sample]:
        """Fill in the sizes that the labels do not give, from the images' headers."""

        def measured(sample: Sample) -> Sample | Finding:
            if sample.width and sample.height:
                return sample
            if VISIBLE not in sample.files:
                return Finding.about(sample, "unreadable-labels", "No width and height, and no image to measure.")
            try:
                width, height = upright_size(sample.files[VISIBLE])
            except Refused as error:
                return Finding.about(sample, "unreadable-image", str(error))
            return replace(sample, width=width, height=height)

        results = list(spread(measured, samples, batch=64))
        self.findings += [result for result in results if isinstance(result, Finding)]
        return [new if isinstance(new, Sample) else old for old, new in zip(samples, results, strict=True)]

    def note(self, sample: Sample, check: str, detail: str = "", label: str = "") -> None:
        self.findings.append(Finding.about(sample, check, detail, label))

    def orphan(self, file: Entry, detail: str = "") -> None:
        self.findings.append(Finding("orphan-labels", file.path, place_of(file.folders).split_or_whole, detail))
