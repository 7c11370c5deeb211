"""Run a recipe on a dataset in a folder, without a site."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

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

__all__ = ["LocalDataset", "read_folder", "run"]


@dataclass(frozen=True)
class LocalDataset:
    """A folder's dataset, in the splits that a run uses."""

    dataset: Dataset
    predicted: Dataset  # One split of it.
    as_stored: set[str]  # The paths of the samples whose orientation tag is to be ignored.

    def order(
        self, recipe: Recipe | str, settings: Mapping[str, object], seed: int, device: str, export: bool = False
    ) -> RunConfig:
        """The configuration of a run on this dataset, to be given to `run`. `export` adds an entry to its files."""
        recipe = recipe_named(recipe) if isinstance(recipe, str) else recipe
        unlabelled = [self._item(replace(sample, labels=None)) for sample in self.predicted.samples]
        targets = [Target(self.predicted.subsets, unlabelled)]
        if export:
            targets.append(Target(self.predicted.subsets, [], as_model=True))
        return RunConfig(
            recipe=recipe.name,
            settings=recipe.settings_with(settings),
            seed=seed,
            device=device,
            subsets=self.dataset.subsets,
            train=self._labelled_items("train"),
            val=self._labelled_items("val"),
            targets=targets,
        )

    def truth(self, task: str) -> Truth | None:
        """What to score the predictions against, if the split has labels."""
        labelled = any(sample.labels is not None for sample in self.predicted.samples)
        return Truth(self.predicted, task_named(task)) if labelled else None

    def _labelled_items(self, split: str) -> list[Item]:
        if split in self.predicted.splits:
            return []
        return [self._item(sample) for sample in self.dataset.samples if sample.split == split]

    def _item(self, sample: Sample) -> Item:
        paths = {role: str(entry.location) for role, entry in sample.files.items()}
        return Item(
            subset=sample.subset,
            name=sample.name,
            id=sample.id,
            width=sample.width,
            height=sample.height,
            visible=paths[VISIBLE],
            thermal=paths.get(THERMAL),
            labels=sample.labels,
            as_stored=sample.path in self.as_stored,
        )


def read_folder(path: Path | str, seed: int, split: str | None = None, plan: Plan | None = None) -> LocalDataset:
    """A dataset without a test split is split as hosting would split it, by the seed."""
    root = Path(path).resolve()
    plan = plan or Plan()
    if root.is_file():
        raise Refused(f"{brief(path, 300)} is a file. Give the dataset's folder; unpack an archive first.")
    if seed < 0:
        raise Refused("The seed must be 0 or more.")
    with open_tree(root) as entries:
        prepared = prepare(entries, plan)
    if prepared.blocked:
        faults = (finding for finding in summarise(prepared.dataset.findings, 1) if finding.blocks)
        lines = (f"{fault.title} ({fault.count:,}), such as {brief(fault.examples[0].path)}." for fault in faults)
        raise Refused("\n".join((*lines, "`flawboard audit` lists them all, each with its `--remedy`.")))
    dataset = prepared.dataset
    as_stored = prepared.as_stored
    if plan.resplit or not (held_out(dataset) or (split in dataset.splits and "train" in dataset.splits)):
        dataset, origins = resplit(dataset, prepared.inspections, plan, seed, {})
        as_stored = {
            sample.path for sample, origin in zip(dataset.samples, origins, strict=True) if origin in as_stored
        }
    predicted = dataset.only(split or held_out(dataset))
    if predicted.splits == ["train"]:
        raise Refused("A recipe learns from the `train` split, so it cannot be scored on it. Name another split.")
    return LocalDataset(dataset, predicted, as_stored)
