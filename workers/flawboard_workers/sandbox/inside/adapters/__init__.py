"""The built-in model.py, for entries that bring none of their own.

Ultralytics' metadata, anomalib's outputs and a model.yaml each become one `Description`, which is then run in one way.
"""

from pathlib import Path

from ..contract import Predict, Track


def load(folder: Path, track: Track) -> Predict:
    from .model import load_onnx  # An entry with its own code may run where this one's libraries are absent.

    return load_onnx(folder, track)
