"""A few labelled defects, and predictions on them whose outcomes are known."""

import re

import numpy as np

from tests.datasets import HEIGHT, WIDTH, annotation, coco, noise, png, save, write_coco, zipped
from tests.platform import editing
from tests.platform.scenes import Scene, api

HOLE, STAIN = 1, 2
LEFT, MIDDLE, RIGHT, FAR = (2, 2, 10, 10), (16, 2, 10, 10), (30, 2, 10, 10), (44, 30, 10, 10)
# By image of the validation split. The last two are free of defects.
DEFECTS = {
    1: [(HOLE, LEFT), (HOLE, MIDDLE), (HOLE, RIGHT), (STAIN, FAR)],
    2: [(STAIN, LEFT), (STAIN, MIDDLE)],
    3: [(HOLE, LEFT)],
    4: [],
    5: [],
}


def scene_for(folder, task):
    """Its only phase is on the validation split, whose labels are `DEFECTS`."""
    documents = write_coco(folder, {"train": 6, "test": 24})
    labels = [annotation(image, *defect) for image, defects in DEFECTS.items() for defect in defects]
    documents["val"] = coco({image: f"{image}.png" for image in DEFECTS}, labels)
    save(folder / "val/_annotations.coco.json", documents["val"])
    for image in DEFECTS:
        save(folder / f"val/{image}.png", noise(image))
    scene = Scene(folder, task, documents=documents)
    editing.save_phase(scene.track, scene.phase, {"split": "val"})
    return scene


def boxes(defects):
    return [annotation(image, *defect, score=0.9) for image in defects for defect in defects[image]]


def painted(defects):
    """An archive of maps, in which each defect has its class's value."""
    files = {}
    for image, in_image in defects.items():
        pixels = np.zeros((HEIGHT, WIDTH), np.uint8)
        for value, (x, y, width, height) in in_image:
            pixels[y : y + height, x : x + width] = value
        files[f"{image}.png"] = png(pixels)
    return zipped(files)


def enter(scene, user, defects):
    if scene.track.task in ("box", "mask"):
        return scene.enter(user, boxes(defects))
    return scene.enter(user, painted(defects), "maps.zip")


def text_of(user, address):
    return " ".join(re.sub(r"<[^>]*>", " ", api(user).get(address).text).split())
