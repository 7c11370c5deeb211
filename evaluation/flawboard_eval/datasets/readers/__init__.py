"""Read a dataset: take or detect its layout, give every file a role by it, and read each subset."""

from flawboard_eval.datasets.findings import Finding
from flawboard_eval.datasets.model import Dataset
from flawboard_eval.datasets.readers import layout as layouts
from flawboard_eval.datasets.readers.assigning import Patterns, assign, chosen_roles, files_by_subset
from flawboard_eval.datasets.readers.class_lists import is_metadata_table
from flawboard_eval.datasets.readers.discovery import propose_layout
from flawboard_eval.datasets.readers.formats import yolo
from flawboard_eval.datasets.readers.inventory import Inventory
from flawboard_eval.datasets.readers.layout import Hints, Layout
from flawboard_eval.datasets.readers.reading import Reading
from flawboard_eval.datasets.readers.subsets import describe, read_subsets
from flawboard_eval.datasets.roles import FileRole, Role
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief, some

__all__ = ["Hints", "read_dataset"]

ARCHIVES = (".zip", ".tar", ".gz", ".tgz", ".bz2", ".xz", ".zst", ".7z", ".rar")
OTHER_PICTURES = (
    ".gif",
    ".heic",
    ".heif",
    ".avif",
    ".jp2",
    ".jxl",
    ".jfif",
    ".exr",
    ".dcm",
    ".pgm",
    ".ppm",
    ".dng",
    ".raw",
)
NO_PHOTO = FileRole(Role.LEFT_OUT, "They belong to no photo.")


def read_dataset(entries: list[Entry], hints: Hints | None = None, wanted: str | None = None) -> Dataset:
    """If there is a split called `wanted`, the others may be skipped."""
    hints = hints or Hints()
    inventory = Inventory(entries)
    text, layout = _given_layout(inventory, hints)
    typed = Patterns(inventory)
    chosen = chosen_roles(layout, hints.roles, inventory, typed)
    for entry, role in chosen.items():
        if role is Role.PHOTO:
            inventory.places.hold_photos(entry.folders)
    reading = Reading(inventory, typed if layout.subsets else Patterns(inventory), wanted)
    if not layout.subsets:
        layout, reading.skipped = propose_layout(inventory, chosen, hints, wanted)
        text = layout.as_yaml()
        chosen = {}
    elif hints.roles:
        text = layout.with_roles(hints.roles).as_yaml()
    assigned = assign(layout, chosen, inventory, reading.patterns)
    files = files_by_subset(layout, assigned)
    subsets, samples = read_subsets(files, hints, reading)
    roles = {entry.path: FileRole(Role.METADATA) for entry in inventory.layout_files}
    roles |= {
        entry.path: NO_PHOTO if entry in reading.orphans else found.file_role for entry, found in assigned.items()
    }
    if not samples and not any(found.role is Role.UNEXPLAINED for found in roles.values()):
        raise Refused(_why_empty(entries))
    findings = reading.findings + [Finding("unused-pattern", brief(pattern, 200)) for pattern in typed.unused]
    unread = (entry for entry in inventory.others if entry.suffix in ARCHIVES + OTHER_PICTURES)
    findings += [Finding("unread-file", entry.path) for entry in unread]
    documents = (entry for entry in inventory.others if entry.suffix in (".json", ".csv", ".yaml", ".yml"))
    findings += [Finding("empty-file", entry.path) for entry in documents if entry.is_blank()]
    other_splits = tuple(sorted(reading.skipped))
    keypoint_numbers = {
        subset.layout.name: yolo.keypoint_numbers(subset.labels.get(yolo.FORMAT, ()))
        for subset in files
        if subset.layout.keypoints
    }
    dataset = Dataset(
        describe(files),
        subsets,
        samples,
        findings,
        other_splits,
        roles=dict(sorted(roles.items())),
        keypoint_numbers=keypoint_numbers,
        layout_file=text,
    )
    tables = [entry for entry, found in assigned.items() if found.role is Role.METADATA and is_metadata_table(entry)]
    if not tables or not samples:
        return dataset
    from flawboard_eval.datasets.readers.metadata import with_own_metadata  # It loads Arrow.

    return with_own_metadata(dataset, tables)


def _given_layout(inventory: Inventory, hints: Hints) -> tuple[str, Layout]:
    if hints.layout_file or not inventory.layout_files:
        return hints.layout_file, Layout.parse(hints.layout_file)
    file, *others = inventory.layout_files
    if others or len(file.folders) > len(inventory.places.root):
        raise Refused(f"A dataset has one layout file, at its top. This one has {some(inventory.layout_files)}.")
    text = file.text(layouts.MOST_BYTES)
    return text, Layout.parse(text, file)


def _why_empty(entries: list[Entry]) -> str:
    if any(entry.suffix == ".txt" for entry in entries):
        return "No images were found. YOLO labels are fractions of an image, so the images must come too."
    return (
        "No dataset was found. Expected photos with label files or masks, or a folder of photos for each class; "
        f"found {some(entries, 5) or 'no files'}."
    )
