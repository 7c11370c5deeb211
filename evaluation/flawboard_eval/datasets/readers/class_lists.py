"""Files that name the classes: data.yaml, classes.txt, CVAT's labelmap.txt and Roboflow's _classes.csv."""

import re
from dataclasses import dataclass, field

import yaml

from flawboard_eval import limits
from flawboard_eval.datasets.model import split_named
from flawboard_eval.datasets.readers.formats import yolo
from flawboard_eval.io.coco_records import plain_id
from flawboard_eval.io.names import TABLE_SUFFIXES, name_key
from flawboard_eval.io.text import listed_items, require_no_fence
from flawboard_eval.io.tree import Entry
from flawboard_eval.refusals import Refused, brief

PIXEL_VALUES = "_classes.csv"
NAME_LISTS = ("classes.txt", "class_names.txt", "classes.names", "obj.names", "_darknet.labels")
YAML_SUFFIXES = (".yaml", ".yml")
LEVEL = r"(\d{1,3}(?:\.\d*)?(?:[eE]\+?0*[012])?)"  # A spreadsheet may have saved the file, with its own separators.
COLOR_LINE = re.compile(rf"([^#:]+):\s*{LEVEL}[,;\s]+{LEVEL}[,;\s]+{LEVEL}")
HEADING = re.compile(
    r"(list of )?(\w+ )?(classes|labels|categories)|(class|category|label)[ _]?(names?|list)|class|category|names|.*:",
    re.IGNORECASE,
)
TITLE_WORDS = re.compile(
    r"\b(classes|labels|categories|names|list|dataset|report|results|summary|export(ed)?|generated|created)\b|: ",
    re.IGNORECASE,
)
EMPTY_ROW = re.compile(r"\n[ \t,;]*\n")
IGNORED = "__ignore__"  # labelme lists it first, but gives it no index.


@dataclass(frozen=True)
class ClassList:
    entry: Entry
    names: tuple[str, ...]  # By index. An index that has no class has an empty name.
    colors: tuple[str, ...] = ()
    keypoints: bool = False
    split_paths: dict[str, list[str]] = field(default_factory=dict)  # What a data.yaml gives for each split.

    def agrees_with(self, other: ClassList) -> bool:
        """Whether one goes on where the other ends, as labelImg's do when a class is added."""
        pairs = zip(self.names, other.names, strict=False)
        return all(name_key(name) == name_key(other_name) for name, other_name in pairs)


def is_background(name: str) -> bool:
    return name_key(name).strip("_") in ("background", "bg", "unlabeled", "unlabelled")


def is_listing(entry: Entry) -> bool:
    """Whether a text file lists classes or a split's images. An image called test.jpg has labels called test.txt."""
    return bool(entry.name.lower() in NAME_LISTS or split_named(entry.stem)) and not yolo.recognises(entry)


def is_metadata_table(entry: Entry) -> bool:
    """Whether a file whose role is metadata describes images, and not classes."""
    return entry.suffix in TABLE_SUFFIXES and entry.name.lower() != PIXEL_VALUES


def class_list_in(entry: Entry, names_given: bool) -> ClassList | None:
    """With `names_given`, the names are not needed, and a fault in them is no reason to stop."""
    name = entry.name.lower()
    if entry.suffix in YAML_SUFFIXES:
        return _from_yaml(entry, names_given)
    if name == "labelmap.txt":
        return _from_label_map(entry)
    if name == PIXEL_VALUES:
        return _from_pixel_values(entry)
    if name in NAME_LISTS and is_listing(entry):
        if names_given:
            return ClassList(entry, ())
        text = entry.text()
        require_no_fence(text, entry)
        return ClassList(entry, tuple(name for name in _names_below_title(text, entry) if name != IGNORED))
    return None


