"""A split as a sequence of images and labels."""

import os
import pkgutil
import warnings
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from pathlib import Path
from typing import Any, SupportsIndex, overload

import numpy as np
from msgspec import structs

from flawboard_eval.datasets.model import RANGE, THERMAL, VISIBLE, Dataset, Sample
from flawboard_eval.datasets.photo_sizes import measured, require_photos
from flawboard_eval.io.geometry import Pixels
from flawboard_eval.io.images import read_pixels
from flawboard_eval.io.names import under
from flawboard_eval.io.photos import decode_photo, read_thermal, thermal_in_alpha
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.scoring.adapter import Adapter
from flawboard_eval.scoring.evaluation import Truth
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.sources import Rules, no_task, read_source, require_downloaded_labels, rules_for

type Item = dict[str, Any]  # A dict without None, so that torch's default collation can batch it.


def open_split(
    folder: str | os.PathLike[str],
    split: str,
    *,
    task: str | None = None,
    transform: Callable[[Item], Any] | None = None,
    **options: object,
) -> Split:
    """One split of a download, or of any dataset's folder.

    A folder that `flawboard download` made knows its task and options. `transform` is applied to each item.
    """
    path = Path(folder).absolute()
    if not path.is_dir():
        raise Refused(f"{brief(folder, 300)} is not a folder. Unpack an archive first.")
    rules = rules_for(path, task, options)
    if rules is None and options:
        raise no_task(path)
    source = read_source(path, split, rules.track if rules else None)
    for warning in source.warnings:
        warnings.warn(warning, stacklevel=2)
    dataset = source.dataset
    if rules and rules.options.subsets:
        dataset = dataset.only_subsets(rules.options.subsets)
        rules = replace(rules, options=structs.replace(rules.options, subsets=()))
    require_photos(dataset.samples)
    as_stored: frozenset[str] = frozenset()
    if not source.is_the_sites:
        sized = list(parallel_map(measured, dataset.samples, batch=8))
        dataset = replace(dataset, samples=[sample for sample, _ in sized])
        as_stored = frozenset(name_of(sample) for sample, is_as_stored in sized if is_as_stored)
    return Split(path, replace(dataset, findings=[], roles={}), rules, as_stored, transform)


def name_of(sample: Sample) -> str:
    return under(sample.subset, sample.name)


