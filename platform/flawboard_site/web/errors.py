"""Refusals that are not about the input's content. Scripts tell them apart by `code`."""

from datetime import datetime

from django.http import Http404

from flawboard_eval.refusals import Refused


class Denied(Refused):
    status, code = 409, "conflict"

    def __init__(self, message: str, until: datetime | None = None) -> None:
        super().__init__(message)
        self.until = until  # When trying again may work.


class Forbidden(Denied):
    status, code = 403, "forbidden"


class Missing(Http404):
    """It names what was not found, in the same words whether that is absent or hidden."""


class LoginNeeded(Denied):
    status, code = 401, "not_authenticated"


class StepNeeded(Forbidden):
    """The viewer can mend this at `address`. A page leads there and back again, and the API names the `command`."""

    def __init__(self, message: str, address: str, command: str = "") -> None:
        super().__init__(message)
        self.address = address
        self.command = command


class TermsNeeded(StepNeeded):
    code = "terms_not_accepted"


class Withdrawn(Forbidden):
    code = "withdrawn"


class Withheld(Forbidden):
    code = "withheld"


class NotRegistered(Forbidden):
    code = "not_registered"


class JoinNeeded(NotRegistered, StepNeeded):
    """Joining the challenge, or accepting its rules anew, would mend it."""


class NotOpenYet(Forbidden):
    code = "not_open_yet"


class TextChanged(Denied):
    code = "text_changed"


class PhaseClosed(Denied):
    code = "phase_closed"


class QuotaSpent(Denied):
    status, code = 429, "quota_spent"


class TooOften(Denied):
    status, code = 429, "too_many_files"


class TooLarge(Denied):
    status, code = 413, "too_large"


class DiskFull(Denied):
    status, code = 507, "disk_full"
