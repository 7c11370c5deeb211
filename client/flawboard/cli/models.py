"""Commands that run a model entry on this machine."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from flawboard.cli import output
from flawboard.cli.app import AsJson, Classes, Colors, Task, group, option
from flawboard.cli.tasks import CommandWithTaskOptions
from flawboard.installation import require_full_install
from flawboard_eval.refusals import Refused, brief

if TYPE_CHECKING:
    from flawboard_workers.sandbox import Drawing, ModelFailure, RunResult

models = group("model", "Try model entries.")

DRAWN = 8
PREDICTIONS = "predictions.zip"


@models.command("try", cls=CommandWithTaskOptions)
def try_model(
    context: typer.Context,
    model: Annotated[Path, typer.Argument(help="An ONNX file, or a zip or folder with model.py or model.yaml.")],
    dataset: Annotated[Path, typer.Argument(help="A folder or archive of images, with or without labels.")],
    task: Task,
    split: Annotated[str | None, option("By default test, or else val, or the only split.")] = None,
    images: Annotated[int | None, option("Run on only this many of its images.", metavar="N")] = None,
    out: Annotated[
        Path | None, option("Where the predictions and drawings go. By default a temporary folder.", metavar="DIR")
    ] = None,
    python: Annotated[
        Path | None, option("The bin/python of the environment to run it in. By default this one.", metavar="FILE")
    ] = None,
    gpu: Annotated[bool, option("Give the model this machine's GPU.", "--gpu")] = False,
    as_json: AsJson = False,
    classes: Classes = None,
    colors: Colors = None,
) -> None:
    """Run a model in the sandbox, with the code that a site uses.

    It prints the model's log and its timing, draws some predictions, and scores them if the images have labels.
    """
    require_full_install()
    import shutil
    import tempfile

    import msgspec

    from flawboard.transfers import with_weights
    from flawboard_eval.scoring.evaluation import score
    from flawboard_workers.sandbox import ModelFailure, Sandbox, SandboxUnavailable, UnreadableImage, run_model
    from flawboard_workers.sandbox.offline import open_local_track

    if not model.exists():
        raise Refused(f"{brief(model, 300)} does not exist.")
    if images is not None and images < 1:
        raise Refused("--images must be 1 or more.")
    reading = open_local_track(
        dataset, task, split=split, most_images=images, classes=classes, colors=colors, options=context.obj
    )
    sandbox = Sandbox(python and python.absolute(), gpu)
    with (
        output.progress() as progress,
        reading as local,
        with_weights(model) as entry,
        tempfile.TemporaryDirectory() as scratch,
    ):
        written = Path(scratch, PREDICTIONS)
        try:
            result = run_model(
                sandbox, entry, local.track, local.images, written, warm_up=local.images, draw=DRAWN, progress=progress
            )
        except (SandboxUnavailable, UnreadableImage) as error:
            raise Refused(str(error)) from error
        except ModelFailure as failure:
            _print_failure(failure, as_json)
            raise Refused(f"{failure}\n{failure.details}") from failure
        folder = out or Path(tempfile.mkdtemp(prefix="flawboard-try-"))
        folder.mkdir(parents=True, exist_ok=True)
        shutil.move(written, folder / PREDICTIONS)
        drawings = _save_drawings(result.drawings, folder)
        progress("Scoring", 0, 0)
        report = score(local.truth, folder / PREDICTIONS) if local.truth else None
    if as_json:
        times = {image.sample.path: time for image, time in zip(local.images, result.times_ms, strict=True)}
        figures = msgspec.to_builtins(msgspec.structs.replace(result, drawings=[]))
        files = {"predictions": str(folder / PREDICTIONS), "drawings": drawings}
        return output.as_json(
            {"failure": None, **figures, "times_ms": times, **files, "report": report and report.as_dict()}
        )
    _print_log(result.log)
    _print_timing(result, local.split)
    print(f"Predictions  {folder / PREDICTIONS}, beside {len(drawings)} drawings\n")
    if report is None:
        return output.note("These images have no labels, so there is no score.")
    output.scores(report.metrics, report.intervals)
    return output.advice(report.warnings, report.counts)


def _save_drawings(drawings: list[Drawing], folder: Path) -> dict[str, str]:
    """Each drawn image's file."""
    files = [folder / f"drawing-{number}.jpg" for number in range(1, DRAWN + 1)]
    for file in files:
        file.unlink(missing_ok=True)
    for file, drawing in zip(files, drawings, strict=False):
        file.write_bytes(drawing.jpeg)
    return {drawing.image: str(file) for file, drawing in zip(files, drawings, strict=False)}


def _print_failure(failure: ModelFailure, as_json: bool) -> None:
    if as_json:
        described = {"reason": failure.reason, "message": str(failure), "details": failure.details}
        output.as_json({"failure": described, "log": failure.log})
    else:
        _print_log(failure.log)


def _print_log(log: str) -> None:
    if log.strip():
        output.prose(f"The model's log:\n\n{log.rstrip()}\n\n")


def _print_timing(result: RunResult, split: str) -> None:
    print(f"Images       {len(result.times_ms):,} of the split {brief(split)}")
    print(f"Latency      {result.latency_ms:,.1f} ms (median), {result.p95_ms:,.1f} ms (95th percentile)")
    print(f"Peak memory  {result.peak_memory_bytes / 2**20:,.0f} MB")
    print(f"Loading      {result.load_seconds:.1f} s")
    print(f"Hardware     {result.hardware.label}")
