"""The files of a hidden split as participants get them: the source's pixels, written alike throughout a subset."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence, Set
from dataclasses import replace
from functools import partial

from flawboard_eval.datasets.model import MODALITIES, VISIBLE, Sample
from flawboard_eval.io.images import Header, read_header
from flawboard_eval.io.plain_files import Container, plain_copy
from flawboard_eval.io.tree import Entry
from flawboard_eval.kernels import parallel_map

type Headers = Mapping[str, Header]  # Of one sample's files, by modality.
type Containers = dict[str, Container]  # Likewise.


def containers_for(samples: Sequence[Sample], headers: Sequence[Headers], keep_jpeg: bool = True) -> list[Containers]:
    """One for each modality of each subset. Photos whose names were kept have one for each ending among the names."""
    members: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    for index, sample in enumerate(samples):
        for modality in headers[index]:
            members[sample.subset, modality, _ending(sample, VISIBLE) if modality == VISIBLE else ""].append(index)
    containers: list[Containers] = [{} for _ in samples]
    for (_, modality, _), indices in members.items():
        endings = {_ending(samples[index], modality) for index in indices}
        container = Container.for_all([headers[index][modality] for index in indices], endings, keep_jpeg)
        for index in indices:
            containers[index][modality] = container
    return containers


def with_endings(samples: Sequence[Sample], containers: Sequence[Containers]) -> list[Sample]:
    """The samples and their files under the endings of their containers."""
    stems = Counter((sample.subset, sample.stem.casefold()) for sample in samples)
    renamed = []
    for sample, chosen in zip(samples, containers, strict=True):
        name = sample.name
        if _ending(sample, VISIBLE) != chosen[VISIBLE].ending:
            shared = stems[sample.subset, sample.stem.casefold()] > 1
            name = (sample.name if shared else sample.stem) + chosen[VISIBLE].ending
        files = dict(sample.files)
        for modality, container in chosen.items():
            if files[modality].suffix != container.ending:
                files[modality] = replace(files[modality], path=files[modality].path + container.ending)
        renamed.append(replace(sample, name=name, files=files))
    return renamed


def as_plain_copies(samples: Sequence[Sample], as_stored: Set[tuple[str, str]]) -> list[Sample]:
    """Samples whose files read as plain copies. `as_stored` has the subset and name of those whose tag is ignored."""
    containers = containers_for(samples, list(parallel_map(headers_of, samples, batch=8)))
    copies = []
    for sample, chosen in zip(samples, containers, strict=True):
        upright = (sample.subset, sample.name) not in as_stored
        files = {
            modality: _copied(sample.files[modality], container, upright) for modality, container in chosen.items()
        }
        copies.append(replace(sample, files=files))
    return with_endings(copies, containers)


def headers_of(sample: Sample) -> Headers:
    return {role: read_header(entry.read(), entry) for role, entry in sample.files.items() if role in MODALITIES}


def _copied(entry: Entry, container: Container, upright: bool) -> Entry:
    return Entry(entry.path, entry.size, partial(_copy, entry, container, upright))


def _copy(entry: Entry, container: Container, upright: bool) -> bytes:
    return plain_copy(entry.read(), entry, container, upright)


def _ending(sample: Sample, modality: str) -> str:
    return sample.name.removeprefix(sample.stem).lower() if modality == VISIBLE else sample.files[modality].suffix
