"""The ways in which a run ends without a result. Only ModelFailure is the model's fault."""

from enum import StrEnum


class Reason(StrEnum):
    """All that a team learns of a failed hidden run. The model can choose among them, so there are few."""

    CANNOT_LOAD = "cannot_load"
    CRASHED = "crashed"
    BAD_OUTPUT = "bad_output"
    OUT_OF_TIME = "out_of_time"
    OUT_OF_MEMORY = "out_of_memory"
    TOO_MANY_PROCESSES = "too_many_processes"
    TOO_MUCH_OUTPUT = "too_much_output"

    @property
    def text(self) -> str:
        return REASON_TEXTS[self]


REASON_TEXTS = {
    Reason.CANNOT_LOAD: "The model could not be loaded.",
    Reason.CRASHED: "The model stopped with an error.",
    Reason.BAD_OUTPUT: "The model returned something that is not a valid prediction.",
    Reason.OUT_OF_TIME: "The model ran out of time.",
    Reason.OUT_OF_MEMORY: "The model ran out of memory.",
    Reason.TOO_MANY_PROCESSES: "The model started too many processes or threads.",
    Reason.TOO_MUCH_OUTPUT: "The model wrote or returned too much data.",
}


class ModelFailure(Exception):
    """Its message is fixed. `details` and `log` are of the model's making, so they can hold what it has seen."""

    def __init__(self, reason: Reason, details: str, log: str = "") -> None:
        super().__init__(reason.text)
        self.reason = reason
        self.details = details
        self.log = log


class SandboxUnavailable(Exception):
    """The sandbox cannot start, so nothing of the entry has run. The message says what to install or allow."""


class UnreadableImage(Exception):
    """One of the images cannot be read or decoded."""


class RunCancelled(Exception):
    pass
