"""Faster R-CNN and Mask R-CNN, from torchvision's parts."""

from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torchvision.models import detection, get_model
from torchvision.models.detection.anchor_utils import AnchorGenerator
from torchvision.models.detection.backbone_utils import BackboneWithFPN
from torchvision.models.detection.faster_rcnn import FastRCNNConvFCHead
from torchvision.models.detection.mask_rcnn import MaskRCNNHeads, MaskRCNNPredictor
from torchvision.models.detection.rpn import RPNHead
from torchvision.models.detection.transform import GeneralizedRCNNTransform
from torchvision.ops import FrozenBatchNorm2d

from flawboard_eval.datasets.label_geometry import instances_of
from flawboard_eval.datasets.model import Labels
from flawboard_workers.baselines.data.cache import Example, ExampleCache
from flawboard_workers.baselines.detection.processor import LEAST_SCORE, MOST, Seen, Views, masks_of
from flawboard_workers.baselines.protocol import Trained, Training
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.tensors import batch_of
from flawboard_workers.baselines.training.validation import CheckpointSelector
from flawboard_workers.baselines.training.weights import Weights

PER_CLASS = ("roi_heads.box_predictor.", "roi_heads.mask_predictor.mask_fcn_logits.")


def faster(training: Training) -> Trained:
    return _train(training, masks=False)


def mask(training: Training) -> Trained:
    return _train(training, masks=True)


def track2(training: Training) -> Trained:
    return _train(training, masks=True, fixed=True)


def track2_rate(step: int, steps: int) -> float:
    """At 12,000 steps: 500 to warm up, and a tenth from 8,000 and again from 11,000."""
    return min(1.0, (step + 1) * 24 / steps) * 0.1 ** ((3 * step >= 2 * steps) + (12 * step >= 11 * steps))


def anchor_shapes(training: Training) -> tuple[float, ...]:
    """Three ratios of height to width, one for each third of the training boxes.

    The stock ones, ½, 1 and 2, overlap no scratch or streak enough to be trained on it.
    """
    boxes = np.array([one.box for item in training.train for one in instances_of(item.labels or Labels())], float)
    sides = np.maximum(boxes[:, 2:], 1)
    return tuple(np.quantile(sides[:, 1] / sides[:, 0], (1 / 6, 1 / 2, 5 / 6)).tolist())


class _Unresized(GeneralizedRCNNTransform):
    """Views come at their size already."""

    def resize(self, image: Tensor, target: Any = None) -> tuple[Tensor, Any]:
        return image, target


def _train(training: Training, masks: bool, fixed: bool = False) -> Trained:
    settings, device = training.settings, training.device
    views, weights = Views.of(training, masks), Weights(training)
    loop.seed_torch(training.seed)
    model = build(training, masks, weights).to(device, memory_format=torch.channels_last)
    if settings["weights"] != "pretrained" and not fixed:
        model.rpn.anchor_generator = AnchorGenerator(model.rpn.anchor_generator.sizes, (anchor_shapes(training),) * 5)

    def loss(examples: list[Example]) -> Tensor:
        images = [batch_of([example["image"]], device)[0] for example in examples]
        return torch.stack(list(model(images, [_target(example, device) for example in examples]).values())).sum()

    @torch.no_grad()
    def detect(view: NDArray[np.uint8]) -> Seen:
        found = {key: values.cpu().numpy() for key, values in model(list(batch_of([view], device)))[0].items()}
        return Seen(found["boxes"], found["labels"] - 1, found["scores"], found["masks"][:, 0] if masks else None)

    predict = partial(views.predict, detect=detect)
    learning = [parameter for parameter in model.parameters() if parameter.requires_grad]
    if fixed:
        optimizer = torch.optim.SGD(learning, settings["rate"], momentum=0.9, weight_decay=settings["decay"])
        course, chooser = loop.Course(model, optimizer, loss, _flipped, track2_rate), None
    else:
        course = loop.Course(model, loop.adamw(learning, training), loss, _flipped)
        chooser = CheckpointSelector(training, "mask" if masks else "box", model, predict)
    loop.fit(training, course, ExampleCache(training, views.examples), chooser)
    return Trained(predict, loop.parameters_of(model), weights.used, ("torch", "torchvision"))


def build(training: Training, masks: bool, weights: Weights) -> Any:
    """At the default settings, torchvision's maskrcnn_resnet50_fpn or fasterrcnn_resnet50_fpn_v2."""
    settings, classes = training.settings, len(training.subset.classes) + 1
    channels, regions, from_coco = settings["channels"], settings["regions"], settings["weights"] == "pretrained"
    # Mask R-CNN trains on batches too small for batch norm. Its COCO weights were made with an epsilon of 0.
    frozen = partial(FrozenBatchNorm2d, eps=0.0 if from_coco else 1e-5)
    body = get_model(settings["backbone"], norm_layer=frozen if masks and weights.wanted else nn.BatchNorm2d)
    if settings["weights"] == "imagenet":
        body.load_state_dict(weights.backbone(settings["backbone"]).state_dict())
    for part in (body.conv1, body.bn1, body.layer1) if weights.wanted else ():
        part.requires_grad_(False)
    backbone = BackboneWithFPN(
        body,
        {f"layer{stage + 1}": str(stage) for stage in range(4)},
        [body.inplanes // 8 << stage for stage in range(4)],
        channels,
        norm_layer=None if masks else nn.BatchNorm2d,
    )
    options = {
        "box_batch_size_per_image": regions,
        "rpn_post_nms_top_n_train": 2000 * regions // 512,
        "rpn_post_nms_top_n_test": 1000 * regions // 512,
        "box_score_thresh": LEAST_SCORE,
        "box_detections_per_img": MOST,
    }
    if masks:
        options["mask_head"] = MaskRCNNHeads(channels, [channels] * 4, dilation=1)
        model = detection.MaskRCNN(backbone, classes, **options)
        model.roi_heads.mask_predictor = MaskRCNNPredictor(channels, channels, classes)
        published = detection.MaskRCNN_ResNet50_FPN_Weights.COCO_V1
    else:
        options["rpn_head"] = RPNHead(channels, num_anchors=3, conv_depth=2)
        options["box_head"] = FastRCNNConvFCHead((channels, 7, 7), [channels] * 4, [1024], nn.BatchNorm2d)
        model = detection.FasterRCNN(backbone, classes, **options)
        published = detection.FasterRCNN_ResNet50_FPN_V2_Weights.COCO_V1
    model.transform = _Unresized(0, 0, model.transform.image_mean, model.transform.image_std)
    if from_coco:
        state = torch.load(weights.from_address(published.url), "cpu", weights_only=True)
        state.update({key: value for key, value in model.state_dict().items() if key.startswith(PER_CLASS)})
        model.load_state_dict(state)
    return model


def _flipped(example: Example, random: np.random.Generator) -> Example:
    if "masks" in example:
        example = example | {"masks": masks_of(example)}
    if random.random() < 0.5:
        return example
    boxes = example["boxes"].copy()
    boxes[:, [0, 2]] = example["image"].shape[1] - boxes[:, [2, 0]]
    mirrored = {key: np.flip(example[key], axis).copy() for key, axis in (("image", 1), ("masks", 2)) if key in example}
    return example | mirrored | {"boxes": boxes}


def _target(example: Example, device: str) -> dict[str, Tensor]:
    arrays = {"boxes": example["boxes"].astype(np.float32), "labels": example["categories"] + 1}
    arrays |= {"masks": example["masks"]} if "masks" in example else {}
    return {key: torch.from_numpy(values).to(device) for key, values in arrays.items()}
