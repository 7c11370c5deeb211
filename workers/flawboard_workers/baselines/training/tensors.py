"""Pictures as a network takes them."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from timm.data.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD
from torch import Tensor
from torchvision.transforms.v2.functional import normalize


def batch_of(pictures: Sequence[NDArray[np.uint8]], device: str) -> Tensor:
    """(n, 3, height, width), from 0 to 1."""
    return as_planes(torch.from_numpy(np.stack(pictures)).to(device))


def as_planes(pictures: Tensor) -> Tensor:
    """From (n, height, width, 3) in bytes."""
    return pictures.permute(0, 3, 1, 2).contiguous() / 255


def standardised(batch: Tensor) -> Tensor:
    """As networks pretrained on ImageNet expect it."""
    result: Tensor = normalize(batch, IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD)
    return result
