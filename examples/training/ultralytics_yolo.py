# %% [markdown]
# Trains a YOLO model with Ultralytics, validates it with the board's own metrics, and submits its boxes or masks.

# %%
from pathlib import Path

from ultralytics import YOLO

import flawboard

# %%
SITE = "http://127.0.0.1:8000"
TRACK = "challenge/track"
FOLDER = "data"
VAL = "val"  # Where a dataset has no validation split, "train" stands in, and flatters the model.
TEST = "test"
LAYOUT = "yolo"  # For masks, "yolo-seg".
WEIGHTS = "yolo11n-seg.pt" if LAYOUT == "yolo-seg" else "yolo11n.pt"
SIZE = 640
EPOCHS = 50

# %%
site = flawboard.Client(SITE)
site.download(TRACK, FOLDER, layout=LAYOUT, show=print)
train, val, test = (flawboard.open_split(FOLDER, split) for split in ("train", VAL, TEST))

# %% [markdown]
# Each subset is one product, and gets its own model. Most datasets have one.

# %%
models = {}
for subset in train.subsets:
    models[subset] = YOLO(WEIGHTS)
    models[subset].train(data=Path(FOLDER, subset, "data.yaml").absolute(), imgsz=SIZE, epochs=EPOCHS, workers=0)


def outputs(split):
    for subset in split.subsets:
        for path in split.only(subset).paths:
            # The default `conf` of 0.25 costs AP. Without `retina_masks`, masks would include the padding.
            (result,) = models[subset].predict(path, imgsz=SIZE, conf=0.001, retina_masks=True, verbose=False)
            boxes = result.boxes
            masks = result.masks.data if result.masks else []
            yield path, {"boxes_xyxy": boxes.xyxy, "masks": masks, "scores": boxes.conf, "class_index": boxes.cls}


# %%
metric = flawboard.Metric(val)
for path, output in outputs(val):
    metric.add(path, output)
print(val.ranking_metric, metric.compute()[val.ranking_metric])

# %%
with flawboard.Writer(test, "predictions.zip") as writer:
    for path, output in outputs(test):
        writer.add(path, output)

submission = site.submit(TRACK, "predictions.zip", wait=True, method="YOLO11n")
print("Score:", submission["score"], "Rank:", submission["rank"])
