"""Pictures that belong to a photo: its masks, its thermal and range frames, and copies made to be looked at."""

import re
from collections import defaultdict
from functools import partial

from flawboard_eval.datasets.appearance import Appearance, color_runs, is_photograph
from flawboard_eval.datasets.marks import difference, shows_labels
from flawboard_eval.datasets.model import Labels
from flawboard_eval.datasets.readers.discovery.folders import SHARED_NAMES
from flawboard_eval.datasets.readers.discovery.label_files import choose_photo
from flawboard_eval.datasets.readers.discovery.proposal import Proposal
from flawboard_eval.datasets.readers.inventory import ARRAY_SUFFIX, by_folder, decoded, evenly_spaced
from flawboard_eval.datasets.readers.pairing import ENDINGS, Partners, derived_from
from flawboard_eval.datasets.readers.places import is_good
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.photos import without_alpha
from flawboard_eval.io.tree import Entry

SHOW_LABELS = "They show labels that other files give."
COPIES = "They are copies, previews or single channels of the photos."
LIKE_PHOTOS = "They are named like masks, but look like photos."
PREVIEWS = re.compile(r"visuali[sz]|preview|overlay", re.IGNORECASE)
FRAMES = (Role.THERMAL, Role.RANGE)


def _ending_in(proposal: Proposal, role: Role) -> list[Entry]:
    """Candidates such as `x_mask.png`, where there is an `x` for them to belong to."""
    named = [picture for picture in proposal.undecided(proposal.candidates) if ENDINGS[role].fullmatch(picture.stem)]
    if not named:
        return []
    partners = Partners(set(proposal.possible_photos()).difference(named), proposal.inventory.places)
    return [picture for picture in named if partners.candidates(picture, role)]


def _in_folder_of(proposal: Proposal, role: Role) -> list[Entry]:
    inventory = proposal.inventory
    candidates = set(proposal.candidates)
    free = (picture for picture in proposal.undecided(inventory.pictures) if picture not in candidates)
    return [picture for picture in free if inventory.places(picture).role is role]


def set_frames_aside(proposal: Proposal) -> dict[Entry, Role]:
    """Those that their names call frames. They are candidates no more, and are paired once the photos are known."""
    frames = {frame: role for role in FRAMES for frame in (*_in_folder_of(proposal, role), *_ending_in(proposal, role))}
    proposal.candidates = [picture for picture in proposal.candidates if picture not in frames]
    return frames


def pair_frames(proposal: Proposal, frames: dict[Entry, Role]) -> None:
    for pictures in by_folder(proposal.undecided(frames)).values():
        if any(appearance.shows_labels for appearance in proposal.inventory.appearances(evenly_spaced(pictures, 2))):
            flat = (frame for frame in pictures if proposal.inventory.appearance(frame) is not Appearance.PHOTO)
            proposal.give(flat, Role.UNEXPLAINED, "They are named like thermal or range frames, but look like masks.")
    frames = frames | {frame: role for role in FRAMES for frame in proposal.having(role)}
    partners = Partners(proposal.having(Role.PHOTO) if frames else (), proposal.inventory.places)
    for frame, role in frames.items():
        chosen = frame in proposal.assigned
        photo = partners.of_derived(frame, role) if chosen else partners.of(frame, role)
        if photo and (not chosen or proposal.assigned[frame].role is role):
            proposal.attach(frame, role, [photo])
        else:
            proposal.give([frame], Role.UNEXPLAINED, f"They are named like {role} frames, but belong to no photo.")


