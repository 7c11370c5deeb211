"""One image through a network, as its description says."""

from dataclasses import dataclass, replace

import numpy as np

from ..contract import EntryError
from .description import Activation, Channels, Description, Input, Outputs, Role, Span
from .network import Array, ImageInput, Network
from .pixels import Floats, brightness, in_grey, planes_of, resized, whole_range
from .placement import Placement, place

ROUNDING = 0.01  # How far half precision can put a probability outside 0 and 1.


@dataclass(frozen=True)
class Result:
    """A network's outputs for one image."""

    values: dict[Role, Array]
    placement: Placement
    spec: Outputs
    classes: int  # How many the description lists.
    batch: int | None  # As in ImageInput.

    def shaped(self, role: Role, axes: int, wanted: str) -> Array:
        """Without the batch, or any other leading axis of one. `wanted` is the shape as a message names it."""
        values = self.values[role]
        if (self.batch or 1) > 1 and values.shape[:1] == (self.batch,):
            values = values[:1]
        while values.ndim > axes and len(values) == 1:
            values = values[0]
        if values.ndim != axes:
            raise self.misshapen(role, wanted)
        return values.astype(np.float32) if values.dtype == np.float16 else values

    def misshapen(self, role: Role, wanted: str) -> EntryError:
        return EntryError(
            f"The output “{self.spec.names[role]}” has the shape {self.values[role].shape}, but `{role}` needs "
            f"{wanted}. Check `outputs` and `classes` in model.yaml."
        )

    def activated(self, values: Array, axis: int) -> Floats:
        """`axis` runs over the classes."""
        values = values.astype(np.float32, copy=False)
        if self.spec.activation is Activation.SIGMOID:
            return np.asarray(np.exp(-np.logaddexp(0, -values)))
        if self.spec.activation is Activation.SOFTMAX:
            powers = np.exp(values - values.max(axis, keepdims=True))
            return np.asarray(powers / powers.sum(axis, keepdims=True))
        return values

    def probabilities(self, values: Array, axis: int) -> Floats:
        chances = self.activated(values, axis)
        low, high = chances.min(initial=np.inf), chances.max(initial=-np.inf)
        if low < -ROUNDING or high > 1 + ROUNDING:
            raise EntryError(
                f"The network's scores run from {low:.3g} to {high:.3g}, so they are not probabilities. Under "
                "`outputs` in model.yaml, add `activation: softmax` or `activation: sigmoid`, as in training."
            )
        return chances.clip(0, 1)

    def class_numbers(self, values: Array) -> Array:
        wrong = values[(values < 0) | (values >= self.classes) | (values % 1 != 0)]
        if wrong.size:
            raise EntryError(
                f"The network gives the class number {wrong.flat[0]:g}, but `classes` lists {self.classes}, "
                "numbered from 0. List every class in model.yaml, with the background first if the network counts it."
            )
        return values.astype(np.intp)


class Runner:
    def __init__(self, network: Network, description: Description) -> None:
        self._network = network
        self._description = description
        self._taken = network.image_input()
        self._input = _fitted(description.input, self._taken, network.path.name)

    def run(self, image: Array, thermal: Array | None = None) -> Result:
        placement = place(image.shape[1], image.shape[0], self._input)
        planes = placement.padded(self._planes(image, thermal, placement), self._input.padding / 255)
        outputs = self._description.outputs
        inputs = {self._taken.name: self._taken.arranged(self._scaled(planes))}
        values = dict(zip(outputs.names, self._network.run(inputs, list(outputs.names.values())), strict=True))
        return Result(values, placement, outputs, len(self._description.classes), self._taken.batch)

    def _planes(self, image: Array, thermal: Array | None, placement: Placement) -> Floats:
        """Resized, from 0 to 1, in the network's order."""
        spec = self._input

        def prepared(pixels: Array, levels: Span | None) -> Floats:
            planes = resized(planes_of(pixels), placement.across.resized, placement.down.resized, spec.resize)
            return brightness(planes, levels or whole_range(pixels))

        parts = []
        if spec.channels is Channels.GREY:
            parts.append(in_grey(prepared(image, spec.levels)))
        elif spec.channels.colours:
            colours = prepared(image, spec.levels)
            colours = np.broadcast_to(colours, (3, *colours.shape[1:]))
            parts.append(colours[::-1] if spec.channels.startswith("bgr") else colours)
        if spec.channels.has_thermal:
            parts.append(in_grey(prepared(thermal_frame(image, thermal), spec.thermal_levels)))
        return np.concatenate(parts)

    def _scaled(self, planes: Floats) -> Floats:
        low, high = self._input.range or ((0, 255) if self._taken.dtype is np.uint8 else (0, 1))
        mean, std = (np.array(values, np.float32).reshape(-1, 1, 1) for values in (self._input.mean, self._input.std))
        planes *= (high - low) / std
        planes += (low - mean) / std
        return planes


def thermal_frame(image: Array, thermal: Array | None) -> Array:
    """It is a file of its own, or else the image's fourth channel."""
    if thermal is not None:
        return thermal
    if image.shape[2:] != (4,):
        raise EntryError("The network takes a thermal frame, but this track's images have none.")
    return image[..., 3]


def _fitted(spec: Input, taken: ImageInput, file: str) -> Input:
    """Checked against the file, and completed from it."""
    if taken.channels not in (None, spec.channels.total):
        fitting = " or ".join(f"`{channels}`" for channels in Channels if channels.total == taken.channels)
        cure = f"Set `channels` to {fitting} under `input` in model.yaml" if fitting else "Add a model.py that runs it"
        raise EntryError(
            f"{file} takes {taken.channels} channels, and `{spec.channels}` has {spec.channels.total}. {cure}."
        )
    if not (taken.width or taken.height):
        return spec
    width, height = spec.size or (taken.width, taken.height)
    if not (width and height) or taken.width not in (None, width) or taken.height not in (None, height):
        stated = f"states width {width} and height {height}" if spec.size else "states no size"
        raise EntryError(
            f"{file} takes images of width {taken.width or 'any'} and height {taken.height or 'any'}, but model.yaml "
            f"{stated}. Correct the size under `input`, or export the network at the size that you want."
        )
    return replace(spec, size=(width, height), multiple=None)
