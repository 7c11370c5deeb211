"""Label files, and the photos that they are about."""

from collections import defaultdict
from collections.abc import Iterable

from flawboard_eval.datasets.appearance import Appearance
from flawboard_eval.datasets.model import split_named
from flawboard_eval.datasets.readers.class_lists import is_listing
from flawboard_eval.datasets.readers.discovery.proposal import Proposal
from flawboard_eval.datasets.readers.formats import coco, format_of, yolo
from flawboard_eval.datasets.readers.formats.declaration import CollectionFormat, LabelFormat, ListingFormat
from flawboard_eval.datasets.readers.pairing import Partners, PathIndex, steps_in
from flawboard_eval.datasets.readers.places import shared_start
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry

SAMPLE_SUBMISSION = "It is a sample submission, not labels."
OTHER_SPLIT = "It labels a split that is not being read."
UNLISTED = "The dataset's table does not list them."


def recognise(proposal: Proposal) -> dict[LabelFormat, list[Entry]]:
    inventory = proposal.inventory
    files: dict[LabelFormat, list[Entry]] = defaultdict(list)
    for entry in proposal.undecided(inventory.others):
        format = format_of(entry)
        if format is None and len(inventory.entries) == 1 and entry.suffix == ".json":
            format = coco.FORMAT  # A lone file is read whatever it holds, so that the user hears what is wrong with it.
        if isinstance(format, CollectionFormat) and format.also_for_submissions and "submission" in entry.stem.lower():
            proposal.give([entry], Role.LEFT_OUT, SAMPLE_SUBMISSION)
        elif format:
            files[format].append(entry)
    return files


def skip_other_splits(proposal: Proposal, files: list[Entry], wanted: str | None) -> set[str]:
    """Leave out the files of other splits unparsed, if one is of the split that is wanted. Returns those splits."""
    splits = {entry: proposal.inventory.split_of(entry) for entry in files}
    kept = set(splits.values()) & {wanted, split_named(wanted or "")} - {None}
    skipped = {entry: split for entry, split in splits.items() if kept and split and split not in kept}
    proposal.give(skipped, Role.LEFT_OUT, OTHER_SPLIT)
    return set(skipped.values())


def claim(proposal: Proposal, format: LabelFormat, files: list[Entry]) -> None:
    files = proposal.undecided(files)
    if files and isinstance(format, CollectionFormat):
        _claim_many(proposal, format, files)
    elif files and isinstance(format, ListingFormat):
        _claim_listed(proposal, format, files)
    elif files:
        _claim_each(proposal, format, files)


def _leave_out_if_superseded(proposal: Proposal, file: Entry, format: LabelFormat, photos: list[Entry]) -> bool:
    """Leave the file out if a format that is preferred labels all of its photos."""
    if not photos or not all(photo in proposal.label_of for photo in photos):
        return False
    preferred = proposal.format_labelling(photos[0])
    if preferred is not format:
        source = f"{preferred.title} files" if preferred else "masks"
        proposal.give([file], Role.LEFT_OUT, f"They are {format.title} files of photos that {source} label.")
    return preferred is not format


def _claim_many(proposal: Proposal, format: CollectionFormat, files: list[Entry]) -> None:
    inventory = proposal.inventory
    index = PathIndex(proposal.possible_photos(), inventory.places)
    for file in files:
        photos = [photo for photo in inventory.photos_listed_in(file, format, index) if photo]
        if not _leave_out_if_superseded(proposal, file, format, photos):
            proposal.attach(file, Role.LABELS, photos, format)


def _claim_listed(proposal: Proposal, format: ListingFormat, files: list[Entry]) -> None:
    """VisA and Real-IAD ship several tables of the same photos. The one with the shortest path is the standard."""
    inventory = proposal.inventory
    free = {*proposal.undecided(inventory.pictures), *proposal.having(Role.PHOTO), *proposal.having(Role.MASK)}
    index = PathIndex(free, inventory.places)
    taken: set[tuple[str, ...]] = set()
    for file in sorted(files, key=lambda file: (len(file.path), file.path)):
        images = inventory.listing(file, format)
        paths = {tuple(steps_in(image.path)) for image in images}
        if paths & taken:
            proposal.give([file], Role.LEFT_OUT, "They are other tables of the same photos.")
            continue
        taken |= paths
        paired = {image: index.only(image.path) for image in images}
        photos = {image: photo for image, photo in paired.items() if photo}
        proposal.attach(file, Role.LABELS, list(photos.values()), format)
        for image, photo in photos.items():
            if mask := image.mask and index.only(image.mask):
                proposal.attach(mask, Role.MASK, [photo])
    starts = set()
    for file in files:
        if listed := proposal.photos_of.get(file):
            starts.add(shared_start({photo.folders for photo in listed}))
    for start in starts:
        within = (picture for picture in proposal.candidates if picture.folders[: len(start)] == start)
        proposal.give(within, Role.UNEXPLAINED, UNLISTED)


def _claim_each(proposal: Proposal, format: LabelFormat, files: list[Entry]) -> None:
    inventory = proposal.inventory
    partners = Partners(proposal.possible_photos(), inventory.places)
    for file in files:
        photos = choose_photo(proposal, inventory.photos_named_like(file, format, partners))
        if not _leave_out_if_superseded(proposal, file, format, photos):
            proposal.attach(file, Role.LABELS, photos, format)


def choose_photo(proposal: Proposal, namesakes: list[Entry]) -> list[Entry]:
    """The one that a label file or mask is for, if that can be told. If not, the owner is asked."""
    if len(namesakes) < 2:
        return namesakes
    decided = [picture for picture in namesakes if picture in proposal.assigned]
    appearances = proposal.inventory.appearances(namesakes)
    unlike_masks = (Appearance.PHOTO, Appearance.PLAIN, Appearance.FLAT)
    photos = [
        picture for picture, appearance in zip(namesakes, appearances, strict=True) if appearance is Appearance.PHOTO
    ]
    others = [picture for picture, appearance in zip(namesakes, appearances, strict=True) if appearance in unlike_masks]
    chosen = [picture for picture in decided if proposal.assigned[picture].role is Role.PHOTO]
    best = chosen or photos or others or namesakes
    if len(best) == 1:
        return best
    proposal.give(best, Role.UNEXPLAINED, "They have the name of another picture, and a label could be for either.")
    return []


def yolo_files(proposal: Proposal) -> list[Entry]:
    """Text files named after a photo, where any of them holds a label. An empty one says that there is no defect."""
    inventory = proposal.inventory
    texts = [entry for entry in proposal.undecided(inventory.others) if entry.suffix == ".txt"]
    texts = [entry for entry in texts if not is_listing(entry)]
    partners = Partners(proposal.possible_photos() if texts else (), inventory.places)
    paired = {entry for entry in texts if partners.candidates(entry)}
    if not _any_labels(paired):
        return []
    in_label_folder = (entry for entry in texts if inventory.places(entry).role is Role.MASK)
    likely = paired.union(in_label_folder)
    return [entry for entry in texts if entry in likely or yolo.recognises(entry)]


def _any_labels(texts: Iterable[Entry]) -> bool:
    return any(yolo.recognises(entry) for entry in texts if entry.size)