def claim_named_masks(proposal: Proposal) -> None:
    inventory = proposal.inventory
    chosen = [mask for mask in proposal.having(Role.MASK) if mask not in proposal.photos_of]
    named = _in_folder_of(proposal, Role.MASK) + _ending_in(proposal, Role.MASK)
    for pictures in by_folder(named).values():
        if all(map(partial(_is_photograph, proposal), evenly_spaced(pictures, 3))):
            proposal.give(pictures, Role.UNEXPLAINED, LIKE_PHOTOS)
    named = proposal.undecided(named)
    partners = Partners(set(proposal.possible_photos()).difference(named) if named or chosen else (), inventory.places)
    masks_of: dict[Entry, list[Entry]] = defaultdict(list)
    for mask in (*chosen, *named):
        photos = choose_photo(proposal, partners.candidates(mask) or list(filter(None, [partners.of_derived(mask)])))
        if photos:
            masks_of[photos[0]].append(mask)
        elif mask in proposal.assigned or not proposal.candidates or inventory.appearance(mask) is not Appearance.PHOTO:
            proposal.attach(mask, Role.MASK, [])
        else:
            proposal.give([mask], Role.UNEXPLAINED, LIKE_PHOTOS)
    for photo, masks in masks_of.items():
        pictures = [mask for mask in masks if mask.suffix != ARRAY_SUFFIX] or masks
        format = proposal.format_labelling(photo)
        if format and not format.takes_masks:
            proposal.give(masks, Role.LEFT_OUT, SHOW_LABELS)
        elif not all(_of_one_set(proposal, mask, pictures[0]) for mask in pictures):
            proposal.give(pictures, Role.UNEXPLAINED, "They are named like masks, but so are others for their photos.")
        for mask in pictures:
            proposal.attach(mask, Role.MASK, [photo])
        proposal.give(masks, Role.LEFT_OUT, SHOW_LABELS)


def _is_photograph(proposal: Proposal, picture: Entry) -> bool:
    image = decoded(picture) if proposal.inventory.appearance(picture) is Appearance.PHOTO else None
    return image is not None and is_photograph(*color_runs(without_alpha(image)))


def _of_one_set(proposal: Proposal, mask: Entry, other: Entry) -> bool:
    """Whether two masks of a photo are parts of one label, as `x_mask1` and `x_mask2` are, and not two versions."""
    places = proposal.inventory.places
    if places(mask).role_folder != places(other).role_folder or mask.suffix != other.suffix:
        return False
    endings = [re.sub(r"\d+", "", picture.stem) for picture in (mask, other)]
    return endings[0] == endings[1] and (mask.folders == other.folders or bool(places(mask).role_folder))


def claim_masks_by_content(proposal: Proposal) -> None:
    """Pictures that look like labels and have a photo's name. They are its masks, unless it has labels already."""
    inventory = proposal.inventory
    free = proposal.undecided(proposal.candidates)
    if not free:
        return
    partners = Partners(proposal.possible_photos(), inventory.places)
    labelled_folders = {photo.folders for photo in proposal.label_of}
    has_labels = bool(proposal.label_of)
    for group in sorted(_alike(proposal, free), key=len, reverse=True):
        found = _label_pictures(proposal, proposal.undecided(group), partners)
        if len(found) >= SHARED_NAMES * len(group):  # Then the rest are label pictures that were saved too coarsely.
            proposal.give(
                (other for other in group if partners.of_derived(other) in proposal.label_of),
                Role.LEFT_OUT,
                SHOW_LABELS,
            )
        for picture, photo in found.items():
            marks_good = any(map(is_good, photo.folders)) and inventory.appearance(picture).shows_labels
            if photo in proposal.label_of or photo.folders in labelled_folders or marks_good:
                proposal.give([picture], Role.LEFT_OUT, SHOW_LABELS)
            elif not has_labels or _named_after(proposal, picture, photo):  # Else both may be renderings.
                proposal.attach(picture, Role.MASK, [photo])


def _alike(proposal: Proposal, pictures: list[Entry]) -> list[list[Entry]]:
    """The pictures by folder, file ending, and the word that they add to another picture's name."""
    stems = {picture.stem for picture in proposal.candidates}
    groups: dict[tuple[object, ...], list[Entry]] = defaultdict(list)
    for picture in pictures:
        origin = next((stem for stem in derived_from(picture.stem) if stem in stems), picture.stem)
        groups[picture.folders, picture.suffix, picture.stem.replace(origin, "")].append(picture)
    return list(groups.values())


