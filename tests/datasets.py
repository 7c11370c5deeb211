"""Small synthetic datasets and predictions, written by the plainest means so that they owe nothing to the readers."""

import io
import json
import tarfile
import zipfile

import numpy as np
from PIL import Image

WIDTH, HEIGHT = 64, 48
CLASSES = [{"id": 1, "name": "hole"}, {"id": 2, "name": "stain"}]


def save(path, content):
    """Text, bytes, JSON or pixels, with the folders above it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        Image.fromarray(content).save(path)
    elif isinstance(content, bytes):
        path.write_bytes(content)
    else:
        path.write_text(content if isinstance(content, str) else json.dumps(content), encoding="utf-8", newline="")
    return path


def tarred(name, content, mode):
    member = tarfile.TarInfo(name)
    member.size = len(content)
    with tarfile.open(fileobj=(file := io.BytesIO()), mode=mode) as archive:
        archive.addfile(member, io.BytesIO(content))
    return file.getvalue()


def zipped(files, method=zipfile.ZIP_DEFLATED):
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", method) as out:
        for name, content in files.items():
            out.writestr(name, content if isinstance(content, bytes | str) else json.dumps(content))
    return archive.getvalue()


def png(pixels):
    Image.fromarray(pixels).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def noise(seed, width=WIDTH, height=HEIGHT):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def ring(box):
    x, y, across, down = box
    return [x, y, x + across, y, x + across, y + down, x, y + down]


def annotation(image, category, box, **more):
    return {"image_id": image, "category_id": category, "bbox": list(box), "segmentation": [ring(box)], **more}


def coco(names, annotations, categories=CLASSES):
    """`names` maps each image's id to its file name."""
    images = [{"id": id, "file_name": name, "width": WIDTH, "height": HEIGHT} for id, name in names.items()]
    return {
        "images": images,
        "categories": categories,
        "annotations": [{"id": at, **annotation} for at, annotation in enumerate(annotations, 1)],
    }


def write_coco(folder, sizes=None, seed=0):
    """Every third image is defect-free. Returns each split's COCO document."""
    rng, documents, id = np.random.default_rng(seed), {}, 100
    for split, size in (sizes or {"train": 6, "val": 6, "test": 24}).items():
        names, annotations = {}, []
        for index in range(size):
            names[id := id + 1] = f"frame-{rng.integers(1 << 40):x}.png"
            save(folder / split / names[id], noise([seed, id]))
            if index % 3:
                box = [
                    int(rng.choice([0, *range(2, 30)])),
                    *rng.integers(2, 20, 1).tolist(),
                    *rng.integers(10, 25, 2).tolist(),
                ]
                annotations.append(annotation(id, 1 + index % 2, box))
        documents[split] = coco(names, annotations)
        save(folder / split / "_annotations.coco.json", documents[split])
    return documents


def results(document, quality=1.0, seed=0):
    """The labels as COCO results. Below a quality of 1, some are missed or misplaced."""
    rng, found = np.random.default_rng(seed), []
    for item in document["annotations"]:
        if rng.random() <= 0.5 + quality / 2:
            box = (np.array(item["bbox"]) + rng.uniform(0, 5 * (1 - quality), 4)).round(2).tolist()
            found.append(annotation(item["image_id"], item["category_id"], box, score=float(rng.uniform(0.55, 1))))
    return found


def corrected(folder, document):
    """Rewrite a split so that its first defective image is withdrawn, and two labels have the other class."""
    first, *others = document["annotations"]
    (withdrawn,) = (image for image in document["images"] if image["id"] == first["image_id"])
    (folder / withdrawn["file_name"]).unlink()
    relabelled = [label | {"category_id": 3 - label["category_id"]} for label in others[:2]]
    images = [image for image in document["images"] if image is not withdrawn]
    document = document | {"images": images, "annotations": [*relabelled, *others[2:]]}
    save(folder / "_annotations.coco.json", document)
    return document
