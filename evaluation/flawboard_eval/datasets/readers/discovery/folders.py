"""Photos that no label file or mask is about. Each needs a rule of the folders to be one."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from itertools import combinations

from flawboard_eval import limits
from flawboard_eval.datasets.readers.discovery.proposal import ClassFolder, Proposal
from flawboard_eval.datasets.readers.inventory import by_folder, evenly_spaced, size_of
from flawboard_eval.datasets.readers.places import Folders, Place, is_good, shared_start, words_of
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry

DERIVED = "They have the name of a picture beside them, with some words more."
SECOND_FOLDER = "Another folder holds the photos of this split or class."
INSIDE_CLASS = "They lie in a folder inside a class's folder."
TWINS = "They have the names of photos in other folders."
NO_MASKS = "Their folder has no masks, and those of the other defects have."
ODD = "They have no labels, and another format or size than the labelled photos beside them."
FEWEST_ALIKE = 4
MOST_WORDS = 12
SHARED_NAMES = 0.8  # From this share of names in common, a folder may hold other views of another's photos.


def doubt_derived_names(proposal: Proposal) -> None:
    """`x_overlay.png` beside `x.png` may be another photo, or that one with its labels drawn on it."""
    for pictures in by_folder(proposal.possible_photos()).values():
        names = {tuple(words_of(picture.stem)) for picture in pictures}
        derived = (picture for picture in proposal.undecided(pictures) if names.intersection(_shortened(picture.stem)))
        proposal.give(derived, Role.UNEXPLAINED, DERIVED)


def _shortened(stem: str) -> Iterator[tuple[str, ...]]:
    """The name without some words at its start or end. Numbers alone only count: `x_2` is not made from `x`."""
    words = tuple(words_of(stem))[:MOST_WORDS]
    for start, end in combinations(range(len(words) + 1), 2):
        dropped = (*words[:start], *words[end:])
        if any(word[0].isalpha() and sum(map(str.isdigit, word)) < 2 for word in dropped):
            yield words[start:end]


def doubt_odd_ones(proposal: Proposal) -> None:
    """Where the labelled photos of a folder have one format and size, an unlabelled one of another is suspect."""
    for pictures in by_folder(proposal.possible_photos()).values():
        labelled = [photo for photo in pictures if photo in proposal.label_of]
        free = proposal.undecided(pictures)
        if free and len(labelled) >= FEWEST_ALIKE:
            suffixes = {photo.suffix for photo in labelled}
            sizes = set(map(size_of, evenly_spaced(labelled, 4 * FEWEST_ALIKE)))
            odd = (
                picture
                for picture in free
                if picture.suffix not in suffixes or (len(sizes) == 1 and size_of(picture) not in {*sizes, None})
            )
            proposal.give(odd, Role.UNEXPLAINED, ODD)


def doubt_second_folders(proposal: Proposal) -> None:
    """`images/` and `vis/` mean the same, so only one of them can hold the photos."""
    rivals: dict[tuple[object, ...], list[list[Entry]]] = defaultdict(list)
    chosen = set(proposal.having(Role.PHOTO))
    doubted = set(proposal.having(Role.UNEXPLAINED)).intersection(proposal.candidates)
    for folder, pictures in by_folder((*proposal.possible_photos(), *doubted)).items():
        place = proposal.inventory.places.of(folder)
        rivals[place.above, place.split, place.below].append(pictures)
    for folders in rivals.values():
        weights = [(not proposal.label_of.keys().isdisjoint(pictures), len(pictures)) for pictures in folders]
        for pictures, weight in zip(folders, weights, strict=True):
            is_best = weight == max(weights) and weights.count(weight) == 1
            if not is_best and not weight[0] and not chosen.intersection(pictures):
                proposal.give(pictures, Role.UNEXPLAINED, SECOND_FOLDER)


def sort_into_classes(proposal: Proposal, pictures: list[Entry], without_good: bool) -> None:
    """Folders beside a `good` one are classes. `without_good`: so are any, where none is called good."""
    places = proposal.inventory.places
    folders = by_folder(pictures)
    has_splits = any(places.of(folder).split for folder in folders)
    for in_split in (True, False):
        members = {folder: places.of(folder) for folder in folders if bool(places.of(folder).split) == in_split}
        level = _level_of_good(members.values())
        may_guess = without_good and in_split == has_splits
        if level is None and may_guess:
            level = _level_without_good(members.values())
        if level is None:
            continue
        products: dict[Folders, dict[Folders, list[Entry]]] = defaultdict(dict)
        for folder, place in members.items():
            if len(place.below) > level:
                products[place.above + place.below[:level]][folder] = folders[folder]
        for product, held in products.items():
            nested = any(product[:depth] in products for depth in range(len(product)))
            if not nested:
                _sort_product(proposal, product, held, level)


def _level_of_good(places: Iterable[Place]) -> int | None:
    return min((level for place in places for level, name in enumerate(place.below) if is_good(name)), default=None)


def _level_without_good(places: Iterable[Place]) -> int | None:
    paths = {place.below for place in places if place.below}
    if len(paths) < 2:
        return None
    level = len(shared_start(paths))
    # Where the same folders recur within several, those within are the classes and those around them products.
    inner = Counter(path[level + 1] for path in paths if len(path) == level + 2)
    are_products = inner.total() == len(paths) and max(inner.values()) > 1
    level += are_products
    # Very many folders are parts or lots, and no classes.
    return level if len({path[level : level + 1] for path in paths}) < limits.LABEL_MAP_CLASSES else None


def _sort_product(proposal: Proposal, product: Folders, folders: dict[Folders, list[Entry]], level: int) -> None:
    places = proposal.inventory.places
    kinds = {folder: places.of(folder).below[level] for folder in folders}
    labelled = [picture for pictures in folders.values() for picture in pictures if picture in proposal.label_of]
    has_label_files = any(map(proposal.format_labelling, labelled))
    masked_kinds = {kinds[picture.folders] for picture in labelled}
    direct = {
        (places.of(folder).split, kind) for folder, kind in kinds.items() if len(places.of(folder).below) == level + 1
    }
    twins = _twins(proposal, folders, kinds)
    names = set(kinds.values())
    for folder, pictures in folders.items():
        kind = kinds[folder]
        place = places.of(folder)
        inner = place.below[level + 1 :]
        if has_label_files and not is_good(kind):
            continue
        if inner and ((place.split, kind) in direct or names.intersection(inner)):
            proposal.give(pictures, Role.UNEXPLAINED, INSIDE_CLASS)
        elif kind in twins:
            proposal.give(pictures, Role.UNEXPLAINED, TWINS)
        elif any(not is_good(other) for other in masked_kinds) and not (is_good(kind) or kind in masked_kinds):
            proposal.give(pictures, Role.UNEXPLAINED, NO_MASKS)
        proposal.give(pictures, Role.PHOTO)
        proposal.class_folders |= dict.fromkeys(pictures, ClassFolder(product, None if is_good(kind) else kind))


def _twins(proposal: Proposal, folders: Mapping[Folders, list[Entry]], kinds: Mapping[Folders, str]) -> set[str]:
    """Folders whose names are those of the other classes' photos, although each photo has a name of its own.

    In MVTec AD every class counts from 000, and then no name says anything.
    """
    places = proposal.inventory.places
    names: dict[str, set[tuple[str | None, str]]] = defaultdict(set)
    for folder, pictures in folders.items():
        names[kinds[folder]] |= {(places.of(folder).split, picture.stem.casefold()) for picture in pictures}
    holders = Counter(name for held in names.values() for name in held)
    repeats = holders.total() - len(holders)
    twins = set()
    for kind, held in names.items():
        shared = sum(holders[name] > 1 for name in held)
        others_are_distinct = len(names) > 2 and shared == repeats and max(holders[name] for name in held) <= 2
        if not is_good(kind) and others_are_distinct and shared >= SHARED_NAMES * len(held):
            twins.add(kind)
    largest = max((len(names[kind]) for kind in twins), default=0)
    return {kind for kind in twins if len(names[kind]) == largest}


def take_unlabelled(proposal: Proposal, labels_apart: bool) -> None:
    """Pictures beside labelled photos, and the one folder of a split that has no labels."""
    places = proposal.inventory.places
    labelled_folders = {photo.folders for photo in proposal.label_of}
    known = {places(photo) for photo in proposal.having(Role.PHOTO)}
    known_splits = {(place.above, place.split) for place in known}
    known_subsets = {place.above for place in known}
    known_belows = {place.below for place in known}
    with_classes = {(places(photo).above, places(photo).split) for photo in proposal.class_folders}
    free = by_folder(proposal.undecided(proposal.candidates))
    folders_in_split = Counter((places.of(folder).above, places.of(folder).split) for folder in free)
    has_splits = any(split for _, split in (*known_splits, *folders_in_split))
    for folder, pictures in free.items():
        place = places.of(folder)
        split = (place.above, place.split)
        is_usual = not place.below or place.below in known_belows or folders_in_split[split] == 1 or labels_apart
        is_new_split = split not in known_splits and bool(place.split or not has_splits) and is_usual
        # A download with the hidden labels has its decoys beside the folders of the classes.
        is_beside_classes = place.split and split in with_classes and not place.below
        if (
            folder in labelled_folders
            or is_beside_classes
            or (is_new_split and (not known or place.above in known_subsets))
        ):
            proposal.give(pictures, Role.PHOTO)
