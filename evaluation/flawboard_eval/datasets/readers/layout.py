"""The layout file: what the files of a dataset are. Discovery proposes one, and the importer follows it."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import msgspec
import yaml

from flawboard_eval.datasets.patterns import steps_of
from flawboard_eval.datasets.readers.formats import formats_by_name
from flawboard_eval.datasets.roles import CHOICES, Role
from flawboard_eval.io.text import require_no_fence
from flawboard_eval.refusals import Refused, brief, misfit, some

FILE_NAMES = ("flawboard-layout.yaml", "flawboard-layout.yml")
MOST_BYTES = 1 << 20
CHOSEN = "The owner left them out."
SINGLE_VALUES = ("name", "keypoints")  # Every other key takes a list or a mapping.

type Patterns = list[str]


class Pictures(msgspec.Struct, kw_only=True, rename="kebab", omit_defaults=True, forbid_unknown_fields=True):
    photos: Patterns = []
    masks: Patterns = []
    thermal: Patterns = []
    range: Patterns = []

    def by_role(self) -> dict[Role, Patterns]:
        return {Role.PHOTO: self.photos, Role.MASK: self.masks, Role.THERMAL: self.thermal, Role.RANGE: self.range}


class SubsetLayout(Pictures, kw_only=True):
    name: str = ""
    labels: dict[str, Patterns] = {}  # By the name of their format.
    classes: list[str] = []  # In order of index. For label maps, the background comes first.
    colors: list[str] = []
    keypoints: bool = False  # Whether they follow the boxes in YOLO files.
    splits: dict[str, Patterns] = {}  # Of photos, or of label files for the images that they list.
    split_lists: dict[str, Patterns] = {}  # Text files that name the images of each split.
    good: Patterns = []  # Defect-free photos.
    defects: dict[str, Patterns] = {}  # The photos of each class.


class Layout(Pictures, kw_only=True):
    """The pictures named at its top have their role whatever its subsets say. Without subsets, those are detected."""

    subsets: list[SubsetLayout] = []
    metadata: Patterns = []
    leave_out: dict[str, Patterns] | Patterns = []  # By reason, if any is given.
    unexplained: dict[str, Patterns] | Patterns = []

    @classmethod
    def parse(cls, text: str, source: object = "The layout file") -> Layout:
        try:
            layout = msgspec.convert(_with_lists(_load(text, source) or {}), cls, strict=False)
        except msgspec.ValidationError as error:
            raise Refused(f"{source} is wrong: {misfit(error)}. {_keys_known(str(error))}".strip()) from error
        names = [subset.name for subset in layout.subsets]
        if len(set(names)) < len(names) or (len(names) > 1 and "" in names):
            raise Refused(f"{source}: where there are several subsets, each needs a `name` of its own.")
        for subset in layout.subsets:
            parse_colors(subset.colors)
            _require_formats(subset.labels, source)
            for split in (*subset.splits, *subset.split_lists):
                if not re.fullmatch(r"\w{1,50}", split, re.ASCII):
                    raise Refused(f"{source}: “{brief(split)}” is no name for a split. Use letters, digits and _.")
        return layout

    def with_roles(self, roles: Mapping[str, Role]) -> Layout:
        """With the owner's choices written into it."""
        chosen: dict[Role, Patterns] = defaultdict(list)
        for pattern, role in roles.items():
            chosen[role].append(pattern)
        at_top = {role.value: [*listed, *chosen[role]] for role, listed in self.by_role().items()}
        leave_out = dict(by_reason(self.leave_out, CHOSEN)) if self.leave_out else {}
        if chosen[Role.LEFT_OUT]:
            leave_out[CHOSEN] = [*leave_out.get(CHOSEN, []), *chosen[Role.LEFT_OUT]]
        return msgspec.structs.replace(self, **at_top, leave_out=leave_out or [])

    def as_yaml(self) -> str:
        document = msgspec.to_builtins(self)
        for subset in document.get("subsets", ()):
            for key in [key for key in subset if key != "name"]:  # So that the name leads.
                subset[key] = subset.pop(key)
        return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=None, width=110)


