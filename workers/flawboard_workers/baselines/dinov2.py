"""A descriptor for finding look-alike defects, from DINOv2's features."""

from functools import cache
from threading import Lock

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from flawboard_eval.hosting.descriptors import Descriptor, Vectors, unit
from flawboard_eval.refusals import Refused, brief
from flawboard_workers.baselines.tensors import batch_of, standardised

MODEL = "facebook/dinov2-small"
SIDE = 112  # Eight patches across.
SIMILARITY = 0.9


@cache
def descriptor() -> Descriptor:
    device, lock = "cuda" if torch.cuda.is_available() else "cpu", Lock()
    try:
        model = AutoModel.from_pretrained(MODEL).to(device).eval()
    except OSError as error:
        raise Refused(
            f"{MODEL} cannot be had ({brief(error)}). Run `hf download {MODEL}` where there is a network and copy "
            "Hugging Face's cache to the worker, or use the light descriptor."
        ) from error

    def describe(crops: list[Image.Image]) -> Vectors:
        batch = standardised(batch_of([np.asarray(crop.convert("RGB")) for crop in crops], device))
        with lock, torch.no_grad():  # One call already uses every core.
            return unit(model(batch).pooler_output.cpu().numpy())

    return Descriptor(SIDE, describe, SIMILARITY)
