"""Training examples, decoded and resized once. They lie on disk, so a dataset need not fit in memory."""

import pickle
from collections.abc import Callable, Iterable, Iterator

from flawboard_eval.kernels import parallel_map
from flawboard_eval.recipes.settings import Settings
from flawboard_workers.baselines.interface import ReportProgress, Training
from flawboard_workers.baselines.protocol import Item

type Prepare[Example] = Callable[[Item], Iterable[Example]]  # One image may give several, such as its tiles.


def prepare_examples[Example](
    items: list[Item], prepare: Prepare[Example], report: ReportProgress
) -> Iterator[Example]:
    for done, examples in enumerate(parallel_map(lambda item: list(prepare(item)), items), 1):
        yield from examples
        if done % max(1, len(items) // 5) == 0 or done == len(items):
            report("Preparing images", done, len(items))


class ExampleCache[Example]:
    """The examples of the training images. It reads only files that it has itself written."""

    def __init__(self, training: Training[Settings], prepare: Prepare[Example]) -> None:
        self._folder = training.folder / "examples"
        self._folder.mkdir(exist_ok=True)
        self._count = 0
        for example in prepare_examples(training.train, prepare, training.report):
            (self._folder / str(self._count)).write_bytes(pickle.dumps(example))
            self._count += 1

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: int) -> Example:
        example: Example = pickle.loads((self._folder / str(index)).read_bytes())
        return example
