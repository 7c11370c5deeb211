"""Call an entry's `load`: that of its own model.py, or else the built-in one for ONNX files."""

import importlib.util
import inspect
import os
import sys
from pathlib import Path

from . import adapters
from .contract import EntryError, Predict, Track


def load_model(folder: Path, track: Track) -> Predict:
    os.chdir(folder)
    if not (folder / "model.py").is_file():
        return adapters.load(folder, track)
    sys.path.insert(0, str(folder))
    specification = importlib.util.spec_from_file_location("model", folder / "model.py")
    assert specification
    assert specification.loader
    module = sys.modules["model"] = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    if not callable(getattr(module, "load", None)):
        raise EntryError("model.py must define a function load(folder, track), which returns predict(image).")
    predict: Predict = module.load(folder, track)
    if not callable(predict):
        raise EntryError("load in model.py must return the function predict. End it with `return predict`.")
    return predict


def keywords_taken(predict: Predict, offered: list[str]) -> list[str]:
    """A model that has no use for a keyword need not name it."""
    try:
        parameters = inspect.signature(predict).parameters
    except ValueError:  # It is native code.
        return []
    takes_any = any(parameter.kind is parameter.VAR_KEYWORD for parameter in parameters.values())
    return [keyword for keyword in offered if takes_any or keyword in parameters]
