"""Where each layout puts an image's files."""

from typing import NamedTuple

from flawboard_eval.datasets.model import MASK, RANGE, THERMAL, VISIBLE, Sample


class Folders(NamedTuple):
    """Within the subset's folder. `{split}` and `{modality}` stand for those names."""

    photos: str
    frames: str


FOLDERS = {
    "coco": Folders("{split}", "{split}/{modality}"),
    "yolo": Folders("images/{split}", "{modality}/{split}"),
    "yolo-seg": Folders("images/{split}", "{modality}/{split}"),
    "voc": Folders("{split}/JPEGImages", "{split}/{modality}"),
    "folders": Folders("{split}", "{split}/{modality}"),
    "masks": Folders("images/{split}", "{modality}/{split}"),
}


def joined(*steps: str) -> str:
    """Names come from users' label files, so no step of one may lead out of the folder."""
    parts = "/".join(steps).replace("\\", "/").replace(":", "_").split("/")
    return "/".join(part for part in parts if part not in ("", ".", ".."))


def photo_folder(layout: str, subset: str, split: str) -> str:
    return joined(subset, FOLDERS[layout].photos.format(split=split))


def paths_of(sample: Sample, layout: str) -> dict[str, str]:
    """Of its photo, its frames, and its mask if the layout gives it one."""
    paths = {VISIBLE: joined(photo_folder(layout, sample.subset, sample.split), sample.name)}
    for modality in (THERMAL, RANGE):
        if frame := sample.files.get(modality):
            folder = FOLDERS[layout].frames.format(split=sample.split, modality=modality)
            paths[modality] = joined(sample.subset, folder, sample.stem + frame.suffix)
    if mask := _mask_path(sample, layout):
        paths[MASK] = joined(sample.subset, mask)
    return paths


def _mask_path(sample: Sample, layout: str) -> str | None:
    labels = sample.labels
    if labels is None:
        return None
    if layout == "masks":
        return f"labels/{sample.split}/{sample.stem}.png"
    if layout == "voc" and labels.pixels:
        return f"{sample.split}/SegmentationClass/{sample.stem}.png"
    if layout == "folders" and (labels.pixels or (labels.instances and labels.outlined)):
        above = "" if sample.split == "test" else sample.split
        return f"{above}/ground_truth/{sample.stem}_mask.png"
    return None
