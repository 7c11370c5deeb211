"""A descriptor for finding look-alike defects, from DINOv2's features."""

from functools import cache
from threading import Lock

import numpy as np
import torch
from PIL import Image
from transformers import AutoModel

from flawboard_eval.datasets.audit.descriptors import Descriptor, Vectors, unit
from flawboard_eval.refusals import Refused, brief
from flawboard_workers.baselines.training.tensors import batch_of, standardised

MODEL = "facebook/dinov2-small"
SIDE = 112  # Eight patches across, which are pooled to four.
WIDTH = 128  # Values kept for each pooled patch, so that a large dataset's vectors fit in memory.
SIMILARITY = 0.68  # Measured: see docs/explanation/hidden-labels.md.


@cache
def descriptor() -> Descriptor:
    device = "cuda" if torch.cuda.is_available() else "cpu"
    lock = Lock()
    try:
        model = AutoModel.from_pretrained(MODEL).to(device).eval()
    except OSError as error:
        raise Refused(
            f"{MODEL} cannot be had ({brief(error)}). Run `hf download {MODEL}` where there is a network and copy "
            "Hugging Face's cache to the worker, or use the light descriptor."
        ) from error

    projection = np.random.default_rng(0).standard_normal((model.config.hidden_size, WIDTH), np.float32)

    def describe(crops: list[Image.Image]) -> Vectors:
        """Where each patch departs from the crop's mean. The class token says what kind of defect it is, not which."""
        batch = standardised(batch_of([np.asarray(crop.convert("RGB")) for crop in crops], device))
        with lock, torch.no_grad():  # One call already uses every core.
            patches = model(batch).last_hidden_state[:, 1:].cpu().numpy()
        departures = (patches - patches.mean(axis=1, keepdims=True)) @ projection
        return unit(departures.reshape(-1, 4, 2, 4, 2, WIDTH).mean(axis=(2, 4)).reshape(len(crops), -1))

    return Descriptor(SIDE, describe, SIMILARITY)
