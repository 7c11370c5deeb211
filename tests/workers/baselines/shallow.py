"""The libraries' largest networks with fewer or narrower layers, so that a CPU trains them in seconds.

Their inputs, their outputs and the features that our own code takes from them keep their shapes.
"""

from functools import partial
from itertools import pairwise
from pathlib import Path

import yaml


def _swin(monkeypatch, folder):
    import timm

    shallow = partial(timm.create_model, depths=(2, 1, 1, 1), mlp_ratio=0.5)
    monkeypatch.setattr("flawboard_workers.baselines.training.weights.create_model", shallow)


def _rt_detr(monkeypatch, folder):
    """Ultralytics looks for a model's description in the working folder first."""
    from flawboard_workers.baselines.detection.ultralytics_setup import ultralytics

    published = Path(ultralytics().__file__).parent / "cfg/models/rt-detr/rtdetr-l.yaml"
    description = yaml.safe_load(published.read_bytes())
    description["scales"]["l"][0] = 0.1  # The depth.
    *_, decoder_arguments = description["head"][-1]
    decoder_arguments += [64, 300, 4, 8, 1]  # Its width, queries, points, heads and layers.
    (folder / published.name).write_text(yaml.safe_dump(description))
    monkeypatch.chdir(folder)


def _draem(monkeypatch, folder):
    from anomalib.models.image.draem import torch_model

    for name in ("ReconstructiveSubNetwork", "DiscriminativeSubNetwork"):
        monkeypatch.setattr(torch_model, name, partial(getattr(torch_model, name), base_width=16))


def _efficientad(monkeypatch, folder):
    from anomalib.models.image.efficient_ad import torch_model
    from torch import nn

    class Narrow(torch_model.SmallPatchDescriptionNetwork):
        def __init__(self, out_channels, padding):
            super().__init__(out_channels, padding)
            widths = pairwise((3, 16, 16, 16, out_channels))
            for (name, wide), (inputs, outputs) in zip(list(self.named_children())[:4], widths, strict=True):
                setattr(self, name, nn.Conv2d(inputs, outputs, wide.kernel_size, wide.stride, wide.padding))

    monkeypatch.setattr(torch_model, "SmallPatchDescriptionNetwork", Narrow)


SHRINK = {
    "crm-tiny": _swin,
    "crm-small": _swin,
    "crm-base": _swin,
    "rt-detr-l": _rt_detr,
    "draem": _draem,
    "efficientad": _efficientad,
}
