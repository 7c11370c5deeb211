"""How much one user may hold in uploads that nothing has taken yet."""

from dataclasses import dataclass

from django.conf import settings
from django.db.models import Exists, QuerySet
from django.template.defaultfilters import filesizeformat
from django.utils.module_loading import import_string

from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.files.models import Upload
from flawboard_site.web.errors import TooOften

MOST_UNFINISHED = 20
MAKE_ROOM = "Submit or delete one; Uploads on your account page lists them. Each expires a day after its last use."


class BudgetSpent(TooOften):
    code = "upload_budget_spent"


@dataclass(frozen=True)
class Allowance:
    file_bytes: int  # Of the file at hand.
    largest_bytes: int  # Of any file of this user's. The budget always has room for one.

    @property
    def budget_bytes(self) -> int:
        return max(int(settings.UPLOAD_BUDGET_BYTES), self.largest_bytes)


def allowance_of(viewer: Viewer, track: str = "") -> Allowance:
    """Tracks and datasets are higher subjects, so settings.UPLOAD_ALLOWANCE names the function that knows."""
    allowance: Allowance = import_string(settings.UPLOAD_ALLOWANCE)(viewer, track)
    return allowance


def unsubmitted_uploads(owner: User) -> QuerySet[Upload]:
    """Finished or not. settings.UPLOAD_USES names the function that knows which of them their owner has handed in."""
    uses: list[Exists] = import_string(settings.UPLOAD_USES)(owner)
    return owner.uploads.filter(*(~use for use in uses)).order_by("used_at")


def require_budget(owner: User, size: int, allowance: Allowance) -> None:
    """Call it with the owner's row locked. An upload counts with its full size from the start."""
    uploads = list(unsubmitted_uploads(owner))
    if sum(upload.file_id is None for upload in uploads) >= MOST_UNFINISHED:
        raise TooOften(f"You have {MOST_UNFINISHED} unfinished uploads. {MAKE_ROOM}")
    held = sum(upload.size for upload in uploads)
    if held + size > allowance.budget_bytes:
        raise BudgetSpent(
            f"Your unsubmitted uploads take {filesizeformat(held)} of the {filesizeformat(allowance.budget_bytes)} "
            f"that you may hold, and this file has {filesizeformat(size)}. {MAKE_ROOM}"
        )
