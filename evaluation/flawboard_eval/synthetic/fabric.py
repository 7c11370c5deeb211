"""Synthetic woven fabric with labelled defects. The same seed gives the same picture."""

import csv
import json
from collections.abc import Sequence
from datetime import date, timedelta
from pathlib import Path

import msgspec
import numpy as np
from PIL import Image, ImageFilter

from flawboard_eval.datasets.model import Instance
from flawboard_eval.io.coco_records import CocoImage
from flawboard_eval.kernels import parallel_map
from flawboard_eval.synthetic.cloth import WEAVES, make_cloth, photograph
from flawboard_eval.synthetic.flaws import Outline, break_thread, spill_stain, tear_hole

CLASSES = ("hole", "stain", "broken warp", "broken weft")
HOLE, STAIN, BROKEN_WARP, BROKEN_WEFT = CLASSES
SMALLEST_SIDE = 32
DEFECT_COUNTS = (1 / 3, 0.34, 0.22, 0.32 / 3)  # The chances of 0, 1, 2 and 3 defects.
LOOMS = ("1", "2", "3", "4")
WEAK_LOOM = "3"
LOT_SIZE = 40  # Pictures.
FIRST_DAY = date(2026, 3, 2)


def weave(
    seed: int,
    width: int,
    height: int,
    *,
    defects: Sequence[str] | None = None,
    pattern: str | None = None,
    contrast: tuple[float, float] = (0.06, 0.16),
    unevenness: float = 0.25,
) -> tuple[Image.Image, list[Instance]]:
    """An RGB picture and its defects, whose categories index CLASSES.

    `defects` and `pattern` (one of WEAVES) are drawn at random unless given. A streak's brightness differs from the
    cloth's by a share within `contrast`. The corner furthest from the lamp loses `unevenness` of the light.
    """
    if min(width, height) < SMALLEST_SIDE:
        raise ValueError(f"Fabric must be at least {SMALLEST_SIDE} pixels each way, not {width}×{height}.")
    # Separate streams, so that one seed gives the same cloth and light with any defects.
    loom, lamp, chance = np.random.default_rng(seed).spawn(3)
    cloth = make_cloth(loom, width, height, pattern or str(loom.choice(list(WEAVES))))
    if defects is None:
        defects = chance.choice(CLASSES, chance.choice(len(DEFECT_COUNTS), p=DEFECT_COUNTS)).tolist()
    instances = []
    for category in sorted(map(CLASSES.index, defects), reverse=True):  # Holes go last: nothing shows in a hole.
        if CLASSES[category] == HOLE:
            outline = tear_hole(cloth, chance)
        elif CLASSES[category] == STAIN:
            outline = spill_stain(cloth, chance)
        else:
            change = chance.uniform(*contrast) * chance.choice([-1, -1, 1])
            outline = break_thread(cloth, chance, CLASSES[category] == BROKEN_WARP, change)
        instances.append(_instance(category, outline))
    return photograph(cloth, lamp, unevenness), instances


def write_dataset(
    folder: Path, seed: int, sizes: dict[str, int], width: int = 640, height: int = 320, metadata: bool = False
) -> None:
    """Write a COCO dataset with `sizes[split]` pictures in each split.

    With `metadata`, metadata.csv gives each picture a loom, lot, shift, date and speed. Only the loom matters: the
    camera of WEAK_LOOM is out of focus, and its broken threads are faint.
    """
    first_id = 1
    for split, count in sizes.items():
        _write_split(folder / split, seed, range(first_id, first_id + count), width, height, has_weak_loom=metadata)
        first_id += count
    if metadata:
        _write_metadata(folder / "metadata.csv", seed, [split for split, count in sizes.items() for _ in range(count)])


def loom_of(image_id: int) -> str:
    return LOOMS[image_id % len(LOOMS)]


def _file_name(image_id: int) -> str:
    return f"{image_id:06}.jpg"


def _write_metadata(path: Path, seed: int, splits: list[str]) -> None:
    """`splits` holds that of each picture, in order of id."""
    rng = np.random.default_rng(seed)
    with path.open("w", newline="") as file:
        table = csv.writer(file)
        table.writerow(("image", "loom", "lot", "shift", "date", "speed"))
        for image_id, split in enumerate(splits, 1):
            lot = f"R{100 + image_id // LOT_SIZE}"
            shift = rng.choice(("day", "night"))
            day = FIRST_DAY + timedelta(int(rng.integers(28)))
            speed = round(rng.normal(45, 8), 1)
            table.writerow((f"{split}/{_file_name(image_id)}", loom_of(image_id), lot, shift, day, speed))


def _write_split(folder: Path, seed: int, ids: range, width: int, height: int, has_weak_loom: bool) -> None:
    def write(image_id: int) -> tuple[CocoImage, list[Instance]]:
        if has_weak_loom and loom_of(image_id) == WEAK_LOOM:
            image, instances = weave(seed << 32 | image_id, width, height, contrast=(0.03, 0.06))
            image = image.filter(ImageFilter.GaussianBlur(1.2))
        else:
            image, instances = weave(seed << 32 | image_id, width, height)
        name = _file_name(image_id)
        image.save(folder / name, quality=90)
        return CocoImage(image_id, name, width, height), instances

    folder.mkdir(parents=True, exist_ok=True)
    written = list(parallel_map(write, ids))
    labelled = [(image.id, instance) for image, instances in written for instance in instances]
    coco = {
        "info": {"description": "Synthetic woven fabric"},
        "categories": [{"id": index, "name": name} for index, name in enumerate(CLASSES, 1)],
        "images": [msgspec.structs.asdict(image) for image, _ in written],
        "annotations": [
            {
                "id": index,
                "image_id": image_id,
                "category_id": instance.category + 1,
                "bbox": instance.box,
                "segmentation": instance.shape,
                "area": instance.area,
                "iscrowd": 0,
            }
            for index, (image_id, instance) in enumerate(labelled, 1)
        ],
    }
    (folder / "_annotations.coco.json").write_text(json.dumps(coco))


def _instance(category: int, outline: Outline) -> Instance:
    outline = np.round(outline * 4) / 4  # Quarters are exact in binary, so a box never overshoots the picture.
    x, y = outline.T
    area = abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2
    box = (float(x.min()), float(y.min()), float(np.ptp(x)), float(np.ptp(y)))
    return Instance(category, box, [outline.ravel().tolist()], round(float(area), 2))