def _require_formats(names: Iterable[str], source: object) -> None:
    known = formats_by_name()
    for name in names:
        if name not in known:
            raise Refused(f"{source} is wrong: “{brief(name)}” is no format. The formats are: {some(known, 30)}.")


def _load(text: str, source: object) -> object:
    require_no_fence(text, source)
    try:
        # An alias can make a short file stand for an enormous one.
        if not any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text, yaml.BaseLoader)):
            # BaseLoader builds only strings, lists and dicts, so a class called `no` or `1.10` keeps its name.
            return yaml.load(text, yaml.BaseLoader)
        cause = "it has an alias"
    except (yaml.YAMLError, RecursionError) as error:
        cause = brief(" ".join(str(error).split()), 200)
    raise Refused(f"{source} cannot be read as YAML: {cause}. Put quotes around a pattern that begins with *.")


def _with_lists(value: object, key: str = "") -> object:
    """People write one pattern without brackets, keys in any case, and keys with nothing after them."""
    if isinstance(value, dict):
        own_keys = key in ("", "subsets", "labels")
        named = {name.lower().replace("_", "-") if own_keys else name: item for name, item in value.items()}
        return {name: _with_lists(item, name if own_keys else "patterns") for name, item in named.items() if item != ""}
    if isinstance(value, list):
        return [_with_lists(item, key) if isinstance(item, dict) else item for item in value]
    return [value] if key and key not in SINGLE_VALUES else value


def _keys_known(error: str) -> str:
    if "unknown field" not in error:
        return ""
    keys = (SubsetLayout if "subsets[" in error else Layout).__struct_encode_fields__
    return f"The keys are: {some(keys, 20)}."


def by_reason(patterns: dict[str, Patterns] | Patterns, usual: str) -> dict[str, Patterns]:
    return patterns if isinstance(patterns, dict) else {usual: patterns}


def parse_colors(spelt: Iterable[str]) -> tuple[int, ...]:
    digits = [color.removeprefix("#") for color in spelt]
    for color in digits:
        if not re.fullmatch(r"[0-9a-fA-F]{6}", color):
            raise Refused(f"“{brief(color)}” is not a colour. Write six hex digits, such as ff0000.")
    return tuple(int(color, 16) for color in digits)


@dataclass(frozen=True)
class Hints:
    """What the owner says, where the files may not say it for themselves."""

    classes: tuple[str, ...] = ()  # In order of index. For label maps, the background comes first.
    colors: tuple[int, ...] = ()  # 0xRRGGBB for each class, background first.
    layout_file: str = ""  # Its text.
    roles: Mapping[str, Role] = field(default_factory=dict)  # By pattern, whatever the layout says.
    labels_apart: bool = False  # Then folders of unlabelled images are not classes.

    @classmethod
    def parse(
        cls,
        classes: str | Iterable[str] | None = None,
        colors: str | Iterable[str] | None = None,
        layout_file: str = "",
        roles: Mapping[str, Role] | None = None,
    ) -> Hints:
        names = items_of(classes)
        values = parse_colors(items_of(colors))
        if len(set(names)) < len(names) or len(set(values)) < len(values):
            raise Refused("Each class needs a name and a colour of its own.")
        if layout_file:
            Layout.parse(layout_file)
        for pattern, role in (roles or {}).items():
            steps_of(pattern)
            if role not in (*CHOICES, Role.UNEXPLAINED):  # A new version leaves some for the owner to settle again.
                raise Refused(f"“{role}” is not a role that pictures can be given. Those are: {some(CHOICES)}.")
        return cls(names, values, layout_file, roles or {})


def items_of(listed: str | Iterable[str] | None) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, listed.split(",") if isinstance(listed, str) else listed or ())))
