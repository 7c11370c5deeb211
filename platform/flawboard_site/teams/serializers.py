from dataclasses import dataclass
from typing import Annotated

from flawboard_eval.refusals import Refused
from flawboard_site.web import fields


@dataclass(frozen=True, kw_only=True)
class ReasonInput:
    """Why a team or an entry is excluded."""

    reason: Annotated[str, fields.line(255, "The team is told this. Leave it empty to undo an exclusion.")]

    def replacing(self, present_reason: str) -> str:
        """The reason, unless it would undo an exclusion where there is none."""
        if not self.reason and not present_reason:
            raise Refused("Give a reason. Without one an exclusion is undone, and there is none to undo.")
        return self.reason
