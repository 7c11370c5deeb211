"""The layout file and the roles that an owner chose, from one version to the next.

Whatever keeps pictures from being photos holds for new files too. Handing out the wrong picture cannot be undone, so
the owner is asked again about new files under a choice of photos, and about new folders under a layout file.
"""

from collections.abc import Mapping, Sequence

import msgspec

from flawboard_eval.datasets.audit.decisions import sha256_of
from flawboard_eval.datasets.findings import CHOSEN_LAYOUT, CHOSEN_ROLE, Decision, Finding
from flawboard_eval.datasets.patterns import exactly
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.readers.assigning import Patterns, assign
from flawboard_eval.datasets.readers.inventory import Inventory
from flawboard_eval.datasets.readers.layout import Layout
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.tree import Entry

# The decisions of a layout file: the file itself, and each folder that it covered.
TEXT = "text"
FOLDER = "folder"


def decisions_of(plan: Plan, entries: list[Entry]) -> list[Decision]:
    """A decision for each pattern, for each file that one calls a photo, and for the layout file."""
    if not plan.roles and not plan.layout_file:
        return []
    inventory = Inventory(entries)
    decisions = [Decision(CHOSEN_ROLE, role, pattern) for pattern, role in plan.roles.items()]
    for file, pattern in _matches(plan.roles, inventory).items():
        if plan.roles[pattern] is Role.PHOTO:
            decisions.append(Decision(CHOSEN_ROLE, Role.PHOTO, file.path, sha256_of(file), file.size))
    if Layout.parse(plan.layout_file) != Layout():
        folders = dict.fromkeys(_folder_of(picture, inventory) for picture in inventory.pictures)
        decisions += [Decision(CHOSEN_LAYOUT, FOLDER, folder) for folder in folders]
        decisions.append(Decision(CHOSEN_LAYOUT, TEXT, "", detail=plan.layout_file))
    return decisions


def inherit(plan: Plan, earlier: Sequence[Decision], entries: list[Entry]) -> tuple[Plan, list[Finding]]:
    """The plan with the earlier choices that still apply, and findings that say so. Its own layout file ends them."""
    of_roles = [decision for decision in earlier if decision.check == CHOSEN_ROLE]
    of_layout = [decision for decision in earlier if decision.check == CHOSEN_LAYOUT]
    if plan.layout_file or not (of_roles or of_layout):
        return plan, []
    inventory = Inventory(entries)
    layout_file, in_new_folders = _inherited_layout(of_layout, inventory)
    roles = _inherited_roles(plan.roles, of_roles, in_new_folders, inventory)
    findings = [
        Finding(CHOSEN_ROLE, pattern, detail=f"{role.label}.", inherited=True)
        for pattern, role in roles.items()
        if role is not Role.UNEXPLAINED
    ]
    if layout_file:
        findings.append(Finding(CHOSEN_LAYOUT, "The layout file", inherited=True))
    return msgspec.structs.replace(plan, roles=roles | plan.roles, layout_file=layout_file), findings


def _folder_of(picture: Entry, inventory: Inventory) -> str:
    return inventory.path_of(picture).rpartition("/")[0]


def _matches(roles: Mapping[str, Role], inventory: Inventory) -> dict[Entry, str]:
    """The pattern that decides each picture, as the reader chooses it."""
    patterns = ((pattern, pattern) for pattern in roles)
    pattern_of = Patterns(inventory).matcher(patterns, lambda pattern: roles[pattern] is Role.PHOTO)
    matched = {picture: pattern_of(picture) for picture in inventory.pictures}
    return {picture: pattern for picture, pattern in matched.items() if pattern}


def _inherited_layout(decisions: list[Decision], inventory: Inventory) -> tuple[str, list[Entry]]:
    """The layout file, and the pictures in new folders that it would take for photos.

    There is none where the files bring their own, or are laid out so differently that it finds no photo.
    """
    text = next((decision.detail for decision in decisions if decision.remedy == TEXT), "")
    if not text or inventory.layout_files:
        return "", []
    layout = Layout.parse(text)
    if not layout.subsets:
        return text, []
    assigned = assign(layout, {}, inventory, Patterns(inventory))
    photos = [picture for picture, assignment in assigned.items() if assignment.role is Role.PHOTO]
    folders = {decision.path for decision in decisions if decision.remedy == FOLDER}
    in_new_folders = [photo for photo in photos if _folder_of(photo, inventory) not in folders]
    return (text, in_new_folders) if len(in_new_folders) < len(photos) else ("", [])


def _inherited_roles(
    own: Mapping[str, Role], decisions: list[Decision], doubtful: list[Entry], inventory: Inventory
) -> dict[str, Role]:
    """Only for pictures that the plan's own roles say nothing of. The `doubtful` become unexplained."""
    decided = _matches(own, inventory)
    earlier = {decision.path: Role(decision.remedy) for decision in decisions if not decision.sha256}
    matched = _matches(earlier, inventory)
    # A pattern stays as it is, unless it must be taken apart because it holds for only some of its files.
    overruled = {pattern for picture, pattern in matched.items() if picture in decided}
    roles = {pattern: earlier[pattern] for pattern in set(matched.values()) - overruled}
    roles = {pattern: role for pattern, role in sorted(roles.items()) if role is not Role.PHOTO}
    by_file = dict.fromkeys((picture for picture in doubtful if picture not in matched), Role.UNEXPLAINED)
    photos = {decision.sha256 for decision in decisions if decision.sha256}
    for picture, pattern in matched.items():
        if pattern not in roles:
            is_new_photo = earlier[pattern] is Role.PHOTO and sha256_of(picture) not in photos
            by_file[picture] = Role.UNEXPLAINED if is_new_photo else earlier[pattern]
    undecided = {inventory.path_of(picture): role for picture, role in by_file.items() if picture not in decided}
    for role, patterns in exactly(undecided, map(inventory.path_of, inventory.entries)).items():
        roles |= dict.fromkeys(patterns, role)
    return roles
