"""The sandbox as the site's settings describe it, and whether it starts on this machine."""

import logging
import time
from pathlib import Path

from django.conf import settings

from flawboard_site.jobs.sandboxes import SandboxReport
from flawboard_workers.sandbox import Limits, Sandbox, check_sandbox

RETRY_SECONDS = 30
log = logging.getLogger(__name__)


def configured_sandbox() -> Sandbox:
    return Sandbox(settings.MODEL_PYTHON, settings.MODEL_GPU, private=(settings.DATA, Path(".env").absolute()))


def configured_limits() -> Limits:
    return Limits(
        memory_bytes=settings.MODEL_BYTES,
        scratch_bytes=settings.MODEL_SCRATCH_BYTES,
        image_seconds=settings.MODEL_IMAGE_SECONDS,
        total_seconds=settings.MODEL_SECONDS,
    )


def examine_sandbox() -> SandboxReport:
    """It really starts one."""
    readiness = check_sandbox(configured_sandbox())
    if readiness.runtime is None or readiness.hardware is None:
        return SandboxReport(problem=readiness.problem)
    return SandboxReport(
        hardware=readiness.hardware.label,
        python=readiness.runtime.python,
        packages=readiness.runtime.packages,
        limits=_in_words(configured_limits()),
    )


def _in_words(limits: Limits) -> dict[str, str]:
    return {
        "Memory": f"{limits.memory_bytes >> 20:,} MB",
        "Scratch folder, with the unpacked entry": f"{limits.scratch_bytes >> 20:,} MB",
        "Processes and threads": f"{limits.processes:,}",
        "Time to load": f"{limits.load_seconds:,g} s",
        "Time for one image": f"{limits.image_seconds:,g} s",
        "Time in all": f"{limits.total_seconds:,g} s",
        "Output for one image": f"{limits.answer_bytes >> 20:,} MB",
    }


class SandboxWatch:
    """A worker takes no model until its sandbox has started. Until then it keeps trying, and says why it cannot."""

    def __init__(self) -> None:
        self.report: SandboxReport | None = None

    @property
    def works(self) -> bool:
        return self.report is not None and not self.report.problem

    def run(self) -> None:
        self.report = examine_sandbox()
        if self.report.problem:
            log.info("This worker runs no models. %s", self.report.problem)
        while not self.works:
            time.sleep(RETRY_SECONDS)
            self.report = examine_sandbox()
