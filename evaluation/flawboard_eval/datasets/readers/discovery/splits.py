"""What gives a subset's images their splits: folders, the names of label files, lists, or a data.yaml."""

from collections import defaultdict
from collections.abc import Sequence

from flawboard_eval.datasets.model import split_named, split_order
from flawboard_eval.datasets.patterns import cover_by_folder
from flawboard_eval.datasets.readers.class_lists import ClassList, is_listing
from flawboard_eval.datasets.readers.discovery.proposal import Proposal
from flawboard_eval.datasets.readers.formats.declaration import (
    CollectionFormat,
)
from flawboard_eval.datasets.readers.layout import Patterns
from flawboard_eval.datasets.readers.pairing import PathIndex, steps_in
from flawboard_eval.datasets.readers.places import shared_start, split_within
from flawboard_eval.datasets.readers.split_lists import HELD_OUT_LAST, photos_in
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry


def propose(
    proposal: Proposal, photos: list[Entry], files: list[Entry], class_lists: Sequence[ClassList]
) -> tuple[dict[str, Patterns], dict[str, Patterns]]:
    """The layout's `splits` and `split-lists`."""
    inventory = proposal.inventory
    splits = {photo: inventory.places(photo).split for photo in photos}
    settled: set[Entry] = set()
    for file in files:
        if isinstance(proposal.assigned[file].format, CollectionFormat):
            splits[file] = inventory.split_of(file)
            listed = proposal.photos_of[file] if splits[file] else []
            settled.update(listed)
            # The file's word counts, as where instances_val.json lists images in the folder `train`.
            splits |= {photo: None for photo in listed if splits[photo] != splits[file]}
    open_photos = [photo for photo in photos if splits[photo] is None and photo not in settled]
    named = {split: paths for class_list in class_lists for split, paths in class_list.split_paths.items()}
    lists = _claim_split_lists(proposal, open_photos, named) if open_photos else {}
    if not lists:
        splits |= _by_named_folders(open_photos, named)
    by_split = cover_by_folder({inventory.path_of(entry): split for entry, split in splits.items()})
    return {split: by_split[split] for split in sorted(by_split, key=split_order)}, lists


def _claim_split_lists(proposal: Proposal, photos: list[Entry], named: dict[str, list[str]]) -> dict[str, Patterns]:
    """Those that a data.yaml names, or else those called after a split, or else those that mention one."""
    inventory = proposal.inventory
    is_metadata = set(proposal.having(Role.METADATA)).__contains__
    texts = [entry for entry in inventory.others if entry.suffix == ".txt"]
    texts = [entry for entry in texts if entry not in proposal.assigned or is_metadata(entry)]
    if not texts:
        return {}
    text_index = PathIndex(texts, inventory.places)
    photo_index = PathIndex(photos, inventory.places)
    in_yaml = [
        (split, entry) for split, paths in named.items() for path in paths for entry in text_index.matching(path)
    ]
    called = [(split_named(entry.stem), entry) for entry in texts if is_listing(entry)]
    mentioning = [(split_within(entry.stem)[0], entry) for entry in texts]
    for candidates in (in_yaml, called, mentioning):
        found = [(split, entry) for split, entry in candidates if split and photos_in(entry, photo_index)]
        if found := _nearest(found, photos):
            proposal.give((entry for _, entry in found), Role.METADATA)
            lists = defaultdict(list)
            for split, entry in sorted(found, key=lambda pair: split_order(pair[0])):
                lists[split].append(inventory.path_of(entry))
            return dict(lists)
    return {}


def _nearest(lists: list[tuple[str, Entry]], photos: list[Entry]) -> list[tuple[str, Entry]]:
    """Products may number their photos alike, so the lists that share the most folders with these are theirs."""

    def nearness(entry: Entry) -> int:
        return len(shared_start([entry.folders, photos[0].folders]))

    best = max((nearness(entry) for _, entry in lists), default=0)
    return [(split, entry) for split, entry in lists if nearness(entry) == best]


def _by_named_folders(photos: list[Entry], named: dict[str, list[str]]) -> dict[Entry, str]:
    """A data.yaml may give its splits folders of any name. One folder for all of them is no split."""
    by_folder: dict[tuple[str, ...], str] = {}
    for split in sorted(named, key=lambda split: HELD_OUT_LAST.get(split, 1)):
        for path in named[split]:
            by_folder[tuple(step for step in steps_in(path) if step != "..")] = split
    found = {}
    for photo in photos:
        folders = tuple(folder.casefold() for folder in photo.folders)
        for steps, split in by_folder.items():
            if steps and folders[-len(steps) :] == steps:
                found[photo] = split
    return found if len(set(found.values())) > 1 else {}
