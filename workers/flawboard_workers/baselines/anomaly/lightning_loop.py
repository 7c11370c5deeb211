"""Train one of anomalib's modules, with our images, our checkpoints and our choice among them."""

from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from anomalib.data import ImageBatch
from anomalib.models.components import MemoryBankMixin
from lightning.pytorch import Callback, LightningDataModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler

from flawboard_workers.baselines.anomaly.processor import Squares
from flawboard_workers.baselines.data.cache import Example, ExampleCache
from flawboard_workers.baselines.protocol import Trained, Training
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.validation import CheckpointSelector
from flawboard_workers.baselines.training.weights import Weights


def loader(examples: Any, squares: Squares, batch: int, **options: Any) -> Any:
    def collate(taken: list[Example]) -> Any:
        return ImageBatch(image=squares.batch(taken), gt_label=torch.zeros(len(taken), dtype=torch.bool))

    return DataLoader(examples, min(batch, len(examples)), collate_fn=collate, **options)


class _Images(LightningDataModule):
    def __init__(self, batches: Any) -> None:
        super().__init__()
        self._batches, self.train_batch_size = batches, batches.batch_size

    def train_dataloader(self) -> Any:
        return self._batches


class _Keeper(Callback):
    def __init__(self, training: Training, chooser: CheckpointSelector, calibrate: Callable[[], None]) -> None:
        self._training, self._chooser, self._calibrate = training, chooser, calibrate
        self._timer, self._losses = loop.Timer(), list[float]()
        self.checkpoint = training.folder / "checkpoint.ckpt"

    def state_dict(self) -> dict[str, Any]:
        return self._chooser.best

    def load_state_dict(self, state_dict: dict[str, Any]) -> None:
        self._chooser.best = state_dict

    def on_train_epoch_start(self, trainer: Any, module: Any) -> None:
        loop.seed_torch(self._training.seed, trainer.current_epoch + 1)

    def on_train_batch_end(self, trainer: Any, module: Any, outputs: Any, *_: Any) -> None:
        self._losses.append(outputs["loss"].item())

    def on_train_epoch_end(self, trainer: Any, module: Any) -> None:
        done = trainer.current_epoch + 1
        self._chooser.after_epoch(done, self._calibrate)
        if self._timer.due(last=done == trainer.max_epochs):
            trainer.save_checkpoint(self.checkpoint, weights_only=False)
        self._training.report("Training", done, trainer.max_epochs, sum(self._losses) / len(self._losses))
        self._losses.clear()


def fit(
    training: Training, module: Any, squares: Squares, weights: Weights, calibrate: Callable[[], None] = lambda: None
) -> Trained:
    """`calibrate` readies the model for predicting, if its weights alone do not."""

    def judge(images: Tensor) -> tuple[Tensor, Tensor]:
        output = module.model(images)
        return output.pred_score, output.anomaly_map

    predict, shelf = partial(squares.predict, judge=judge), ExampleCache(training, squares.examples)
    batch = training.settings.get("batch", 1)
    if isinstance(module, MemoryBankMixin):
        _remember(training, module.to(training.device), loader(shelf, squares, batch))
    else:
        chooser = CheckpointSelector(training, "anomaly", module.model, predict)
        keeper = _Keeper(training, chooser, calibrate)
        trainer = Trainer(
            accelerator=training.device,
            devices=1,
            plugins=[LightningEnvironment()],  # A worker under a cluster's scheduler is still one process.
            max_epochs=training.settings["epochs"],
            limit_val_batches=0,
            callbacks=[keeper],
            default_root_dir=training.folder,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **module.trainer_arguments,
        )
        # This sampler shuffles by seed and epoch alone, so a resumed run sees the batches of an unbroken one.
        shuffled = DistributedSampler(shelf, num_replicas=1, rank=0, seed=training.seed)
        images = _Images(loader(shelf, squares, batch, sampler=shuffled, generator=torch.Generator(), drop_last=True))
        resumed = keeper.checkpoint if keeper.checkpoint.exists() else None
        trainer.fit(module, datamodule=images, ckpt_path=resumed, weights_only=False)
        chooser.restore()
    module.to(training.device).eval()
    calibrate()
    return Trained(predict, loop.parameters_of(module.model), weights.used, ("torch", "anomalib", "lightning", "timm"))


def _remember(training: Training, module: Any, batches: Any) -> None:
    """PaDiM and PatchCore take one pass and no gradients, so they have no loss and no checkpoint."""
    for done, batch in enumerate(batches, 1):
        module.training_step(batch)
        training.report("Reading features", done, len(batches))
    training.report("Fitting", 0, 0)
    module.fit()
