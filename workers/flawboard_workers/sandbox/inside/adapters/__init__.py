"""The built-in model.py, for entries that bring none of their own."""

from pathlib import Path

from ..contract import EntryError, Predict, Track


def load(folder: Path, track: Track) -> Predict:
    raise EntryError("The entry holds no model.py.")
