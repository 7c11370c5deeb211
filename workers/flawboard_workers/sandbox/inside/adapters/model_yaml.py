"""Read a `model.yaml`."""

import difflib
import math
from collections.abc import Iterable
from dataclasses import fields, replace
from enum import StrEnum
from pathlib import Path

import yaml

from ..contract import EntryError
from .classes import listed
from .description import Activation, BoxFormat, BoxUnits, Channels, Description, Fit, Input, Outputs, Resize, Role, Span
from .detections import NMS_IOU

MAX_BYTES = 100_000
MAX_SIDE = 16_384
NOTHING = ("", "~", "null", "Null", "NULL")
KEYS = ("file", "input", "outputs", "classes")
INPUT_KEYS = ("width", "height", *(field.name for field in fields(Input)))
OUTPUT_KEYS = (*Role, "activation", "box_format", "box_units", "nms", "objectness", "mask_threshold")


class Switch(StrEnum):
    TRUE = "true"
    FALSE = "false"


class Section:
    """A mapping of the file. Every value is still text, so that a class called `no` or `007` keeps its name."""

    def __init__(self, name: str, values: object, keys: Iterable[str]) -> None:
        self._prefix = f"{name}." if name else ""
        known = list(keys)
        place = f"`{name}`" if name else "the file"
        if not isinstance(values, dict):
            raise EntryError(f"model.yaml: {place} must hold lines of `key: value`. Its keys are: {listed(known)}.")
        for key in values.keys() - set(known):
            raise EntryError(f"model.yaml: {place} has no key “{key[:80]}”. {_suggestion(key, known)}")
        self.values: dict[str, object] = values

    def wrong(self, key: str, wanted: str) -> EntryError:
        return EntryError(f"model.yaml: `{self._prefix}{key}` must be {wanted}, not “{_shown(self.values[key])}”.")

    def section(self, key: str, keys: Iterable[str]) -> "Section":
        return Section(key, self.values.get(key) or {}, keys)

    def text(self, key: str) -> str | None:
        value = self.values.get(key)
        if not isinstance(value, str | None):
            raise self.wrong(key, "a single value")
        return value

    def choice[Choice: StrEnum](self, key: str, choices: type[Choice]) -> Choice | None:
        text = self.text(key)
        try:
            return None if text is None else choices(text.lower().replace("gray", "grey"))
        except ValueError:
            raise self.wrong(key, f"one of {listed(list(choices))}") from None

    def numbers(self, key: str, counts: tuple[int, ...], wanted: str) -> tuple[float, ...] | None:
        if key not in self.values:
            return None
        value = self.values[key]
        try:
            numbers = tuple(map(float, value if isinstance(value, list) else [value]))  # type: ignore[arg-type]
        except (TypeError, ValueError):
            raise self.wrong(key, wanted) from None
        if len(numbers) not in counts or not all(map(math.isfinite, numbers)):
            raise self.wrong(key, wanted)
        return numbers

    def number(self, key: str, lowest: float, highest: float) -> float | None:
        wanted = f"a number from {lowest} to {highest}"
        numbers = self.numbers(key, (1,), wanted)
        if numbers and not lowest <= numbers[0] <= highest:
            raise self.wrong(key, wanted)
        return numbers[0] if numbers else None

    def pixels(self, key: str) -> int | None:
        number = self.number(key, 1, MAX_SIDE)
        if number and number % 1:
            raise self.wrong(key, "a whole number of pixels")
        return int(number) if number else None

    def span(self, key: str) -> Span | None:
        wanted = "two different numbers, for black and for white, such as [0, 255]"
        numbers = self.numbers(key, (2,), wanted)
        if numbers and numbers[0] == numbers[1]:
            raise self.wrong(key, wanted)
        return (numbers[0], numbers[1]) if numbers else None


