"""Where a local split's labels, task and options come from: a site's download, or any dataset's own files."""

import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import msgspec

from flawboard_eval.datasets.export.manifest import Manifest, downloaded_splits, read_manifest
from flawboard_eval.datasets.findings import CHECKS, OF_METADATA
from flawboard_eval.datasets.label_geometry import remap_classes
from flawboard_eval.datasets.model import DECOY, PRIVATE, PUBLIC, WHOLE, Dataset, split_named
from flawboard_eval.datasets.readers import Hints, read_dataset
from flawboard_eval.datasets.roles import Role
from flawboard_eval.io.names import DOWNLOAD_RECORDS
from flawboard_eval.io.tree import open_tree
from flawboard_eval.refusals import Faults, Refused, brief, misfit, some
from flawboard_eval.scoring import saved_track
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.readers.classes import name_finder
from flawboard_eval.scoring.saved_track import SavedTrack
from flawboard_eval.scoring.task import Task, task_named


@dataclass(frozen=True)
class Rules:
    """How to score. It holds the task by name, so that it can be pickled."""

    task_name: str
    options: Options
    metric: str  # The key of the one that ranks.
    track: SavedTrack | None = None  # If they are a track's.

    @property
    def task(self) -> Task:
        return task_named(self.task_name)


@dataclass(frozen=True)
class Source:
    dataset: Dataset  # One split.
    warnings: list[str] = field(default_factory=list)
    is_the_sites: bool = False  # Whether these are a site's own labels, for photos that it has measured.


def rules_for(path: Path, task: str | None, options: Mapping[str, object]) -> Rules | None:
    """Those of the track that was downloaded to `path`, unless another task is named. `options` replace its own.

    There are none if no task is known, or if the track's is not installed here. The images can be read all the same.
    """
    track = _track_in(path)
    if track and task and task.lower() != track.task:
        track = None
    name = track.task if track else task
    if not name:
        return None
    try:
        kind = task_named(name)
    except Refused:
        if track:
            return None
        raise
    chosen = kind.options({**(track.options if track else {}), **options})
    return Rules(kind.name, chosen, track.metric if track else kind.default_metric.key, track)


def no_task(path: Path) -> Refused:
    if track := _track_in(path):
        return Refused(
            f"The track {brief(track.slug)} has the task “{brief(track.task)}”, which is not installed here or does "
            "not load. Ask its organizers for the package, and check it with `flawboard tasks`."
        )
    return Refused(
        f"{brief(path, 300)} was not made by `flawboard download`, so its task is not known. "
        'Name one, as in --task box, or in Python task="box".'
    )


def _track_in(folder: Path) -> SavedTrack | None:
    file = folder / saved_track.FILE
    if not file.is_file():
        return None
    try:
        return msgspec.json.decode(file.read_bytes(), type=SavedTrack)
    except msgspec.DecodeError as error:
        raise Refused(f"{brief(file, 300)} is damaged ({misfit(error)}). Download the track again.") from error


def read_source(
    path: Path,
    split: str | None,
    track: SavedTrack | None = None,
    *,
    hints: Hints | None = None,
    metadata: object = None,
    part: str | None = None,
) -> Source:
    """A download gives the site's own labels, for as long as its label files are as they came."""
    if track and split in track.withheld and split not in downloaded_splits(path):
        raise Refused(
            f"The `{brief(split)}` split is withheld: only the site runs models on it. "
            "Try yours on another split, and then submit it."
        )
    manifest = _manifest_of(path, split) if hints in (None, Hints()) else None
    if manifest is None:
        source = _from_files(path, split, hints, metadata)
    elif changed := manifest.changed_files(path):
        source = _from_files(path, manifest.split, hints, metadata)
        source = replace(source, dataset=_with_classes_of(manifest, source.dataset))
        source.warnings.append(
            f"The download has been changed ({some(changed, 3)}), so its label files were read as they are now. "
            "Figures may differ from the site's."
        )
    else:
        _require_version(manifest, track)
        source = replace(_checked(manifest.dataset_in(path), manifest.split, metadata), is_the_sites=True)
        if added := manifest.added_photos(path):
            source.warnings.append(f"{len(added):,} photos that were not downloaded are left out ({some(added, 3)}).")
    return replace(source, dataset=_as_one_part(source.dataset, part))


def require_downloaded_labels(path: Path, dataset: Dataset) -> None:
    """A downloaded split that has no labels is not in a wrong format."""
    for split in set(dataset.splits) & set(downloaded_splits(path)):
        if all(sample.labels is None for sample in dataset.samples):
            raise Refused(
                f"The `{brief(split)}` split has no labels in this download. Only the site can score against hidden "
                "labels, so submit your predictions, or score them on a split whose labels are open."
            )


