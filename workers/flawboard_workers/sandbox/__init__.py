"""Run a stranger's model on images, inside bubblewrap, and time it. Nothing here knows of the site."""

from flawboard_workers.sandbox.failures import ModelFailure, Reason, RunCancelled, SandboxUnavailable, UnreadableImage
from flawboard_workers.sandbox.interface import (
    Drawing,
    Hardware,
    Limits,
    ModelImage,
    ModelTrack,
    Readiness,
    RunResult,
    Runtime,
    Sandbox,
)
from flawboard_workers.sandbox.readiness import check_sandbox
from flawboard_workers.sandbox.running import run_model

__all__ = [
    "Drawing",
    "Hardware",
    "Limits",
    "ModelFailure",
    "ModelImage",
    "ModelTrack",
    "Readiness",
    "Reason",
    "RunCancelled",
    "RunResult",
    "Runtime",
    "Sandbox",
    "SandboxUnavailable",
    "UnreadableImage",
    "check_sandbox",
    "run_model",
]