def read_yaml(path: Path) -> Section:
    if path.stat().st_size > MAX_BYTES:
        raise EntryError(f"{path.name} has more than {MAX_BYTES:,} bytes. It should only describe the ONNX file.")
    try:
        values = yaml.load(path.read_bytes(), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<byte string>", ', "at ").split())
        raise EntryError(f"{path.name} is not YAML in UTF-8, indented with spaces: {cause}") from error
    return Section("", values or {}, KEYS)


def describe(document: Section, export: Description, output_names: list[str]) -> Description:
    """What the file does not state stays as in `export`."""
    return Description(
        _input(document.section("input", INPUT_KEYS), export.input),
        _outputs(document.section("outputs", OUTPUT_KEYS), export.outputs, output_names),
        _classes(document, export.classes),
    )


def _input(section: Section, given: Input) -> Input:
    channels = section.choice("channels", Channels) or given.channels
    per_channel = f"one number, or a list of {channels.total} for the channels of `{channels}`"
    padding = section.number("padding", 0, 255)
    spec = Input(
        size=_size(section) or given.size,
        fit=section.choice("fit", Fit) or given.fit,
        resize=section.choice("resize", Resize) or given.resize,
        multiple=section.pixels("multiple") or given.multiple,
        padding=given.padding if padding is None else padding,
        channels=channels,
        levels=section.span("levels"),
        thermal_levels=section.span("thermal_levels"),
        range=section.span("range"),
        mean=section.numbers("mean", (1, channels.total), per_channel) or given.mean,
        std=section.numbers("std", (1, channels.total), per_channel) or given.std,
    )
    if min(spec.std) <= 0:
        raise section.wrong("std", "above 0")
    if spec.range is None and max(*spec.mean, *spec.std) > 1:
        raise EntryError(
            "model.yaml: `input.mean` or `input.std` is above 1, but pixels run from 0 to 1. Add `range: [0, 255]` "
            "under `input`, or divide both by 255."
        )
    return spec


def _size(section: Section) -> tuple[int, int] | None:
    if isinstance(section.values.get("size"), list):
        raise section.wrong("size", "the side of a square (for another shape, give `width` and `height`)")
    side = section.pixels("size")
    width, height = section.pixels("width"), section.pixels("height")
    if side and not (width or height):
        return side, side
    if width and height and not side:
        return width, height
    if side or width or height:
        raise EntryError("model.yaml: under `input`, give either `size`, or both `width` and `height`.")
    return None


def _outputs(section: Section, given: Outputs, output_names: list[str]) -> Outputs:
    names = {role: _output_name(section, role, output_names) for role in Role if role in section.values}
    if names:
        given = Outputs(names)
    if Role.CANDIDATES in names:
        given = replace(given, box_format=BoxFormat.CXCYWH, nms=NMS_IOU)
    threshold = section.number("mask_threshold", -1000, 1000)
    nms = given.nms
    if "nms" in section.values:
        is_off = str(section.text("nms")).lower() in ("none", "off", "false", *NOTHING)
        nms = None if is_off else section.number("nms", 0, 1)
    outputs = replace(
        given,
        activation=section.choice("activation", Activation) or given.activation,
        box_format=section.choice("box_format", BoxFormat) or given.box_format,
        box_units=section.choice("box_units", BoxUnits) or given.box_units,
        nms=nms,
        objectness=section.choice("objectness", Switch) is Switch.TRUE,
        mask_threshold=given.mask_threshold if threshold is None else threshold,
    )
    one_each = outputs.names.keys() & {Role.DETECTIONS, Role.LABELS, Role.SCORE, Role.MAP}
    if outputs.activation is Activation.SOFTMAX and one_each:
        raise section.wrong("activation", "none or sigmoid, since these outputs have no score for each class")
    return outputs


def _output_name(section: Section, role: Role, output_names: list[str]) -> str:
    name = section.text(role) or ""
    if name in output_names:
        return name
    if name in map(str, range(len(output_names))):
        return output_names[int(name)]
    raise section.wrong(role, f"the name of one of the network's outputs ({listed(output_names)}), or its place from 0")


def _classes(document: Section, given: tuple[str | None, ...]) -> tuple[str | None, ...]:
    names = document.values.get("classes")
    if names is None:
        return given
    if isinstance(names, dict) and names.keys() == set(map(str, range(len(names)))):  # As in Ultralytics' data.yaml.
        names = [names[str(number)] for number in range(len(names))]
    if not isinstance(names, list) or not names or not all(isinstance(name, str) for name in names):
        raise document.wrong("classes", "a list of names in the network's order, such as [background, hole, stain]")
    if given and len(names) != len(given):
        raise document.wrong("classes", f"a list of {len(given)} names, one for each of: {listed(given)}")
    return tuple(None if name in NOTHING else name for name in names)


def _suggestion(key: str, known: list[str]) -> str:
    close = difflib.get_close_matches(key.lower(), known, 1)
    if close:
        return f"Did you mean `{close[0]}`?"
    for section, keys in (("input", INPUT_KEYS), ("outputs", OUTPUT_KEYS)):
        if key in keys:
            return f"Indent it under `{section}`."
    return f"Its keys are: {listed(known)}."


def _shown(value: object) -> str:
    """One level only, since aliases can make a small file stand for a vast value."""
    if isinstance(value, list):
        return f"[{listed([part if isinstance(part, str) else '…' for part in value])}]"
    return value[:80] if isinstance(value, str) else "a mapping"