def _manifest_of(folder: Path, split: str | None) -> Manifest | None:
    """By default that of a test split with labels, or else of the validation split."""
    splits = downloaded_splits(folder)
    if split is not None:
        name = split if split in splits else split_named(split)
        return read_manifest(folder, name) if name and name in splits else None
    usual = [name for name in splits if name.startswith("test")] + [name for name in splits if name == "val"]
    for name in usual if len(splits) > 1 else splits:
        manifest = read_manifest(folder, name)
        if manifest.has_labels:
            return manifest
    if usual:
        raise Refused(
            f"The labels of {some(usual)} are not in this download, so only the site can score that split. "
            f"Name one that has labels with --split. The splits are: {some(splits)}."
        )
    return None


def _with_classes_of(manifest: Manifest, dataset: Dataset) -> Dataset:
    """Label files can number classes otherwise than the site does, and an edited split must agree with the others."""
    on_the_site = {subset.name: subset for subset in manifest.subsets}
    if len(dataset.subsets) == len(manifest.subsets) == 1:  # Readers give a lone subset no name.
        on_the_site = {dataset.subsets[0].name: manifest.subsets[0]}
    subsets = {subset.name: on_the_site.get(subset.name, subset) for subset in dataset.subsets}
    indices = {}
    for subset in dataset.subsets:
        find = name_finder([category.name for category in subsets[subset.name].classes])
        indices[subset.name] = [find(category.name) for category in subset.classes]
    samples = []
    for sample in dataset.samples:
        labels = sample.labels
        if labels and any(indices[sample.subset][index] is None for index in labels.categories):
            known = some((category.name for category in subsets[sample.subset].classes), 20)
            raise Refused(
                f"The labels of {brief(sample.path)} now have a class that is not among the download's: {known}. "
                f"To use the folder as a dataset of your own, delete its {DOWNLOAD_RECORDS} folder."
            )
        labels = labels and remap_classes(labels, indices[sample.subset])
        samples.append(replace(sample, subset=subsets[sample.subset].name, labels=labels))
    return replace(dataset, subsets=list(subsets.values()), samples=samples)


def _require_version(manifest: Manifest, track: SavedTrack | None) -> None:
    if track and (manifest.dataset_name, manifest.info.version) != (track.dataset, str(track.version)):
        raise Refused(
            f"This folder's `{brief(manifest.split)}` split is from version {brief(manifest.info.version)} of "
            f"{brief(manifest.dataset_name)}, but its track, {brief(track.slug)}, uses version {track.version} of "
            f"{brief(track.dataset)}. Download the track again, with that split."
        )


def _from_files(path: Path, split: str | None, hints: Hints | None, metadata: object) -> Source:
    with open_tree(path) as entries:
        dataset = read_dataset(entries, hints, split or "test")
    unexplained = [path for path, file_role in dataset.roles.items() if file_role.role is Role.UNEXPLAINED]
    doubt = f"{len(unexplained):,} pictures that no rule of the layout explains are left out ({some(unexplained, 3)})."
    if not dataset.samples:
        raise Refused(f"The truth has no photos: {doubt} `flawboard audit` says how to settle them.")
    source = _checked(dataset, split, metadata)
    return replace(source, warnings=[f"In the truth: {doubt}"] * bool(unexplained) + source.warnings)


def _checked(dataset: Dataset, split: str | None, metadata: object) -> Source:
    """One split, which is refused if a finding blocks it. The other findings become warnings."""
    dataset = (dataset if metadata is None else _with_metadata(dataset, metadata)).only(split)
    faults = Faults()
    for finding in dataset.findings:
        if finding.blocks:
            detail = finding.detail or f"“{brief(finding.label)}”."
            faults.add(finding.check, f"{CHECKS[finding.check].title}: {brief(finding.path, 200)}. {detail}")
    faults.raise_any()
    checks = Counter(finding.check for finding in dataset.findings if finding.check != "unused-parent")
    causes = {
        finding.check: f" {finding.detail}" for finding in reversed(dataset.findings) if finding.check in OF_METADATA
    }
    warnings = []
    for check, count in checks.items():
        outcome = CHECKS[check].outcome + causes.get(check, "")
        warnings.append(f"In the truth: {CHECKS[check].title.lower()} ({count:,}). {outcome}")
    return Source(dataset, warnings)


def _with_metadata(dataset: Dataset, metadata: object) -> Dataset:
    from flawboard_eval.datasets.readers.metadata import with_columns, with_separate_metadata  # They load Arrow.

    if not isinstance(metadata, str | os.PathLike):
        return with_columns(dataset, metadata)
    with open_tree(Path(metadata)) as tables:
        return with_separate_metadata(dataset, tables)


def _as_one_part(dataset: Dataset, part: str | None) -> Dataset:
    """A split whose labels were released has a public and a private part. Without a choice, both are scored as one."""
    parts = sorted({sample.part for sample in dataset.samples} & {PUBLIC, PRIVATE})
    if part and part not in parts:
        known = f"Its parts are: {some(parts)}" if parts else "Only a split whose hidden labels were released has parts"
        raise Refused(f"The `{dataset.splits[0]}` split has no part called “{brief(part)}”. {known}.")
    if not parts:
        return dataset
    scored = [part] if part else parts
    samples = [replace(sample, part=WHOLE if sample.part in scored else DECOY) for sample in dataset.samples]
    return replace(dataset, samples=samples)
