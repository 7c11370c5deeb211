"""Propose a layout. A picture is a photo only where a rule says so; any that no rule takes is unexplained."""

import re
from collections import defaultdict
from collections.abc import Mapping

from flawboard_eval.datasets.patterns import cover, cover_by_folder
from flawboard_eval.datasets.readers.assigning import NO_RULE, OTHER_FILE, SUBSET_ROLES, Assignment, yields
from flawboard_eval.datasets.readers.class_lists import ClassList, class_list_in, is_metadata_table
from flawboard_eval.datasets.readers.discovery import companions, folders, label_files, splits
from flawboard_eval.datasets.readers.discovery.proposal import Proposal
from flawboard_eval.datasets.readers.discovery.subsets import class_list_of, products_of
from flawboard_eval.datasets.readers.formats import FORMATS, coco, yolo
from flawboard_eval.datasets.readers.formats.declaration import LabelFormat
from flawboard_eval.datasets.readers.inventory import ARRAY_SUFFIX, Inventory, is_picture
from flawboard_eval.datasets.readers.layout import Hints, Layout, SubsetLayout
from flawboard_eval.datasets.readers.places import Folders, short_names
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.names import name_key, plain_name
from flawboard_eval.io.tree import Entry

METADATA_NAME = re.compile(r"meta[ _-]?dat|(?<![a-z])meta(?![a-z])", re.IGNORECASE)


def propose_layout(
    inventory: Inventory, chosen: Mapping[Entry, Role], hints: Hints, wanted: str | None
) -> tuple[Layout, set[str]]:
    """The layout, and the splits whose label files it leaves out because only `wanted` is to be read."""
    proposal = Proposal.starting_from(chosen, inventory)
    files = label_files.recognise(proposal)
    skipped = label_files.skip_other_splits(proposal, files[coco.FORMAT], wanted)
    found = (class_list_in(entry, bool(hints.classes)) for entry in proposal.undecided(inventory.others))
    class_lists = [class_list for class_list in found if class_list]
    proposal.give((class_list.entry for class_list in class_lists), Role.METADATA)
    proposal.give(_metadata_tables(proposal, files), Role.METADATA)
    _give_roles(proposal, files, hints)
    photos = proposal.having(Role.PHOTO) or _choose_stand_ins(proposal)
    products = products_of(proposal, photos, class_lists)
    subsets = _subsets(proposal, photos, products, class_lists, hints)
    proposal.give((entry for entry in inventory.pictures if entry.suffix != ARRAY_SUFFIX), Role.UNEXPLAINED, NO_RULE)
    proposal.give(inventory.entries, Role.LEFT_OUT, OTHER_FILE)
    return _with_patterns(proposal, subsets, products), skipped


def _metadata_tables(proposal: Proposal, files: Mapping[LabelFormat, list[Entry]]) -> list[Entry]:
    """Such as metadata.csv or train-metadata.xlsx, unless it holds labels in a format that is read."""
    labels = {entry for entries in files.values() for entry in entries}
    tables = (entry for entry in proposal.inventory.others if is_metadata_table(entry) and entry not in labels)
    return [entry for entry in tables if METADATA_NAME.search(entry.stem)]


def _give_roles(proposal: Proposal, files: Mapping[LabelFormat, list[Entry]], hints: Hints) -> None:
    """The surest rules come first."""
    for format in FORMATS:
        if format is yolo.FORMAT:
            label_files.claim(proposal, format, label_files.yolo_files(proposal))
        elif not format.yields_to_masks:
            label_files.claim(proposal, format, files[format])
    frames = companions.set_frames_aside(proposal)
    companions.claim_named_masks(proposal)
    for format in FORMATS:
        if format.yields_to_masks:
            label_files.claim(proposal, format, files[format])
    companions.claim_masks_by_content(proposal)
    companions.leave_out_copies(proposal, frames)
    folders.doubt_derived_names(proposal)
    folders.doubt_odd_ones(proposal)
    folders.doubt_second_folders(proposal)
    without_good = not proposal.label_of and not hints.labels_apart
    folders.sort_into_classes(proposal, proposal.possible_photos(), without_good)
    folders.take_unlabelled(proposal, hints.labels_apart)
    companions.pair_frames(proposal, frames)


