"""Training examples, decoded and resized once. They lie on disk, so a dataset need not fit in memory."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.kernels import parallel_map
from flawboard_workers.baselines.protocol import Item, Training

type Example = dict[str, NDArray[Any]]
type Prepare = Callable[[Item], Iterable[Example]]  # One image may give several, such as its tiles.


def prepared(training: Training, items: list[Item], prepare: Prepare) -> Iterable[Example]:
    for done, examples in enumerate(parallel_map(lambda item: list(prepare(item)), items), 1):
        yield from examples
        if done % max(1, len(items) // 5) == 0 or done == len(items):
            training.report("Preparing images", done, len(items))


class ExampleCache:
    def __init__(self, training: Training, prepare: Prepare) -> None:
        self._folder, self._count = training.folder / "examples", 0
        self._folder.mkdir(exist_ok=True)
        for example in prepared(training, training.train, prepare):
            np.savez(self._folder / str(self._count), allow_pickle=False, **example)
            self._count += 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Example:
        with np.load(self._folder / f"{index}.npz") as arrays:
            return dict(arrays)
