"""The frames that a semantic network is given, and such a network as an entry."""

import zlib
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from flawboard_workers.baselines.data.thermal import Frame, thermofreq, with_noise, with_occlusion
from flawboard_workers.baselines.data.windows import squared, stretched
from flawboard_workers.baselines.exporting.predictor import Predict, open_network
from flawboard_workers.sandbox.inside.adapters.description import Input
from flawboard_workers.sandbox.inside.adapters.placement import place
from flawboard_workers.sandbox.inside.contract import EntryError, Track

OUTPUTS = ["scores"]


@dataclass(frozen=True)
class Frames:
    image: NDArray[np.uint8]  # (side, side, 3)
    thermal: Frame | None  # (side, side), in the file's own values

    def mirrored(self) -> Frames:
        return Frames(self.image[:, ::-1], None if self.thermal is None else self.thermal[:, ::-1])


@dataclass(frozen=True)
class Framing:
    side: int
    has_thermal: bool
    thermofreq: float
    degrees_per_level: float

    def frames(self, photo: Image.Image, heat: Frame | None) -> Frames:
        thermal = stretched(heat, self.side, self.side) if self.has_thermal and heat is not None else None
        return Frames(squared(photo, self.side), thermal)

    def transform_thermal(
        self, frames: Frames, random: np.random.Generator, noise_degrees: float, occlude: bool = False
    ) -> Frames:
        """Noise and occlusion are the camera's and the scene's, so they come before ThermoFreq."""
        if frames.thermal is None:
            return frames
        frame = with_noise(frames.thermal, noise_degrees / self.degrees_per_level, random)
        if occlude:
            frame = with_occlusion(frame, random)
        return replace(frames, thermal=thermofreq(frame, self.thermofreq))


@dataclass(frozen=True)
class SemanticPredictor:
    framing: Framing
    noise_degrees: float
    seed: int

    def load(self, folder: Path, track: Track) -> Predict:
        network = open_network(folder, track)
        square = Input((self.framing.side, self.framing.side))

        def predict(photo: Image.Image, heat: Frame | None) -> dict[str, object]:
            if self.framing.has_thermal and heat is None:
                raise EntryError("This baseline was trained with thermal frames, but this image has none.")
            frames = self.framing.frames(photo, heat)
            random = np.random.default_rng([self.seed, zlib.crc32(frames.image.tobytes())])  # Images have no names.
            frames = self.framing.transform_thermal(frames, random, self.noise_degrees)
            inputs = {"image": frames.image[None]} | ({} if frames.thermal is None else {"heat": frames.thermal[None]})
            (scores,) = network.run(inputs, OUTPUTS)
            return {"label_map": place(*photo.size, square).best_classes(scores[0])}

        return predict
