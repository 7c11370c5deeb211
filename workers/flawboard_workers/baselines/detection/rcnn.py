"""Faster R-CNN and Mask R-CNN, from torchvision's parts."""

from functools import partial
from pathlib import Path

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
from flawboard_eval.recipes.detection import RcnnModelSettings, RcnnSettings, Track2Settings
from flawboard_workers.baselines.data.cache import ExampleCache
from flawboard_workers.baselines.detection.predictors import RcnnPredictor, rcnn_output
from flawboard_workers.baselines.detection.processor import DetectionExample, DetectionProcessor, require_defects
from flawboard_workers.baselines.detection.viewing import MAX_DETECTIONS, DetectorOutput
from flawboard_workers.baselines.exporting.networks import trace_network
from flawboard_workers.baselines.interface import Detection, Trained, Training
from flawboard_workers.baselines.prediction_files import coco_results
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.tensors import as_planes, batch_of
from flawboard_workers.baselines.training.validation import CheckpointSelector
from flawboard_workers.baselines.training.weights import Weights
from flawboard_workers.sandbox.inside.adapters.detections import MIN_SCORE

LIBRARIES = ("torch", "torchvision")
PER_CLASS = ("roi_heads.box_predictor.", "roi_heads.mask_predictor.mask_fcn_logits.")


def faster_rcnn(training: Training[RcnnSettings]) -> Trained[list[Detection]]:
    return _train(training, with_masks=False)


def mask_rcnn(training: Training[RcnnSettings]) -> Trained[list[Detection]]:
    return _train(training, with_masks=True)


def track2(training: Training[Track2Settings]) -> Trained[list[Detection]]:
    """The published schedule, the stock anchors and the last checkpoint."""
    settings = training.settings
    rcnn = _Rcnn(training, DetectionProcessor(settings.size, with_masks=True))
    optimizer = torch.optim.SGD(rcnn.learning_parameters(), settings.rate, momentum=0.9, weight_decay=settings.decay)
    setup = loop.TrainingSetup(
        rcnn.model, optimizer, rcnn.loss, steps=settings.steps, augment=random_flip, schedule=track2_rate
    )
    loop.fit(training, setup, ExampleCache(training, rcnn.processor.examples))
    return rcnn.as_trained()


def _train(training: Training[RcnnSettings], with_masks: bool) -> Trained[list[Detection]]:
    settings = training.settings
    rcnn = _Rcnn(training, DetectionProcessor.of(settings, with_masks))
    if not settings.from_coco:
        proposer = rcnn.model.rpn
        proposer.anchor_generator = AnchorGenerator(
            proposer.anchor_generator.sizes, (anchor_ratios(training.train),) * 5
        )
    optimizer = loop.adamw(rcnn.learning_parameters(), settings)
    setup = loop.TrainingSetup(rcnn.model, optimizer, rcnn.loss, settings.epochs, augment=random_flip)
    selector = CheckpointSelector(training, rcnn.model, rcnn.predict, coco_results)
    loop.fit(training, setup, ExampleCache(training, rcnn.processor.examples), selector)
    return rcnn.as_trained()


def track2_rate(step: int, steps: int) -> float:
    """At 12,000 steps: 500 to warm up, and a tenth from 8,000 and again from 11,000."""
    return min(1.0, (step + 1) * 24 / steps) * 0.1 ** ((3 * step >= 2 * steps) + (12 * step >= 11 * steps))


def anchor_ratios(items: list[Item]) -> tuple[float, ...]:
    """Three ratios of height to width, one for each third of the training boxes.

    The stock ones, ½, 1 and 2, overlap no scratch or streak enough to be trained on it.
    """
    boxes = np.array([instance.box for item in items for instance in instances_of(item.labels or Labels())], float)
    sides = np.maximum(boxes[:, 2:], 1)
    return tuple(np.quantile(sides[:, 1] / sides[:, 0], (1 / 6, 1 / 2, 5 / 6)).tolist())


class _Unresized(GeneralizedRCNNTransform):
    """Views come at their size already."""

    def resize(self, image: Tensor, target: object = None) -> tuple[Tensor, object]:
        return image, target


