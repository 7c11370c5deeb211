"""How an image's labels differ from those that it had in the version before."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from flawboard_eval.datasets.label_geometry import instances_of, remap_classes
from flawboard_eval.datasets.label_runs import boxed_instances
from flawboard_eval.datasets.model import IGNORE, Instance, Labels, Sample, Subset
from flawboard_eval.io import rle
from flawboard_eval.io.geometry import Box

TOLERANCE = 0.02  # Pixels. YOLO files keep six decimals of an image's side, so saving one again moves a box a little.


@dataclass(frozen=True)
class LabelChange:
    summary: str  # Such as "1 hole added, 2 stain removed".
    boxes_before: list[Box] = field(default_factory=list)  # Of the defects that changed.
    boxes_after: list[Box] = field(default_factory=list)


def describe(labels: Labels | None, subset: Subset) -> str:
    """An image's labels in a few words, such as "2 hole, 1 stain"."""
    if labels is None:
        return "unlabelled"
    counts = Counter(instance.category for instance in boxed_instances(labels))
    named = [f"{counts[index] or ''} {subset.classes[index].name}".strip() for index in sorted(labels.categories)]
    return ", ".join(named) or "defect-free"


def label_change(before: Sample, old_table: Subset, after: Sample, new_table: Subset) -> LabelChange | None:
    """None if they mark the same defects, whatever their order, their layout and their classes' numbers."""
    if before.labels is None and after.labels is None:
        return None
    names = list(dict.fromkeys(category.name for category in (*new_table.classes, *old_table.classes)))
    old = before.labels
    new = after.labels
    old = old and remap_classes(old, [names.index(category.name) for category in old_table.classes])
    if old == new:
        return None
    in_short = f"from {describe(before.labels, old_table)} to {describe(new, new_table)}"
    if old is None or new is None:
        return LabelChange(in_short)

    def same_outline(first: Instance, second: Instance) -> bool:
        return _same_outline(first, second, after.height, after.width)

    removed, added = _without_exact_copies(instances_of(old), instances_of(new))
    _take_pairs(removed, added, lambda first, second: _same_meaning(first, second) and same_outline(first, second))
    if not removed and not added:
        if old.categories != new.categories:
            return LabelChange(in_short)
        return None if _same_pixels(old, new) else LabelChange("mask redrawn")
    boxes_before = [instance.box for instance in removed]
    boxes_after = [instance.box for instance in added]
    steps = [_edit(first, second, names) for first, second in _take_pairs(removed, added, same_outline)]
    steps += [f"{names[first.category]} redrawn" for first, _ in _take_pairs(removed, added, _overlap_in_one_class)]
    steps += [f"{names[instance.category]} added" for instance in added]
    steps += [f"{names[instance.category]} removed" for instance in removed]
    summary = ", ".join(f"{count} {step}" for step, count in Counter(steps).items())
    return LabelChange(summary, boxes_before, boxes_after)


def _without_exact_copies(old: list[Instance], new: list[Instance]) -> tuple[list[Instance], list[Instance]]:
    """Most defects are untouched, and setting those aside first keeps a crowded image quick."""
    waiting: dict[tuple[int, Box], list[Instance]] = {}
    for instance in old:
        waiting.setdefault((instance.category, instance.box), []).append(instance)
    added = []
    for instance in new:
        candidates = waiting.get((instance.category, instance.box), [])
        if instance in candidates:
            candidates.remove(instance)
        else:
            added.append(instance)
    return [instance for candidates in waiting.values() for instance in candidates], added


def _take_pairs(
    removed: list[Instance], added: list[Instance], match: Callable[[Instance, Instance], bool]
) -> list[tuple[Instance, Instance]]:
    """Remove the matching pairs from the two lists, and return them."""
    pairs = []
    for first in list(removed):
        second = next((candidate for candidate in added if match(first, candidate)), None)
        if second is not None:
            removed.remove(first)
            added.remove(second)
            pairs.append((first, second))
    return pairs


def _close(first: Sequence[float], second: Sequence[float]) -> bool:
    return len(first) == len(second) and all(abs(a - b) <= TOLERANCE for a, b in zip(first, second, strict=True))


def _same_meaning(first: Instance, second: Instance) -> bool:
    """A download states the areas that its source left out, so only two stated areas can differ."""
    areas_agree = first.area is None or second.area is None or abs(first.area - second.area) < 1
    flags_agree = (first.crowd, first.difficult) == (second.crowd, second.difficult)
    return first.category == second.category and flags_agree and areas_agree


def _same_outline(first: Instance, second: Instance, height: int, width: int) -> bool:
    if not _close(first.box, second.box):
        return False
    if first.shape is None or second.shape is None:
        return first.shape is second.shape
    if isinstance(first.shape, list) and isinstance(second.shape, list):
        rings_agree = len(first.shape) == len(second.shape) and all(map(_close, first.shape, second.shape, strict=True))
        if rings_agree:
            return True
    return rle.compress(first.shape, height, width) == rle.compress(second.shape, height, width)


def _overlap_in_one_class(first: Instance, second: Instance) -> bool:
    (x, y, width, height) = first.box
    (other_x, other_y, other_width, other_height) = second.box
    across = min(x + width, other_x + other_width) - max(x, other_x)
    down = min(y + height, other_y + other_height) - max(y, other_y)
    return first.category == second.category and across >= 0 and down >= 0


def _edit(first: Instance, second: Instance, names: list[str]) -> str:
    """What became of a defect whose outline stayed."""
    name = names[first.category]
    if first.category != second.category:
        return f"{name} changed to {names[second.category]}"
    if first.crowd != second.crowd:
        return f"{name} {'flagged' if second.crowd else 'no longer flagged'} as a crowd"
    if first.difficult != second.difficult:
        return f"{name} {'flagged' if second.difficult else 'no longer flagged'} as difficult"
    return f"{name} given another area"


def _same_pixels(old: Labels, new: Labels) -> bool:
    """For labels with the same defects: whether their label maps agree too, such as on the pixels to ignore."""
    if old.pixels and new.pixels:
        return old.pixels == new.pixels
    only_map = old.pixels or new.pixels
    if only_map is None:
        return True
    has_both = bool(old.instances and new.instances)  # Then the map said more than the defects that were compared.
    return not has_both and IGNORE not in only_map.values
