"""One small synthetic dataset, written in each layout that is read."""

import json
from dataclasses import dataclass

import numpy as np

from flawboard_eval.synthetic.fabric import weave

WIDTH, HEIGHT = 128, 96


@dataclass(frozen=True)
class Shot:
    name: str
    split: str
    pixels: np.ndarray
    box: tuple[int, int, int, int] | None  # Of its one hole.

    @property
    def mask(self):
        mask = np.zeros((HEIGHT, WIDTH), np.uint8)
        if self.box:
            x, y, across, down = self.box
            mask[y : y + down, x : x + across] = 255
        return mask

    @property
    def kind(self):
        return "hole" if self.box else "good"


def shots(seed, count=8):
    """Half are for training and half have a hole."""
    rng, made = np.random.default_rng(seed), []
    for index in range(count):
        pixels = np.array(weave(seed * 100 + index, WIDTH, HEIGHT, defects=[])[0])
        box = None
        if index % 2:
            box = (*rng.integers(4, 50, 2).tolist(), *rng.integers(14, 40, 2).tolist())
            x, y, across, down = box
            pixels[y : y + down, x : x + across] //= 2
        made.append(Shot(f"p{seed}n{index}", "train" if index < count // 2 else "test", pixels, box))
    return made


def _coco_file(own):
    return {
        "images": [
            {"id": id, "file_name": f"{shot.name}.jpg", "width": WIDTH, "height": HEIGHT} for id, shot in enumerate(own)
        ],
        "annotations": [
            {"image_id": id, "category_id": 1, "bbox": shot.box} for id, shot in enumerate(own) if shot.box
        ],
        "categories": [{"id": 1, "name": "hole"}],
    }


def _by_split(all_shots):
    return {split: [shot for shot in all_shots if shot.split == split] for split in ("train", "test")}


def _photos(all_shots, path):
    return {path.format(s=shot): shot.pixels for shot in all_shots}


def coco(all_shots):
    documents = {f"{split}/_annotations.coco.json": _coco_file(own) for split, own in _by_split(all_shots).items()}
    return _photos(all_shots, "{s.split}/{s.name}.jpg") | documents


def yolo(all_shots):
    files = _photos(all_shots, "images/{s.split}/{s.name}.jpg") | {"data.yaml": "names: [hole]"}
    for shot in all_shots:
        if shot.box:
            x, y, across, down = shot.box
            line = f"0 {(x + across / 2) / WIDTH} {(y + down / 2) / HEIGHT} {across / WIDTH} {down / HEIGHT}"
            files[f"labels/{shot.split}/{shot.name}.txt"] = line
    return files


def voc(all_shots):
    files = _photos(all_shots, "JPEGImages/{s.name}.jpg")
    for shot in all_shots:
        found = ""
        if shot.box:
            x, y, across, down = shot.box
            sides = f"<xmin>{x + 1}</xmin><ymin>{y + 1}</ymin><xmax>{x + across}</xmax><ymax>{y + down}</ymax>"
            found = f"<object><name>hole</name><bndbox>{sides}</bndbox></object>"
        size = f"<size><width>{WIDTH}</width><height>{HEIGHT}</height></size>"
        files[f"Annotations/{shot.name}.xml"] = f"<annotation>{size}{found}</annotation>"
    for split, own in _by_split(all_shots).items():
        files[f"ImageSets/Main/{split}.txt"] = "\n".join(shot.name for shot in own)
    return files


def voc_with_masks(all_shots):
    return voc(all_shots) | {f"SegmentationClass/{shot.name}.png": shot.mask for shot in all_shots}


def labelme(all_shots):
    files = _photos(all_shots, "{s.split}/{s.name}.png")
    for shot in all_shots:
        x, y, across, down = shot.box or (0, 0, 0, 0)
        shapes = [{"label": "hole", "shape_type": "rectangle", "points": [[x, y], [x + across, y + down]]}]
        document = {"shapes": shapes if shot.box else [], "imagePath": f"{shot.name}.png"}
        files[f"{shot.split}/{shot.name}.json"] = document | {"imageWidth": WIDTH, "imageHeight": HEIGHT}
    return files


def cvat(all_shots):
    images = []
    for shot in all_shots:
        x, y, across, down = shot.box or (0, 0, 0, 0)
        box = f'<box label="hole" xtl="{x}" ytl="{y}" xbr="{x + across}" ybr="{y + down}"/>' if shot.box else ""
        about = f'name="{shot.name}.jpg" subset="{shot.split}" width="{WIDTH}" height="{HEIGHT}"'
        images.append(f"<image {about}>{box}</image>")
    return _photos(all_shots, "images/{s.name}.jpg") | {
        "annotations.xml": f"<annotations>{''.join(images)}</annotations>"
    }


def label_studio(all_shots):
    files = _photos(all_shots, "{s.split}/{s.name}.jpg")
    tasks = []
    for shot in all_shots:
        shares = np.array(shot.box or (0, 0, 0, 0)) * 100 / (WIDTH, HEIGHT, WIDTH, HEIGHT)
        value = dict(zip(("x", "y", "width", "height"), shares.tolist(), strict=True)) | {"rectanglelabels": ["hole"]}
        result = {"type": "rectanglelabels", "original_width": WIDTH, "original_height": HEIGHT, "value": value}
        data = {"image": f"/data/upload/1/0a1b2c3d-{shot.name}.jpg"}
        tasks.append({"data": data, "annotations": [{"result": [result] if shot.box else []}]})
    return files | {"export.json": json.dumps(tasks)}


def run_lengths(all_shots):
    files = _photos(all_shots, "{s.split}_images/{s.name}.jpg") | {"classes.txt": "hole"}
    for split, own in _by_split(all_shots).items():
        rows = ["ImageId,ClassId,EncodedPixels"]
        for shot in (shot for shot in own if shot.box):
            x, y, across, down = shot.box
            runs = " ".join(f"{column * HEIGHT + y + 1} {down}" for column in range(x, x + across))
            rows.append(f"{shot.name}.jpg,1,{runs}")
        files[f"{split}.csv"] = "\n".join(rows)
    return files


def label_maps(all_shots):
    maps = {f"labels/{shot.split}/{shot.name}.png": shot.mask // 255 for shot in all_shots}
    return _photos(all_shots, "images/{s.split}/{s.name}.png") | maps | {"classes.txt": "background\nhole"}


def mvtec(all_shots):
    masks = {f"{shot.split}/ground_truth/hole/{shot.name}_mask.png": shot.mask for shot in all_shots if shot.box}
    return _photos(all_shots, "{s.split}/{s.kind}/{s.name}.png") | masks


def mvtec_loco(all_shots):
    masks = {f"{s.split}/ground_truth/hole/{s.name}/000.png": s.mask // 255 * 251 for s in all_shots if s.box}
    return _photos(all_shots, "{s.split}/{s.kind}/{s.name}.png") | masks


def mvtec_3d(all_shots):
    depths = {f"{s.split}/{s.kind}/xyz/{s.name}.tiff": s.pixels[::-1, :, 0].astype(np.float32) for s in all_shots}
    masks = {f"{shot.split}/{shot.kind}/gt/{shot.name}.png": shot.mask for shot in all_shots}
    return _photos(all_shots, "{s.split}/{s.kind}/rgb/{s.name}.png") | depths | masks


def masks_beside(all_shots):
    masks = {f"{shot.split}/{shot.kind}/{shot.name}.png": shot.mask for shot in all_shots}
    return _photos(all_shots, "{s.split}/{s.kind}/{s.name}.jpg") | masks


def class_folders(all_shots):
    return _photos(all_shots, "{s.split}/{s.kind}/{s.name}.jpg")


def visa(all_shots):
    files, rows = _photos(all_shots, "cloth/Data/Images/{s.kind}/{s.name}.jpg"), ["object,split,label,image,mask"]
    for shot in all_shots:
        mask = f"cloth/Data/Masks/hole/{shot.name}.png" if shot.box else ""
        files |= {mask: shot.mask} if mask else {}
        rows.append(f"cloth,{shot.split},{shot.kind},cloth/Data/Images/{shot.kind}/{shot.name}.jpg,{mask}")
    return files | {"split_csv/1cls.csv": "\n".join(rows)}


def real_iad(all_shots):
    files, document = {}, {"meta": {"prefix": "cloth/", "normal_class": "OK"}, "train": [], "test": []}
    for shot in all_shots:
        stem = f"{'NG/hole' if shot.box else 'OK'}/S{shot.name}/{shot.name}_C1"
        files[f"realiad/cloth/{stem}.jpg"] = shot.pixels
        files |= {f"realiad/cloth/{stem}.png": shot.mask} if shot.box else {}
        view = {"image_path": f"{stem}.jpg", "anomaly_class": "hole" if shot.box else "OK"}
        document[shot.split].append(view | {"mask_path": f"{stem}.png" if shot.box else None})
    return files | {"realiad_jsons/cloth.json": document}


def dagm(all_shots):
    files = _photos(all_shots, "{s.split}/{s.name}.PNG")
    for split, own in _by_split(all_shots).items():
        files |= {f"{split}/Label/{shot.name}_label.PNG": shot.mask for shot in own if shot.box}
        rows = (f"{s.name}\t{int(bool(s.box))}\t{s.name}.PNG\t0\t{f'{s.name}_label.PNG' if s.box else 0}" for s in own)
        files[f"{split}/Label/Labels.txt"] = "\r\n".join(["1", *rows])
    return files


WRITERS = {
    writer.__name__: writer
    for writer in (
        *(coco, yolo, voc, voc_with_masks, labelme, cvat, label_studio, run_lengths, label_maps),
        *(mvtec, mvtec_loco, mvtec_3d, masks_beside, class_folders, visa, real_iad, dagm),
    )
}
