# %% [markdown]
# Fits PaDiM with anomalib, validates it with the board's own metrics, and submits its scores and anomaly maps.

# %%
import torch
from anomalib.data import ImageBatch
from anomalib.engine import Engine
from anomalib.models import Padim
from torch.utils.data import DataLoader
from torchvision.transforms import v2

import flawboard

# %%
SITE = "http://127.0.0.1:8000"
TRACK = "challenge/track"
FOLDER = "data"
VAL = "val"  # Where a dataset has no validation split, "train" stands in. It has no defects, so its figure is None.
TEST = "test"
PRETRAINED = True
SIZE = 256

# %%
site = flawboard.Client(SITE)
site.download(TRACK, FOLDER, show=print)
train, val, test = (flawboard.open_split(FOLDER, split) for split in ("train", VAL, TEST))

# %%
normalize = v2.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])
prepare = v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Resize((SIZE, SIZE)), normalize])


def collate(items):
    images = torch.stack([prepare(item["image"]) for item in items])
    return ImageBatch(image=images, image_path=[item["path"] for item in items])


def batches(split):
    return DataLoader(split, batch_size=16, collate_fn=collate)


# %% [markdown]
# Each subset is one product, and gets its own model. The post-processor is off, because it clamps scores into ties.

# %%
models = {}
for subset in train.subsets:
    model = Padim(pre_trained=PRETRAINED, pre_processor=False, post_processor=False, evaluator=False, visualizer=False)
    Engine().fit(model, train_dataloaders=batches(train.only(subset)))
    models[subset] = model.eval()


def outputs(split):
    for subset in split.subsets:
        model = models[subset]
        for batch in batches(split.only(subset)):
            output = model(batch.image.to(model.device))
            yield batch.image_path, {"score": output.pred_score, "map": output.anomaly_map}


# %%
metric = flawboard.Metric(val)
for paths, output in outputs(val):
    metric.update(paths, output)
print(val.ranking_metric, metric.compute()[val.ranking_metric])

# %%
with flawboard.Writer(test, "predictions.zip") as writer:
    for paths, output in outputs(test):
        writer.update(paths, output)

submission = site.submit(TRACK, "predictions.zip", wait=True, method="PaDiM")
print("Score:", submission["score"], "Rank:", submission["rank"])
