"""Small models that their own libraries train on a few public images, until they have learnt those very images."""

import json
import shutil
from pathlib import Path

import numpy as np
import yaml
from PIL import Image
from pycocotools import mask as coco_masks

SIDE = 96
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
TILE_DEFECTS = ("Fray", "Uneven")


def tile_photos(real_data, kind, count, start=0):
    """Spread over the folder, where neighbours show one tile."""
    photos = sorted((real_data / "magnetic-tile" / f"MT_{kind}" / "Imgs").glob("*.jpg"))
    return photos[start :: len(photos) // count][:count]


def defect_mask(photo):
    return np.asarray(Image.open(photo.with_suffix(".png")).convert("L")) > 127


def write_fabric(real_data, folder):
    """Colour photos with boxes, as a YOLO dataset."""
    for kind in ("images", "labels"):
        (folder / kind / "test").mkdir(parents=True, exist_ok=True)
    for number, photo in enumerate(sorted((real_data / "fabric-yolo-flat").glob("*.jpg"))):
        Image.open(photo).save(folder / "images" / "test" / f"{number}.png", compress_level=1)
        shutil.copyfile(photo.with_suffix(".txt"), folder / "labels" / "test" / f"{number}.txt")
    names = ["Hole", "Knot", "Stain"]
    (folder / "data.yaml").write_text(yaml.safe_dump({"train": "images/test", "val": "images/test", "names": names}))
    return folder


def write_tiles(real_data, folder):
    """Grey photos of many sizes with one mask each, as a COCO dataset."""
    (folder / "test").mkdir(parents=True, exist_ok=True)
    images, annotations = [], []
    for category, kind in enumerate(TILE_DEFECTS, 1):
        for photo in tile_photos(real_data, kind, 8):
            mask = defect_mask(photo)
            if not mask.any():
                continue
            number = len(images) + 1
            Image.open(photo).save(folder / "test" / f"{number}.png")
            images.append({"id": number, "file_name": f"{number}.png", "height": len(mask), "width": mask.shape[1]})
            shape = coco_masks.encode(np.asfortranarray(mask, np.uint8))
            about = {"bbox": coco_masks.toBbox(shape).tolist(), "area": int(mask.sum()), "iscrowd": 0}
            shape["counts"] = shape["counts"].decode()
            annotations.append(
                {"id": number, "image_id": number, "category_id": category, "segmentation": shape} | about
            )
    categories = [{"id": number, "name": name} for number, name in enumerate(TILE_DEFECTS, 1)]
    document = {"images": images, "annotations": annotations, "categories": categories}
    (folder / "test" / "_annotations.coco.json").write_text(json.dumps(document))
    return folder


def tiles_with_masks(tiles):
    """Each photo of `write_tiles`, with its class from 0 and its mask."""
    document = json.loads((tiles / "test" / "_annotations.coco.json").read_text())
    for image, annotation in zip(document["images"], document["annotations"], strict=True):
        mask = coco_masks.decode(annotation["segmentation"])
        yield tiles / "test" / image["file_name"], annotation["category_id"] - 1, mask


def write_good_and_bad_tiles(real_data, folder):
    """As MVTec AD lays them out."""
    places = {
        "train/good": tile_photos(real_data, "Free", 60),
        "test/good": tile_photos(real_data, "Free", 20, start=7),
        "test/fray": tile_photos(real_data, "Fray", 10),
        "test/break": tile_photos(real_data, "Break", 10),
    }
    for place, photos in places.items():
        (folder / place).mkdir(parents=True, exist_ok=True)
        for photo in photos:
            Image.open(photo).save(folder / place / f"{photo.stem}.png")
            if not place.endswith("good"):
                masks = folder / "ground_truth" / Path(place).name
                masks.mkdir(parents=True, exist_ok=True)
                Image.fromarray(defect_mask(photo) * np.uint8(255)).save(masks / f"{photo.stem}_mask.png")
    return folder


def train_yolo(description, data, weights, epochs):
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    if not weights.exists():
        model = ultralytics().YOLO(description)
        unaugmented = dict.fromkeys(("mosaic", "fliplr", "scale", "translate", "hsv_h", "hsv_s", "hsv_v"), 0.0)
        model.train(
            **unaugmented,
            data=str(data),
            imgsz=SIDE,
            epochs=epochs,
            batch=8,
            nbs=8,
            optimizer="AdamW",
            lr0=0.003,
            lrf=0.1,
            warmup_bias_lr=0.0,
            cache="ram",
            amp=False,
            device="cpu",
            **dict.fromkeys(("pretrained", "val", "save", "plots"), False),
            project=str(weights.parent / "runs"),
        )
        shutil.copyfile(model.trainer.last, weights)
        shutil.rmtree(weights.parent / "runs")
    return ultralytics().YOLO(weights)


def yolo_detector(fabric, models):
    return train_yolo("yolo12n.yaml", fabric / "data.yaml", models / "yolo12n.pt", epochs=160)


def yolo_segmenter(tiles, models):
    import torch

    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    ultralytics()
    from ultralytics.utils.ops import masks2segments

    root = models / "tiles-as-yolo"
    for kind in ("images", "labels"):
        (root / kind).mkdir(parents=True, exist_ok=True)
    for photo, category, mask in tiles_with_masks(tiles):
        shutil.copyfile(photo, root / "images" / photo.name)
        (ring,) = masks2segments(torch.from_numpy(mask.copy())[None])
        shares = (ring / mask.shape[::-1]).ravel()
        (root / "labels" / f"{photo.stem}.txt").write_text(" ".join(map(str, (category, *shares))))
    (root / "data.yaml").write_text(yaml.safe_dump({"train": "images", "val": "images", "names": list(TILE_DEFECTS)}))
    return train_yolo("yolo11n-seg.yaml", root / "data.yaml", models / "yolo11n-seg.pt", epochs=100)


def padim(tiles, models):
    """With its engine. Its validation images set the range that anomalib clamps scores to."""
    import torch
    from anomalib.data import Folder
    from anomalib.engine import Engine
    from anomalib.models import Padim

    torch.manual_seed(0)
    data = Folder(
        "tiles",
        root=tiles,
        normal_dir="train/good",
        normal_test_dir="test/good",
        abnormal_dir="test/break",
        mask_dir="ground_truth/break",
        val_split_mode="same_as_test",
        train_batch_size=1,
        eval_batch_size=1,
        num_workers=0,
    )
    model = Padim(pre_processor=Padim.configure_pre_processor((SIDE, SIDE)), visualizer=False, evaluator=False)
    engine = Engine(accelerator="cpu", default_root_dir=models / "anomalib", logger=False, enable_progress_bar=False)
    engine.fit(model, datamodule=data)
    return engine, model


def settled(model, photos, side):
    """An untrained network whose batch norms know these photos. Without that, it gives one output for all."""
    import torch

    pixels = np.stack([np.asarray(Image.open(photo).convert("RGB").resize((side, side))) for photo in photos])
    network = model.model.train()
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    for norm in norms:
        norm.momentum = 1.0
        norm.weight.data.fill_(0.3)  # At full strength, a deep random network is chaotic.
    with torch.no_grad():
        network(torch.from_numpy(pixels).permute(0, 3, 1, 2) / 255)
    network.eval()
    return model


def unet(tiles):
    """A shallow one, on oblong inputs."""
    import segmentation_models_pytorch as smp
    import torch

    torch.manual_seed(0)
    photos, labels = [], []
    for photo, category, mask in tiles_with_masks(tiles):
        photos.append(unet_input(photo))
        labels.append(np.asarray(Image.fromarray(mask * np.uint8(category + 1)).resize((SIDE, 64), Image.NEAREST)))
    inputs, targets = torch.cat(photos), torch.from_numpy(np.stack(labels)).long()
    network = smp.Unet("resnet18", encoder_weights=None, classes=3, encoder_depth=3, decoder_channels=(32, 16, 16))
    optimizer = torch.optim.Adam(network.parameters(), 0.005)
    for _ in range(60):
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(network(inputs), targets).backward()
        optimizer.step()
    return network.eval()


def unet_input(photo):
    import torch
    from torchvision.transforms import v2

    steps = [v2.Resize((64, SIDE)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
    return v2.Compose(steps)(Image.open(photo).convert("RGB")).as_subclass(torch.Tensor)[None]
