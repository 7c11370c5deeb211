"""The control experiments of docs/explanation/baseline-methods.md, too slow for the test suite. All use seed 0.

python -m tests.workers.baselines.controls anomalib|overfit|scrambled RECIPE FOLDER [KEY=VALUE ...]
"""

import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from flawboard_eval.recipes.catalog import recipe_named
from flawboard_eval.scoring.evaluation import score
from flawboard_workers.baselines.offline import read_folder, run

SHOWN = ("vision", "ap", "ap50", "ar100", "miou", "pixel_accuracy")


def _train_and_score(local, recipe, settings, work):
    outcome = run(local.order(recipe, settings, 0, "cpu"), work)
    report = score(local.truth(recipe.task), work / outcome.files[0])
    for key in filter(report.metrics.__contains__, SHOWN):
        print("{} {:.3f} ({:.3f} to {:.3f})".format(key, report.metrics[key], *report.intervals[key]))
    print(
        *(f"{row.name} {row.figures['iou']:.2f}" for row in report.classes if row.figures.get("iou") is not None),
        sep=", ",
    )
    print(outcome)


def overfit(local, recipe, settings, work):
    """Train on the first four training images, and predict on the same."""
    train = local.dataset.only("train")
    few = replace(train, samples=train.samples[:4])
    copies = replace(few, samples=[replace(sample, split="test") for sample in few.samples])
    _train_and_score(replace(local, dataset=few, predicted=copies), recipe, settings, work)


def scrambled(local, recipe, settings, work):
    """Give each training image another's labels. The images must all have one size."""
    train = local.dataset.only("train")
    donors = [train.samples[at] for at in np.random.default_rng(0).permutation(len(train.samples))]
    samples = [replace(sample, labels=donor.labels) for sample, donor in zip(train.samples, donors, strict=True)]
    _train_and_score(replace(local, dataset=replace(train, samples=samples)), recipe, settings, work)


def anomalib(local, recipe, settings, work):
    """PaDiM or PatchCore on the same split and seed, with anomalib's own reader, resizing and engine."""
    from anomalib import data, engine, models
    from sklearn.metrics import roc_auc_score

    from flawboard_workers.baselines.training.loop import seed_torch

    for number, sample in enumerate(local.dataset.samples):
        link = work / f"{sample.split}-{'bad' if sample.labels.defective else 'good'}" / f"{number}.jpg"
        link.parent.mkdir(exist_ok=True)
        link.symlink_to(sample.files["visible"].location)
    folders = {"normal_dir": "train-good", "normal_test_dir": "test-good", "abnormal_dir": "test-bad"}
    images = data.Folder("direct", root=work, val_split_mode="none", num_workers=0, **folders)
    settings, kind = recipe.settings_with(settings), {"padim": models.Padim, "patchcore": models.Patchcore}[recipe.name]
    options = {"coreset_sampling_ratio": settings["coreset"]} if "coreset" in settings else {}
    options["pre_processor"] = kind.configure_pre_processor((settings["size"],) * 2)
    seed_torch(0)
    model = kind(settings["backbone"], post_processor=False, evaluator=False, visualizer=False, **options)
    driver = engine.Engine(default_root_dir=work, accelerator="cpu", logger=False, limit_val_batches=0)
    driver.fit(model, datamodule=images)
    # anomalib's own AUROC passes raw scores through a sigmoid, where large ones become ties.
    batches = driver.predict(model, datamodule=images)
    pairs = [(int(image.gt_label), float(image.pred_score)) for batch in batches for image in batch]
    print(f"image_auroc {roc_auc_score(*zip(*pairs, strict=True)):.3f} on {len(pairs)} images")


if __name__ == "__main__":
    control, name, folder, *given = sys.argv[1:]
    with tempfile.TemporaryDirectory() as work:
        experiment = {"anomalib": anomalib, "overfit": overfit, "scrambled": scrambled}[control]
        experiment(read_folder(folder, 0), recipe_named(name), dict(pair.split("=") for pair in given), Path(work))