def _choose_stand_ins(proposal: Proposal) -> list[Entry]:
    """Masks and the label files of single images state their sizes, so they can be scored without the photos."""
    if proposal.candidates:
        return []
    label_files = [file for file, format in proposal.label_files.items() if format.one_file_per_image]
    masks = [mask for mask in proposal.having(Role.MASK) if not proposal.photos_of[mask]]
    if not label_files:
        folders.sort_into_classes(proposal, masks, without_good=False)
    return label_files or masks


def _subsets(
    proposal: Proposal,
    photos: list[Entry],
    products: Mapping[Entry, Folders],
    class_lists: list[ClassList],
    hints: Hints,
) -> dict[Folders, SubsetLayout]:
    """With all but the patterns of their files."""
    members: dict[Folders, list[Entry]] = defaultdict(list)
    for entry, product in products.items():
        members[product].append(entry)
    names = short_names({"/".join(product) for product in members})
    is_photo = set(photos).__contains__
    subsets = {}
    for product, files in sorted(members.items()):
        name = names["/".join(product)]
        subset = SubsetLayout(name=name or ("main" if len(members) > 1 else ""))
        own_photos = list(filter(is_photo, files))
        lists = class_list_of(product, set(members), class_lists, proposal.inventory.places)
        if lists and not hints.classes:
            subset.classes = list(lists[0].names)
            subset.colors = [] if hints.colors else list(lists[0].colors)
        subset.keypoints = any(class_list.keypoints for class_list in lists)
        subset.splits, subset.split_lists = splits.propose(proposal, own_photos, files, lists)
        _add_class_folders(subset, proposal, own_photos)
        subsets[product] = subset
    return subsets


def _add_class_folders(subset: SubsetLayout, proposal: Proposal, photos: list[Entry]) -> None:
    spellings: dict[str, str] = {}
    kinds: dict[str, str | None] = {}
    for photo in photos:
        folder = proposal.class_folders.get(photo)
        kind = None
        if folder and not proposal.format_labelling(photo):
            kind = spellings.setdefault(name_key(folder.kind), plain_name(folder.kind)) if folder.kind else ""
        kinds[proposal.inventory.path_of(photo)] = kind
    subset.defects = dict(sorted(cover_by_folder(kinds).items()))
    subset.good = subset.defects.pop("", [])


def _with_patterns(
    proposal: Proposal, subsets: Mapping[Folders, SubsetLayout], products: Mapping[Entry, Folders]
) -> Layout:
    pictures: dict[str, Assignment] = {}
    others: dict[str, Assignment] = {}
    for entry, assignment in proposal.assigned.items():
        if assignment.role in SUBSET_ROLES:
            assignment = assignment._replace(subset=subsets[products[entry]].name)
        (pictures if is_picture(entry) else others)[proposal.inventory.path_of(entry)] = assignment
    by_name = {subset.name: subset for subset in subsets.values()}
    metadata: list[str] = []
    reasons: dict[Role, dict[str, list[str]]] = {Role.LEFT_OUT: {}, Role.UNEXPLAINED: {}}
    for (role, reason, name, format), patterns in (*cover(pictures, yields).items(), *cover(others).items()):
        if format:
            by_name[name].labels[format.name] = patterns
        elif role in SUBSET_ROLES:
            by_name[name].by_role()[role].extend(patterns)
        elif role is Role.METADATA:
            metadata += patterns
        else:
            reasons[role].setdefault(reason, []).extend(patterns)
    return Layout(
        subsets=list(subsets.values()),
        metadata=metadata,
        leave_out=reasons[Role.LEFT_OUT] or [],
        unexplained=reasons[Role.UNEXPLAINED] or [],
    )
