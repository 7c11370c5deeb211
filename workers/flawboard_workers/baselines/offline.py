"""Run a recipe on a dataset in a folder, without a site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from flawboard_eval.datasets.audit.preparing import prepare
from flawboard_eval.datasets.audit.summary import summarise
from flawboard_eval.datasets.model import THERMAL, VISIBLE, Dataset, Sample
from flawboard_eval.datasets.plan import Plan
from flawboard_eval.datasets.splitting.resplitting import held_out, resplit
from flawboard_eval.io.tree import open_tree
from flawboard_eval.recipes.catalog import Recipe, recipe_named
from flawboard_eval.refusals import Refused, brief
from flawboard_eval.scoring.evaluation import Truth
from flawboard_eval.scoring.task import task_named
from flawboard_workers.baselines.pipeline import run
from flawboard_workers.baselines.protocol import Item, RunConfig, Target

__all__ = ["Local", "read_folder", "run"]


@dataclass(frozen=True)
class Local:
    """A folder's dataset, in the splits that a run uses."""

    dataset: Dataset
    predicted: Dataset  # One split of it.
    as_stored: set[str]  # The paths of the samples whose orientation tag is to be ignored.

    def order(self, recipe: Recipe | str, settings: Mapping[str, Any], seed: int, device: str) -> RunConfig:
        recipe = recipe_named(recipe) if isinstance(recipe, str) else recipe
        hidden = self.predicted.splits[0]
        train, val = (
            [self._item(sample) for sample in self.dataset.samples if sample.split == split != hidden]
            for split in ("train", "val")
        )
        target = Target(
            self.predicted.subsets, [self._item(replace(one, labels=None)) for one in self.predicted.samples]
        )
        return RunConfig(
            recipe.name, recipe.settings_with(settings), seed, device, self.dataset.subsets, train, val, [target]
        )

    def truth(self, task: str) -> Truth | None:
        """What to score the predictions against, if the split has labels."""
        labelled = any(sample.labels is not None for sample in self.predicted.samples)
        return Truth(self.predicted, task_named(task)) if labelled else None

    def _item(self, sample: Sample) -> Item:
        paths = {role: str(entry.location) for role, entry in sample.files.items()}
        return Item(
            *(sample.subset, sample.name, sample.id, sample.width, sample.height),
            *(paths[VISIBLE], paths.get(THERMAL), sample.labels, sample.path in self.as_stored),
        )


def read_folder(path: Path | str, seed: int, split: str | None = None, plan: Plan | None = None) -> Local:
    """A dataset without a test split is split as hosting would split it, by the seed."""
    root, plan = Path(path).resolve(), plan or Plan()
    if root.is_file():
        raise Refused(f"{brief(path, 300)} is a file. Give the dataset's folder; unpack an archive first.")
    if seed < 0:
        raise Refused("The seed must be 0 or more.")
    with open_tree(root) as entries:
        prepared = prepare(entries, plan)
    if prepared.blocked:
        faults = (one for one in summarise(prepared.dataset.findings, 1) if one.blocks)
        lines = (f"{one.title} ({one.count:,}), such as {brief(one.examples[0].path)}." for one in faults)
        raise Refused("\n".join((*lines, "`flawboard audit` lists them all, each with its `--remedy`.")))
    dataset, as_stored = prepared.dataset, prepared.as_stored
    if plan.resplit or not (held_out(dataset) or (split in dataset.splits and "train" in dataset.splits)):
        dataset, origins = resplit(dataset, prepared.inspections, plan, seed, {})
        as_stored = {one.path for one, origin in zip(dataset.samples, origins, strict=True) if origin in as_stored}
    predicted = dataset.only(split or held_out(dataset))
    if predicted.splits == ["train"]:
        raise Refused("A recipe learns from the `train` split, so it cannot be scored on it. Name another split.")
    return Local(dataset, predicted, as_stored)
