"""Small entries, and small tracks to run them on."""

import shutil
import sys
import zipfile
from pathlib import Path
from textwrap import dedent, indent

import imagecodecs
import numpy as np
import pytest

from flawboard_eval.datasets.model import VISIBLE, Category, Sample, Subset
from flawboard_eval.io.tree import Entry
from flawboard_eval.scoring.task import task_named
from flawboard_workers.sandbox import ModelImage, ModelTrack, Sandbox, run_model

needs_sandbox = pytest.mark.skipif(not shutil.which("bwrap"), reason="bubblewrap is not installed.")

SUBSET = Subset("", [Category(1, "hole"), Category(2, "stain")])


def zipped(path, files):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return path


def model_py(predict='return {"score": 0.5}', load=""):
    """The text of a model.py, from the bodies of its two functions."""
    return (
        "import os, sys, time\nimport numpy as np\n\ndef load(folder, track):\n"
        f"{indent(dedent(load), ' ' * 4)}\n"
        f"    def predict(image, **more):\n{indent(dedent(predict), ' ' * 8)}\n"
        "    return predict\n"
    )


def png(pixels):
    return Entry.of("picture.png", bytes(imagecodecs.png_encode(pixels)))


def image_of(name, pixels, subset="", labels=None, **others):
    files = {modality: png(picture) for modality, picture in {VISIBLE: pixels, **others}.items()}
    return ModelImage(Sample(subset, "test", name, None, pixels.shape[1], pixels.shape[0], labels, files))


def grey_images(count):
    """Each is 12 × 8 pixels, and as bright as its number."""
    return [image_of(f"{number}.png", np.full((8, 12), number, np.uint8)) for number in range(count)]


def run(folder, entry, task="anomaly", images=None, sandbox=None, subsets=(SUBSET,), **more):
    """`entry` is a path or the text of a model.py. The predictions go to predictions.zip in the folder."""
    entry = zipped(folder / "model.zip", {"model.py": entry}) if isinstance(entry, str) else entry
    track = ModelTrack(task_named(task), list(subsets))
    return run_model(sandbox or Sandbox(), entry, track, images or grey_images(2), folder / "predictions.zip", **more)


def make_runtime(folder, linked=(), with_numpy=True):
    """A virtual environment that borrows this one's packages, as `pip install --editable` links a checkout."""
    interpreter = Path(sys._base_executable).resolve()
    packages = folder / f"lib/python{sys.version_info.major}.{sys.version_info.minor}/site-packages"
    packages.mkdir(parents=True)
    (folder / "bin").mkdir()
    (folder / "bin/python").symlink_to(interpreter)
    (folder / "pyvenv.cfg").write_text(f"home = {interpreter.parent}\ninclude-system-site-packages = false\n")
    borrowed = [Path(np.__file__).parents[1].resolve()] if with_numpy else []
    (packages / "linked.pth").write_text("".join(f"{path}\n" for path in (*linked, *borrowed)))
    return folder / "bin/python"