@dataclass(frozen=True, eq=False, repr=False)
class Split(Sequence[Any]):
    """Each item is a dict with `name`, `path`, `subset` and `image`, any other frames, and the labels if they are open.

    An image is read when its item is asked for. A split can be pickled, so a DataLoader's workers can have it.
    """

    folder: Path
    dataset: Dataset
    rules: Rules | None
    as_stored: frozenset[str] = field(default_factory=frozenset)  # Images whose orientation tag is ignored.
    transform: Callable[[Item], Any] | None = None

    def __len__(self) -> int:
        return len(self.dataset.samples)

    @overload
    def __getitem__(self, position: SupportsIndex) -> Any: ...

    @overload
    def __getitem__(self, position: slice) -> Split: ...

    def __getitem__(self, position: SupportsIndex | slice) -> Any:
        if isinstance(position, slice):
            return self.select(range(len(self))[position])
        item = self._item(self.dataset.samples[position])
        return self.transform(item) if self.transform else item

    def __repr__(self) -> str:
        return f"<Split {self.name} of {self.folder}: {len(self):,} images>"

    def __getstate__(self) -> dict[str, object]:
        return {member.name: getattr(self, member.name) for member in fields(self)}

    @property
    def name(self) -> str:
        return self.dataset.samples[0].split

    @property
    def names(self) -> list[str]:
        """Each item's `name`, without reading its image."""
        return [name_of(sample) for sample in self.dataset.samples]

    @property
    def paths(self) -> list[str]:
        return [self._path_of(sample) for sample in self.dataset.samples]

    @property
    def subsets(self) -> list[str]:
        """The products. A dataset of one product has one, whose name is empty."""
        return [subset.name for subset in self.dataset.subsets]

    @property
    def classes(self) -> list[str]:
        """The names, in the order in which labels and outputs number them."""
        first, *others = map(self.adapter.class_names, self.dataset.subsets)
        if any(names != first for names in others):
            raise Refused(f"Each subset has its own classes. Take one with `only`: {some(self.subsets, 20)}.")
        return first

    @property
    def ranking_metric(self) -> str:
        """The key of the figure that the track ranks by."""
        return self.required_rules.metric

    def only(self, subset: str) -> Split:
        return replace(self, dataset=self._with_subsets([subset]))

    def select(self, positions: Iterable[SupportsIndex]) -> Split:
        """Some of its images, such as those that are held out for validation."""
        samples = [self.dataset.samples[position] for position in positions]
        if not samples or len({name_of(sample) for sample in samples}) < len(samples):
            raise Refused("Select at least one image, and none twice.")
        dataset = self._with_subsets(list({sample.subset for sample in samples}))
        return replace(self, dataset=replace(dataset, samples=samples))

    def _with_subsets(self, names: list[str]) -> Dataset:
        narrowed = self.dataset.only_subsets(names)
        return replace(narrowed, other_subsets=(*self.dataset.other_subsets, *narrowed.other_subsets))

    @cached_property
    def truth(self) -> Truth:
        """Its labels, compiled for `flawboard.score`."""
        require_downloaded_labels(self.folder, self.dataset)
        return Truth(self.dataset, self.required_rules.task, self.required_rules.options, source=self.folder)

    @property
    def required_rules(self) -> Rules:
        if self.rules is None:
            raise no_task(self.folder)
        return self.rules

    @cached_property
    def adapter(self) -> Adapter:
        if self.rules is None:
            return Adapter(None, self.dataset, Options())
        task = self.rules.task
        adapter: Adapter = pkgutil.resolve_name(task.adapter)(task, self.dataset, self.rules.options)
        return adapter

    def sample_for(self, image: object) -> Sample:
        """The image that an item's `name` or `path` means. It is strict, since splits often share file names."""
        if not isinstance(image, str | os.PathLike):
            raise Refused(f"Say which image an output is for by its item's `name` or `path`, not by {brief(image)}.")
        text = os.fspath(image)
        sample = self._by_name.get(text) or self._by_path.get(os.path.realpath(text))
        if sample is None:
            raise Refused(
                f"“{brief(text, 300)}” is not an image of the `{self.name}` split, whose first is "
                f"{brief(name_of(self.dataset.samples[0]))}. Give an item's `name` or `path`."
            )
        return sample

    @cached_property
    def _by_name(self) -> dict[str, Sample]:
        return {name_of(sample): sample for sample in self.dataset.samples}

    @cached_property
    def _by_path(self) -> dict[str, Sample]:
        return {os.path.realpath(self._path_of(sample)): sample for sample in self.dataset.samples}

    def _path_of(self, sample: Sample) -> str:
        return str(sample.files[VISIBLE].location)

    def _item(self, sample: Sample) -> Item:
        item: Item = {"name": name_of(sample), "path": self._path_of(sample), "subset": sample.subset}
        item |= self._pictures(sample)
        if sample.labels is not None:
            item["defective"] = sample.labels.defective
            if self.rules is None or self.rules.task.can_score(sample.labels):
                item |= self.adapter.targets(sample.labels, sample)
        return item

    def _pictures(self, sample: Sample) -> dict[str, Pixels]:
        """They are writable copies, as torch wants them."""
        upright = name_of(sample) not in self.as_stored
        files = sample.files
        pixels = read_pixels(files[VISIBLE].read(), files[VISIBLE], upright)
        colors = pixels[..., :3] if pixels.shape[2] > 2 else pixels[..., :1].repeat(3, axis=2)
        pictures = {"image": colors.copy()}
        if THERMAL in files:
            pictures[THERMAL] = read_thermal(files[THERMAL].read(), files[THERMAL], upright)
        elif pixels.shape[2] == 4 and sample.subset in self._subsets_with_thermal_in_alpha:
            pictures[THERMAL] = pixels[..., 3].astype(np.float32)
        if RANGE in files:
            depth = read_pixels(files[RANGE].read(), files[RANGE], upright)
            pictures[RANGE] = (depth[..., 0] if depth.shape[2] == 1 else depth).copy()
        return pictures

    @cached_property
    def _subsets_with_thermal_in_alpha(self) -> set[str]:
        """Judged by a subset's first photo, so that all its items have the same keys."""
        first = {sample.subset: sample.files[VISIBLE] for sample in reversed(self.dataset.samples)}
        return {subset for subset, file in first.items() if thermal_in_alpha(decode_photo(file.read(), file))}