def _names_below_title(text: str, entry: Entry) -> list[str]:
    """A title that passed for a class would shift every index, so one that may be either is refused."""
    blocks = map(listed_items, EMPTY_ROW.split("\n".join(text.splitlines())))
    first, *others = [block for block in blocks if block] or [[]]
    if others and TITLE_WORDS.search(first[0]):
        first = []
    elif first and HEADING.fullmatch(first[0]):
        first = first[1:]
    elif len(first) == len(others) == 1 and len(others[0]) > 1 and len(first[0].split()) > 1:
        raise Refused(
            f"{entry}: “{brief(first[0])}” stands apart, so it could be a title or the first class. "
            "Delete it if it is a title, and otherwise delete the empty line below it."
        )
    return [name for block in (first, *others) for name in block]


def _from_yaml(entry: Entry, names_given: bool) -> ClassList | None:
    """Little is read from it. Its paths are often stale, and its `download` is a program."""
    if not re.search(r"names|kpt_shape", entry.beginning(1 << 20)):
        return None
    text = entry.text(1 << 20)
    try:
        # BaseLoader builds only strings, lists and dicts, so a class called `no` or `1.10` keeps its name.
        document = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        if names_given:
            return None
        require_no_fence(text, entry)
        raise Refused(f"{entry} is not valid YAML: {brief(' '.join(str(error).split()), 200)}") from error
    if not isinstance(document, dict):
        return None
    split_paths = {}
    for key, value in document.items():
        if split := split_named(key):
            listed = value if isinstance(value, list) else [value]
            split_paths[split] = [path for path in listed if path and isinstance(path, str)]
    names = () if names_given else _by_index(document.get("names"), entry)
    return ClassList(entry, names, (), "kpt_shape" in document, split_paths)


def _by_index(names: object, entry: Entry) -> tuple[str, ...]:
    if not isinstance(names, list | dict):
        return ()
    pairs = list(names.items() if isinstance(names, dict) else enumerate(names))
    if not all(re.fullmatch(r"[0-9]{1,4}", str(key)) and isinstance(name, str) for key, name in pairs):
        raise Refused(f"{entry}: `names` must be a list of names, or map each index to a name.")
    named = {int(key): name for key, name in pairs}
    return tuple(named.get(index, "") for index in range(max(named, default=-1) + 1))


def _from_label_map(entry: Entry) -> ClassList | None:
    """Its lines begin `name:red,green,blue`."""
    matches = map(COLOR_LINE.match, entry.text().replace('"', "").splitlines())
    rows = [match.groups() for match in matches if match]
    colors = {}
    for name, *levels in rows:
        colors[name.strip()] = "".join(f"{round(float(level)):02x}" for level in levels)
    if not colors:
        return None
    if "000000" not in colors.values():
        colors.setdefault("background", "000000")
    names = sorted(colors, key=lambda name: (name.lower() != "background", colors[name] != "000000"))
    return ClassList(entry, tuple(names), tuple(colors[name] for name in names))


def _from_pixel_values(entry: Entry) -> ClassList | None:
    """Its columns are `Pixel Value` and `Class`."""
    if not re.search(r"pixel[ _]?value", entry.text()[:2000], re.IGNORECASE):
        return None
    from flawboard_eval.io.table_files import read_table  # Arrow is slow to import.

    table = read_table(entry, ("pixel_value", "pixelvalue"))
    table.require_no_summary(lambda word: next(iter(table.columns)) in ("class", "name", "label"))
    values = table.numbers(table.require(("pixel_value", "pixelvalue"))).tolist()
    names = table.columns[table.require(("class", "name", "label"))].to_pylist()
    named: dict[int, str] = {}
    for row, (value, name) in enumerate(zip(values, names, strict=True)):
        level = plain_id(value)
        if not (isinstance(level, int) and 0 <= level <= limits.LABEL_MAP_CLASSES and name) or level in named:
            raise Refused(f"{table.place(row)}: each row needs a pixel value of its own, from 0 to 255, and a class.")
        named[level] = name.strip()
    named = dict(sorted(({0: "background"} | named).items()))
    are_indices = list(named) == list(range(len(named)))
    return ClassList(entry, tuple(named.values()), () if are_indices else tuple(f"{level:02x}" * 3 for level in named))
