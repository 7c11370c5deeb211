# %% [markdown]
# Trains a small classifier in plain PyTorch, validates it with the board's own metrics, and submits its probabilities.

# %%
import torch
from torch import nn
from torch.nn import functional
from torch.utils.data import DataLoader

import flawboard

# %%
SITE = "http://127.0.0.1:8000"
TRACK = "challenge/track"
FOLDER = "data"
VAL = "val"  # Where a dataset has no validation split, "train" stands in, and flatters the model.
TEST = "test"
SIZE = 256
EPOCHS = 20

# %%
site = flawboard.Client(SITE)
site.download(TRACK, FOLDER, show=print)
device = "cuda" if torch.cuda.is_available() else "cpu"


def resized(item):
    image = torch.from_numpy(item["image"]).permute(2, 0, 1).float()
    example = {"name": item["name"], "image": functional.interpolate(image[None], SIZE, mode="area")[0]}
    if "class_index" in item:
        example["class_index"] = item["class_index"]
    return example


train, val, test = (flawboard.open_split(FOLDER, split, transform=resized) for split in ("train", VAL, TEST))

# %% [markdown]
# Each subset is one product, and gets its own model. Most datasets have one.


# %%
def network(classes):
    layers = [nn.BatchNorm2d(3)]
    for inputs in (3, 32, 32):
        layers += [nn.Conv2d(inputs, 32, 3, stride=2, padding=1), nn.BatchNorm2d(32), nn.ReLU()]
    return nn.Sequential(*layers, nn.AdaptiveMaxPool2d(1), nn.Flatten(), nn.Linear(32, classes))


models = {subset: network(len(train.only(subset).classes)).to(device) for subset in train.subsets}
optimizers = {subset: torch.optim.AdamW(model.parameters(), 3e-3) for subset, model in models.items()}


@torch.no_grad()
def outputs(split):
    for subset in split.subsets:
        for batch in DataLoader(split.only(subset), batch_size=16):
            yield batch["name"], {"logits": models[subset].eval()(batch["image"].to(device))}


# %%
metric = flawboard.Metric(val)
for epoch in range(EPOCHS):
    for subset, model in models.items():
        model.train()
        for batch in DataLoader(train.only(subset), batch_size=8, shuffle=True):
            logits = model(batch["image"].to(device))
            optimizers[subset].zero_grad()
            functional.cross_entropy(logits, batch["class_index"].to(device)).backward()
            optimizers[subset].step()
    metric.reset()
    for names, output in outputs(val):
        metric.update(names, output)
    print(epoch + 1, val.ranking_metric, metric.compute()[val.ranking_metric])

# %%
with flawboard.Writer(test, "predictions.zip") as writer:
    for names, output in outputs(test):
        writer.update(names, output)

submission = site.submit(TRACK, "predictions.zip", wait=True, method="Small convolutional network")
print("Score:", submission["score"], "Rank:", submission["rank"])