def _label_pictures(proposal: Proposal, group: list[Entry], partners: Partners) -> dict[Entry, Entry]:
    """Those of a group that are label pictures, each with its photo. Of a group of photos, only two are decoded."""
    inventory = proposal.inventory
    beside = [picture for picture in group if picture.suffix != ".jpg" and partners.beside(picture)]
    sample = beside or [picture for picture in evenly_spaced(group, 2) if partners.of_derived(picture)]
    if not any(
        appearance.shows_labels or appearance is Appearance.BLANK for appearance in inventory.appearances(sample)
    ):
        return {}
    appearances = dict(zip(group, inventory.appearances(group), strict=True))
    any_labels = any(appearance.shows_labels for appearance in appearances.values())
    found = {}
    for picture, appearance in appearances.items():
        if not (appearance.shows_labels or appearance is Appearance.BLANK):
            continue
        photo = next(iter(choose_photo(proposal, partners.beside(picture))), None) or partners.of_derived(picture)
        if photo is None or not proposal.may_be_photo(photo):
            continue
        # A folder of black frames may be a class. It holds empty masks only if it is named after its photos' folder.
        is_empty_mask = appearance is Appearance.BLANK and (any_labels or _named_after(proposal, picture, photo))
        if (appearance.shows_labels or is_empty_mask) and _is_plainer(proposal, picture, photo):
            found[picture] = photo
    return found


def _named_after(proposal: Proposal, picture: Entry, photo: Entry) -> bool:
    places = proposal.inventory.places
    return places(photo).words <= places(picture).words


def _is_plainer(proposal: Proposal, picture: Entry, photo: Entry) -> bool:
    """Drawn or back-lit parts are flat too, so a mask must look less like a photo than its photo does."""
    if picture.folders == photo.folders and photo.suffix in (".jpg", ".jpeg") and picture.suffix != photo.suffix:
        return True
    of_picture, of_photo = proposal.inventory.appearances([picture, photo])
    if of_photo is Appearance.PHOTO:
        return True
    return of_picture is not Appearance.FLAT and of_photo in (Appearance.FLAT, Appearance.PLAIN)


def leave_out_copies(proposal: Proposal, frames: dict[Entry, Role]) -> None:
    """Folders that hold the labelled photos once more: drawn on, in another format, or a channel at a time."""
    places = proposal.inventory.places
    labelled_folders = {photo.folders for photo in proposal.label_of}
    partners = Partners(proposal.label_of, places)
    for folder, pictures in by_folder(proposal.undecided(proposal.candidates)).items():
        if folder in labelled_folders or any(map(is_good, places.of(folder).plain)):
            continue
        paired = {picture: partners.of_derived(picture) for picture in pictures}
        originals = {picture: photo for picture, photo in paired.items() if photo}
        sample = evenly_spaced(list(originals), 3)
        named = any(PREVIEWS.search(name) for name in places.of(folder).plain)
        if len(originals) >= SHARED_NAMES * len(pictures) and (
            named or all(_is_copy(picture, originals[picture]) for picture in sample)
        ):
            proposal.give(originals, Role.LEFT_OUT, COPIES)
            proposal.give((frame for frame in frames if frame.folders == folder), Role.LEFT_OUT, COPIES)


def _is_copy(picture: Entry, photo: Entry) -> bool:
    copy = decoded(picture)
    original = decoded(photo)
    if copy is None or original is None:
        return False
    views = [without_alpha(original), *([original.getchannel("A")] if original.mode == "RGBA" else [])]
    differences = filter(None, (difference(without_alpha(copy), view) for view in views))
    # One that differs without marks is another part before the same background.
    return any(not found.changed.any() or shows_labels(found, Labels(), copy.width, False) for found in differences)
