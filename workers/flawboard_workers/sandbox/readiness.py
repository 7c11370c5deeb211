"""Whether models can run on this machine."""

import tempfile
from pathlib import Path

from flawboard_workers.sandbox.failures import SandboxUnavailable
from flawboard_workers.sandbox.interface import Limits, Readiness, Sandbox
from flawboard_workers.sandbox.model_process import ModelProcess


def check_sandbox(sandbox: Sandbox) -> Readiness:
    """Start the sandbox as a run would, but with no entry in it."""
    try:
        process = ModelProcess(sandbox, Limits())
        with tempfile.TemporaryDirectory() as nothing, process.start(Path(nothing)):
            return Readiness("", process.installation.runtime, process.hardware)
    except SandboxUnavailable as error:
        return Readiness(str(error))
    except OSError as error:
        return Readiness(f"The sandbox cannot start: {error}.")
