"""Pretrained weights: from the folder that the settings name, or else from their makers' hub."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

import timm
import torch
from huggingface_hub import hf_hub_download
from timm import create_model
from torch import nn

from flawboard_eval.recipes.settings import SCRATCH, WeightSettings
from flawboard_eval.refusals import Refused, brief


class Weights:
    """Finds one run's weights, and remembers which they were."""

    def __init__(self, settings: WeightSettings) -> None:
        self.wanted = settings.weights != SCRATCH
        self.used = SCRATCH
        self._folder = settings.weights_folder

    def from_hub(self, repository: str, files: tuple[str, ...] = ("model.safetensors", "pytorch_model.bin")) -> Path:
        """The first of the files that a Hugging Face repository has."""
        advice = f"Run `hf download {repository} --local-dir FOLDER/{repository}`"
        places = {f"{repository}/{file}": partial(hf_hub_download, repository, file) for file in files}
        return self._fetch_first(repository, places, advice)

    def from_address(self, address: str) -> Path:
        name = address.rpartition("/")[2]

        def download() -> Path:
            cached = Path(torch.hub.get_dir(), "checkpoints", name)
            if not cached.exists():
                cached.parent.mkdir(parents=True, exist_ok=True)
                torch.hub.download_url_to_file(address, str(cached), progress=False)
            return cached

        return self._fetch_first(name, {name: download}, f"Download {address} into a folder")

    def backbone(self, name: str, **options: object) -> nn.Module:
        """A timm model, pretrained unless the run starts from scratch."""
        if not self.wanted:
            return create_model(name, pretrained=False, **options)
        file = self.from_hub(timm.get_pretrained_cfg(name).hf_hub_id)
        return create_model(name, pretrained=True, pretrained_cfg_overlay={"file": str(file)}, **options)

    def _fetch_first(self, name: str, places: Mapping[str, Callable[[], Path | str]], advice: str) -> Path:
        causes = []
        for place, download in places.items():
            try:
                path = Path(self._folder, place) if self._folder else Path(download())
            except Exception as error:  # Each hub's client has its own errors, and the cure is the same.
                causes.append(brief(error))
                continue
            if path.is_file():
                self.used = f"{name} (from a folder)" if self._folder else name
                return path
            causes.append(f"weights_folder has no {place}")
        raise Refused(
            f"The pretrained weights {name} cannot be had: {causes[0]}. {advice} where there is a network, and give "
            "that folder as the setting weights_folder. To train without them, set weights to scratch."
        )
