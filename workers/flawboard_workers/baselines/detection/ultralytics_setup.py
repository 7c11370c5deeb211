"""Load ultralytics so that it contacts nothing, installs nothing and leaves the user's own settings alone."""

import atexit
import os
import shutil
import tempfile
from functools import cache
from importlib import import_module
from pathlib import Path
from types import ModuleType

import matplotlib
from PIL import Image

TRACKERS = ("sync", "clearml", "comet", "dvc", "mlflow", "raytune", "tensorboard", "wandb")


@cache
def ultralytics() -> ModuleType:
    home = Path(tempfile.mkdtemp(prefix="flawboard-ultralytics-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    os.environ.update(YOLO_OFFLINE="1", YOLO_AUTOINSTALL="false", YOLO_VERBOSE="false", YOLO_CONFIG_DIR=str(home))
    pillow_open = Image.open
    library = import_module("ultralytics")
    Image.open = pillow_open  # Its replacement tries to install a HEIF plug-in when a file is not an image.
    library.settings.update(dict.fromkeys(TRACKERS, False) | {"api_key": ""})
    library.utils.torch_utils.get_flops = lambda *_, **__: 0.0  # Counting them runs the model, for a silenced log.
    # It would fetch this font, although nothing is drawn.
    font = Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    shutil.copyfile(font, library.utils.USER_CONFIG_DIR / "Arial.ttf")
    return library
