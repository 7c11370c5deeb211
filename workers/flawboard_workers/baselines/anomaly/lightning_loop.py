"""Train one of anomalib's modules, with our images, our checkpoints and our choice among them."""

from collections.abc import Callable
from functools import partial

import torch
from anomalib.data import ImageBatch
from anomalib.models import AnomalibModule
from lightning.pytorch import Callback, LightningDataModule, Trainer
from lightning.pytorch.plugins.environments import LightningEnvironment
from torch import Tensor
from torch.utils.data import DataLoader, DistributedSampler

from flawboard_eval.recipes.settings import BatchSettings, EpochSettings
from flawboard_workers.baselines.anomaly.processor import AnomalyProcessor, Square
from flawboard_workers.baselines.data.cache import ExampleCache
from flawboard_workers.baselines.interface import Anomaly, Trained, Training
from flawboard_workers.baselines.prediction_files import anomaly_scores
from flawboard_workers.baselines.protocol import Item
from flawboard_workers.baselines.training import loop
from flawboard_workers.baselines.training.validation import BestWeights, CheckpointSelector

LIBRARIES = ("torch", "anomalib", "lightning", "timm")


def data_loader(
    examples: ExampleCache[Square] | list[Square], processor: AnomalyProcessor, batch_size: int, **options: object
) -> DataLoader:
    def collate(batch: list[Square]) -> ImageBatch:
        return ImageBatch(image=processor.batch(batch), gt_label=torch.zeros(len(batch), dtype=torch.bool))

    return DataLoader(examples, min(batch_size, len(examples)), collate_fn=collate, **options)


class _DataModule(LightningDataModule):
    def __init__(self, loader: DataLoader) -> None:
        super().__init__()
        self._loader = loader
        self.train_batch_size = loader.batch_size

    def train_dataloader(self) -> DataLoader:
        return self._loader


class _EpochCallback(Callback):
    """Seeds, validates, saves and reports each epoch."""

    def __init__(
        self, training: Training[EpochSettings], selector: CheckpointSelector[Anomaly], calibrate: Callable[[], None]
    ) -> None:
        self._training = training
        self._selector = selector
        self._calibrate = calibrate
        self._timer = loop.CheckpointTimer()
        self._losses: list[float] = []
        self.checkpoint = training.folder / "checkpoint.ckpt"

    def state_dict(self) -> BestWeights:
        return self._selector.best

    def load_state_dict(self, state_dict: BestWeights) -> None:
        self._selector.best = state_dict

    def on_train_epoch_start(self, trainer: Trainer, module: AnomalibModule) -> None:
        loop.seed_torch(self._training.seed, trainer.current_epoch + 1)

    def on_train_batch_end(
        self, trainer: Trainer, module: AnomalibModule, outputs: dict[str, Tensor], *_: object
    ) -> None:
        self._losses.append(outputs["loss"].item())

    def on_train_epoch_end(self, trainer: Trainer, module: AnomalibModule) -> None:
        done = trainer.current_epoch + 1
        self._selector.after_epoch(done, self._calibrate)
        if self._timer.claim_checkpoint(is_last=done == trainer.max_epochs):
            trainer.save_checkpoint(self.checkpoint, weights_only=False)
        self._training.report("Training", done, trainer.max_epochs, sum(self._losses) / len(self._losses))
        self._losses.clear()


def fit(
    training: Training[EpochSettings],
    module: AnomalibModule,
    processor: AnomalyProcessor,
    *,
    batch_size: int,
    weights: str,
    calibrate: Callable[[], None] = lambda: None,
) -> Trained[Anomaly]:
    """`weights` names what the module starts from. `calibrate` readies it for predicting, if training does not."""
    cache = ExampleCache(training, processor.examples)
    selector = CheckpointSelector(training, module.model, _predictor(module, processor), anomaly_scores)
    callback = _EpochCallback(training, selector, calibrate)
    trainer = Trainer(
        accelerator=training.device,
        devices=1,
        plugins=[LightningEnvironment()],  # A worker under a cluster's scheduler is still one process.
        max_epochs=training.settings.epochs,
        limit_val_batches=0,
        callbacks=[callback],
        default_root_dir=training.folder,
        logger=False,
        enable_checkpointing=False,
        enable_progress_bar=False,
        enable_model_summary=False,
        **module.trainer_arguments,
    )
    # This sampler shuffles by seed and epoch alone, so a resumed run sees the batches of an unbroken one.
    sampler = DistributedSampler(cache, num_replicas=1, rank=0, seed=training.seed)
    loader = data_loader(cache, processor, batch_size, sampler=sampler, generator=torch.Generator(), drop_last=True)
    resumed = callback.checkpoint if callback.checkpoint.exists() else None
    trainer.fit(module, datamodule=_DataModule(loader), ckpt_path=resumed, weights_only=False)
    selector.restore_best()
    module.to(training.device).eval()
    calibrate()
    return _trained(module, processor, weights)


def fit_memory_bank(
    training: Training[BatchSettings], module: AnomalibModule, processor: AnomalyProcessor, weights: str
) -> Trained[Anomaly]:
    """PaDiM and PatchCore take one pass and no gradients, so they have no loss and no checkpoint."""
    loader = data_loader(ExampleCache(training, processor.examples), processor, training.settings.batch)
    module.to(training.device)
    for done, batch in enumerate(loader, 1):
        module.training_step(batch)
        training.report("Reading features", done, len(loader))
    training.report("Fitting", 0, 0)
    module.fit()
    module.to(training.device).eval()
    return _trained(module, processor, weights)


def _score_and_map(module: AnomalibModule, images: Tensor) -> tuple[Tensor, Tensor]:
    output = module.model(images)
    return output.pred_score, output.anomaly_map


def _predictor(module: AnomalibModule, processor: AnomalyProcessor) -> Callable[[Item], Anomaly]:
    return partial(processor.predict, model=partial(_score_and_map, module))


def _trained(module: AnomalibModule, processor: AnomalyProcessor, weights: str) -> Trained[Anomaly]:
    parameters = loop.count_parameters(module.model)
    export = partial(processor.export, module.model, partial(_score_and_map, module))
    return Trained(_predictor(module, processor), processor.writer, parameters, weights, LIBRARIES, export)
