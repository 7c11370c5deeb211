"""A production line, as its organizer describes it."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping
from pathlib import Path
from typing import Annotated

import msgspec
import yaml

from flawboard_eval.io import text
from flawboard_eval.io.names import name_key
from flawboard_eval.refusals import Refused, brief, misfit, some

FILE_BYTES = 1 << 20
PARTS_QUOTED = 1000
METRES_QUOTED = 100
SHARES = ("defect_share", "max_escape_rate")
PERCENTAGE = re.compile(r"\s*(\d*\.?\d+)\s*%\s*")
SHARE_HELP = "Write a share as 0.02 or as 2%."

Amount = Annotated[float, msgspec.Meta(ge=1e-6, le=1e9)]
Cost = Annotated[float, msgspec.Meta(ge=0, le=1e12)]
Share = Annotated[float, msgspec.Meta(ge=1e-9, lt=1)]


class Line(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, omit_defaults=True):
    """Shares and costs are about images, or with a `part_column` about parts."""

    images_per_part: Amount | None = None
    images_per_metre: Amount | None = None
    speed: Amount  # Parts or metres a minute.
    defect_share: Share
    escape_cost: Cost
    class_costs: dict[str, Cost] = {}  # In place of `escape_cost`, by the class's name.
    false_alarm_cost: Cost
    currency: Annotated[str, msgspec.Meta(max_length=20)] = ""
    max_escape_rate: Share = 0.01  # Of the defective ones.
    part_column: Annotated[str, msgspec.Meta(max_length=200)] = ""  # Of the metadata.

    def __post_init__(self) -> None:
        if (self.images_per_part is None) == (self.images_per_metre is None):
            raise ValueError("Give either the images per part or the images per metre")
        if self.part_column and self.images_per_part is None:
            raise ValueError("A part column goes with images per part, and not with images per metre")

    @property
    def unit(self) -> str:
        """What is rejected or passed."""
        return "part" if self.part_column else "image"

    @property
    def quantity(self) -> str:
        """The amount of product that figures are quoted for."""
        return f"{METRES_QUOTED} m" if self.images_per_metre else f"{PARTS_QUOTED:,} parts"

    @property
    def units_per_quantity(self) -> float:
        return self._quoted * (1 if self.part_column else self._images_each)

    @property
    def quantities_per_hour(self) -> float:
        return 60 * self.speed / self._quoted

    @property
    def ms_per_image(self) -> float:
        """The time that the line allows."""
        return 60_000 / (self.speed * self._images_each)

    @property
    def highest_escape_cost(self) -> float:
        return max([self.escape_cost, *self.class_costs.values()])

    @property
    def _quoted(self) -> int:
        return METRES_QUOTED if self.images_per_metre else PARTS_QUOTED

    @property
    def _images_each(self) -> float:
        return self.images_per_metre or self.images_per_part or 1

    def escape_costs(self, classes: Iterable[str]) -> dict[str, float]:
        """The cost for each of a dataset's classes. A misspelt class would go unnoticed, so it is refused."""
        keys = {name: name_key(name) for name in classes}
        costs = {name_key(name): cost for name, cost in self.class_costs.items()}
        if unknown := [name for name in self.class_costs if name_key(name) not in keys.values()]:
            raise Refused(f"The line gives a cost for {some(unknown)}, but the classes are: {some(keys, 40)}.")
        return {name: costs.get(key, self.escape_cost) for name, key in keys.items()}


def plain_share(value: object) -> object:
    """A percentage as the share that it is. Anything else stays."""
    percentage = PERCENTAGE.fullmatch(value) if isinstance(value, str) else None
    return float(f"{percentage[1]}e-2") if percentage else value


def line_of(values: Mapping[str, object], source: object = "The line") -> Line:
    """Keys may have capitals and hyphens, and one without a value is left out."""
    named = {re.sub(r"[- ]", "_", str(key).lower()).replace("meter", "metre"): value for key, value in values.items()}
    given = {key: value for key, value in named.items() if value not in (None, "")}
    given |= {key: plain_share(given[key]) for key in SHARES if key in given}
    try:
        return msgspec.convert(given, Line, strict=False)
    except msgspec.ValidationError as error:
        raise Refused(f"{source} is wrong: {misfit(error)}. {_cure(str(error))}".strip()) from None


def _cure(error: str) -> str:
    if "field" in error:
        return f"The keys are: {some(Line.__struct_fields__, 20)}."
    if any(key in error for key in SHARES):
        return SHARE_HELP
    return "Write a number alone, such as 1250.5." if "got `str`" in error else ""


def read_line(path: Path) -> Line:
    name = brief(path.name)
    with path.open("rb") as file:
        raw = file.read(FILE_BYTES + 1)
    if len(raw) > FILE_BYTES:
        raise Refused(f"{name} is too large for the description of a line. The limit is {FILE_BYTES:,} bytes.")
    content = text.decode(raw, name)
    text.require_no_fence(content, name)
    try:
        document = yaml.load(content, _Loader)
    except (yaml.YAMLError, RecursionError) as error:
        raise Refused(f"{name} cannot be read as YAML: {brief(' '.join(str(error).split()), 200)}.") from None
    if not isinstance(document, dict):
        raise Refused(f"{name} must have a key and its value on each line, such as `speed: 120`.")
    return line_of(document, name)


class _Loader(yaml.BaseLoader):
    """It builds only strings, lists and dicts, so a class called `no` or `1.10` keeps its name."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Hashable, object]:
        mapping = super().construct_mapping(node, deep)
        if len(mapping) < len(node.value):
            ((key, _),) = Counter(key.value for key, _ in node.value).most_common(1)
            raise yaml.YAMLError(f"`{key}` is given twice. Keep one")
        return mapping
