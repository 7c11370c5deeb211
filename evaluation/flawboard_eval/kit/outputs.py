"""A model's checked outputs for the images of a split. The metric object and the writer are both one of these."""

import hashlib
import os
import pickle
import warnings
from collections.abc import Iterable, Iterator, Mapping
from compression import zstd
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self

import numpy as np

from flawboard_eval.datasets.model import Sample
from flawboard_eval.kit.split import Split, name_of
from flawboard_eval.kit.spool import Spool, Spooled
from flawboard_eval.kit.tensors import plain, unbatched
from flawboard_eval.refusals import Refused, brief, some

type Image = str | os.PathLike[str]  # An item's `name` or `path`.
type Packed = tuple[str, str, bytes]  # An image's name, its prediction's form, and the prediction.


@dataclass(frozen=True)
class Kept:
    content: Spooled
    digest: bytes


class Outputs:
    """They wait on disk, so memory does not grow with their size. Their order and batches leave no trace."""

    def __init__(self, split: Split) -> None:
        if not isinstance(split, Split):
            raise Refused(f"{type(self).__name__} takes what `flawboard.open_split` returns, not {brief(split)}.")
        self.split = replace(split, transform=None)  # A transform may be a lambda, which cannot be pickled.
        self._identity = _identity_of(split)
        self.reset()

    def reset(self) -> None:
        """Forget every output."""
        self._spool = Spool()
        self._kept: dict[str, Kept] = {}
        self._form: str | None = None
        self._is_finished = False

    def add(self, image: Image, output: object) -> None:
        """Check and keep one image's output. `image` is its item's `name` or `path`."""
        sample = self.split.sample_for(image)
        name = name_of(sample)
        try:
            prediction = self._checked(plain(output), sample)
        except Refused as error:
            raise Refused(f"{brief(name, 200)}: {error}") from None
        content = zstd.compress(pickle.dumps(prediction), 1)
        if name in self._kept and self._kept[name].digest != _digest(content):
            if self._is_finished:
                raise Refused(f"{brief(name, 200)} has another output already. Call reset() before each epoch.")
            warnings.warn(
                f"{brief(name, 200)} came twice with different outputs, and only one counts. That is harmless if a "
                "sampler repeated it. Otherwise give all its predictions in one output, and reset() between epochs.",
                stacklevel=2,
            )
        self._keep(name, self.split.adapter.form(prediction), content)

    def update(self, images: Iterable[Image], outputs: object) -> None:
        """As `add`, for a batch. `outputs` is a list with one for each image, an array, or a dict of arrays."""
        if isinstance(images, str | os.PathLike | Mapping):
            raise Refused("update takes a list of names and a batch of outputs. For a single image, call add.")
        names = list(images)
        for name, output in zip(names, unbatched(outputs, len(names)), strict=True):
            self.add(name, output)

    def merge(self, *others: Self | str | os.PathLike[str]) -> Self:
        """Take in the outputs of other processes: their objects, or the files that their `save` wrote."""
        for other in others:
            if isinstance(other, Outputs):
                self._require_same_split(other._identity)
                self._take(other._packed())
            elif isinstance(other, str | os.PathLike):
                with Path(other).open("rb") as file:
                    identity, count = pickle.load(file)
                    self._require_same_split(identity)
                    self._take(pickle.load(file) for _ in range(count))
            else:
                raise Refused(f"merge takes objects or paths, not a {type(other).__name__}. Write merge(*gathered).")
        return self

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a file for `merge`. Unlike a pickle of the object, it never holds all the outputs in memory."""
        with Path(path).open("wb") as file:
            pickle.dump((self._identity, len(self._kept)), file)
            for packed in self._packed():
                pickle.dump(packed, file)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_spool": None, "_kept": list(self._packed())}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        self.reset()
        self._take(state["_kept"])

    def _checked(self, output: object, sample: Sample) -> object:
        adapter = self.split.adapter
        if not isinstance(output, Mapping):
            is_array = isinstance(output, np.ndarray | list | int | float)
            key = adapter.key_for(_as_array(output), sample) if is_array else None
            if key is None:
                keys = f", with keys among {some(adapter.keys, 20)}" if adapter.keys else ""
                raise Refused(f"An output must be a dict{keys}. This is a value of the type {type(output).__name__}.")
            output = {key: output}
        adapter.require_known_keys(output)
        return adapter.check(output, sample)

    def _keep(self, name: str, form: str, content: bytes) -> None:
        """Of two outputs for one image, their digests choose, so that it does not matter which came first."""
        if self._form not in (None, form):
            raise Refused(f"{brief(name, 200)} has {form}, but earlier outputs have {self._form}. Make them alike.")
        self._form = form
        digest = _digest(content)
        if name not in self._kept or digest < self._kept[name].digest:
            self._kept[name] = Kept(self._spool.keep(content), digest)

    def _packed(self) -> Iterator[Packed]:
        for name, kept in list(self._kept.items()):
            yield name, self._form or "", kept.content.read()

    def _take(self, outputs: Iterable[Packed]) -> None:
        for packed in outputs:
            self._keep(*packed)

    def _require_same_split(self, identity: bytes) -> None:
        if identity != self._identity:
            raise Refused("Only outputs for the same images, task and options can be merged.")

    def _require_every_image(self, cure: str) -> None:
        if missing := [name for name in self.split.names if name not in self._kept]:
            count = f"{len(missing):,} of the {len(self.split):,} images of `{self.split.name}`"
            raise Refused(f"{count} have no output: {some(missing, 3)}. {cure}")

    def _write(self, path: Path) -> None:
        adapter = self.split.adapter
        with adapter.open_writer(path) as writer:
            for sample in self.split.dataset.samples:
                if kept := self._kept.get(name_of(sample)):
                    adapter.write(pickle.loads(zstd.decompress(kept.content.read())), sample, writer)


def _identity_of(split: Split) -> bytes:
    """The same on every machine, wherever its folder lies."""
    rules = split.required_rules
    return _digest(repr((rules.task_name, rules.options, split.name, sorted(split.names))).encode())


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).digest()


def _as_array(output: object) -> np.typing.NDArray[Any]:
    try:
        return np.asarray(output)
    except ValueError as error:
        raise Refused(f"The output is neither a dict nor an array ({brief(error)}).") from error
