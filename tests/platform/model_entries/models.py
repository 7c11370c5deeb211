"""Small models for a track of boxes. Nothing here needs Django."""

from tests.datasets import zipped
from tests.workers.sandbox.entries import model_py

# Its boxes follow from the pixels, so that it scores a little, and differently on different images.
BOXES = """
corners = np.array([[x, y, x + side, y + side] for side in (10, 16) for x in range(0, 48, 6) for y in range(0, 32, 6)])
scores = image[corners[:, 1], corners[:, 0], 0] / 255
return {"boxes": corners, "scores": scores, "labels": ["hole", "stain"] * (len(corners) // 2)}
"""
COUNTING = "calls = []"  # What `load` does for `on_hidden_images`.


def model(predict=BOXES, load=""):
    return zipped({"model.py": model_py(predict, load)})


def on_hidden_images(statement):
    """A model that passes its try, which takes 3 calls to warm up and 4 images, and does that on its 8th call."""
    return f"calls.append(1)\nif len(calls) > 7:\n    {statement}\n{BOXES}"
