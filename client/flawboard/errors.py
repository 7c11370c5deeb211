"""What can go wrong between a script and a site. A file that the scorer refuses raises `flawboard.Refused`."""


class ApiError(Exception):
    """The site said no. `code` says why, such as `phase_closed` or `not_found`."""

    def __init__(self, message: str, code: str, status: int = 0, retry_after: float | None = None) -> None:
        super().__init__(message)
        self.code = code
        self.status = status
        self.retry_after = retry_after


class QuotaSpent(ApiError):
    """The team has no submission left. If more will come, `retry_after` is in how many seconds."""


class Unreachable(ConnectionError):
    """The site did not answer, even after retries. `submission` is the id to go on waiting for, if there is one."""

    submission: int | None = None