class _Rcnn:
    """A new model on the training's device, with the way examples go into it and detections come out."""

    def __init__(self, training: Training[RcnnModelSettings], processor: DetectionProcessor) -> None:
        require_defects(training.train)
        self.processor = processor
        self._device = training.device
        self._weights = Weights(training.settings)
        loop.seed_torch(training.seed)
        model = build(training.settings, len(training.subset.classes) + 1, processor.with_masks, self._weights)
        self.model = model.to(training.device, memory_format=torch.channels_last)

    def learning_parameters(self) -> list[nn.Parameter]:
        return [parameter for parameter in self.model.parameters() if parameter.requires_grad]

    def loss(self, examples: list[DetectionExample]) -> Tensor:
        images = [batch_of([example.image], self._device)[0] for example in examples]
        targets = [_target(example, self._device) for example in examples]
        return torch.stack(list(self.model(images, targets).values())).sum()

    def predict(self, item: Item) -> list[Detection]:
        return self.processor.predict(item, self._detect)

    def as_trained(self) -> Trained[list[Detection]]:
        parameters = loop.count_parameters(self.model)
        return Trained(self.predict, coco_results, parameters, self._weights.used, LIBRARIES, self._export)

    def _export(self, folder: Path) -> RcnnPredictor:
        names = ["boxes", "labels", "scores", "masks"][: 3 + self.processor.with_masks]

        def forward(view: Tensor) -> tuple[Tensor, ...]:
            (output,) = self.model([as_planes(view[None])[0]])
            return tuple(output[name] for name in names)

        side = self.processor.size
        view = torch.randint(256, (side, side, 3), dtype=torch.uint8)
        trace_network(self.model, forward, view, names, folder)
        return RcnnPredictor(self.processor)

    def _detect(self, view: NDArray[np.uint8]) -> DetectorOutput:
        with torch.no_grad():
            (output,) = self.model(list(batch_of([view], self._device)))
        return rcnn_output({key: values.cpu().numpy() for key, values in output.items()})


def build(settings: RcnnModelSettings, classes: int, with_masks: bool, weights: Weights) -> nn.Module:
    """At the default settings, torchvision's maskrcnn_resnet50_fpn or fasterrcnn_resnet50_fpn_v2.

    `classes` counts the background too.
    """
    channels = settings.channels
    regions = settings.regions
    # Mask R-CNN trains on batches too small for batch norm. Its COCO weights were made with an epsilon of 0.
    frozen = partial(FrozenBatchNorm2d, eps=0.0 if settings.from_coco else 1e-5)
    body = get_model(settings.backbone, norm_layer=frozen if with_masks and weights.wanted else nn.BatchNorm2d)
    if settings.weights == "imagenet":
        body.load_state_dict(weights.backbone(settings.backbone).state_dict())
    for part in (body.conv1, body.bn1, body.layer1) if weights.wanted else ():
        part.requires_grad_(False)
    backbone = BackboneWithFPN(
        body,
        {f"layer{stage + 1}": str(stage) for stage in range(4)},
        [body.inplanes // 8 << stage for stage in range(4)],
        channels,
        norm_layer=None if with_masks else nn.BatchNorm2d,
    )
    options = {
        "box_batch_size_per_image": regions,
        "rpn_post_nms_top_n_train": 2000 * regions // 512,
        "rpn_post_nms_top_n_test": 1000 * regions // 512,
        "box_score_thresh": MIN_SCORE,
        "box_detections_per_img": MAX_DETECTIONS,
    }
    if with_masks:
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
    if settings.from_coco:
        state = torch.load(weights.from_address(published.url), "cpu", weights_only=True)
        state.update({key: value for key, value in model.state_dict().items() if key.startswith(PER_CLASS)})
        model.load_state_dict(state)
    return model


def random_flip(example: DetectionExample, random: np.random.Generator) -> DetectionExample:
    if random.random() < 0.5:
        return example
    boxes = example.boxes.copy()
    boxes[:, [0, 2]] = example.image.shape[1] - boxes[:, [2, 0]]
    masks = example.masks()
    packed_masks = None if masks is None else np.packbits(masks[:, :, ::-1], axis=2)
    return DetectionExample(example.image[:, ::-1], boxes, example.categories, packed_masks)


def _target(example: DetectionExample, device: str) -> dict[str, Tensor]:
    target = {
        "boxes": torch.from_numpy(example.boxes.astype(np.float32)),
        "labels": torch.from_numpy(example.categories + 1),
    }
    masks = example.masks()
    if masks is not None:
        target["masks"] = torch.from_numpy(masks)
    return {key: values.to(device) for key, values in target.items()}
