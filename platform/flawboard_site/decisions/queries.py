"""What the address of a decision report, or of a vendor's copy, may ask for."""

from dataclasses import dataclass, field
from typing import Annotated

from rest_framework import serializers

from flawboard_site.challenges.line import ShareField
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.submissions.serializers.inputs import LARGEST_ID
from flawboard_site.web import fields
from flawboard_site.web.inputs import Query

FORMAT = fields.Choice(["html", "xlsx"], default="html", help_text="One self-contained page, or a workbook.")


def _id_of(text: str) -> int:
    submission_id: int = fields.count(None, 1, LARGEST_ID).run_validation(text)
    return submission_id


class Ids(serializers.CharField):
    """Such as 12,15."""

    def run_validation(self, data: object = serializers.empty) -> list[int]:
        return list(dict.fromkeys(map(_id_of, filter(None, super().run_validation(data).split(",")))))


class Thresholds(serializers.CharField):
    """Such as 12:0.4,15:0.75."""

    def run_validation(self, data: object = serializers.empty) -> dict[int, float]:
        pairs = [pair.partition(":") for pair in super().run_validation(data).split(",") if pair]
        return {_id_of(name): fields.Finite().run_validation(value) for name, _, value in pairs}


@dataclass(frozen=True, kw_only=True)
class DecisionQuery(PhaseQuery):
    entries: Annotated[
        list[int],
        Ids(
            max_length=300,
            allow_blank=True,
            help_text="Submissions' ids, such as 12,15. By default the board's top five.",
        ),
    ] = field(default_factory=list)
    thresholds: Annotated[
        dict[int, float],
        Thresholds(max_length=300, allow_blank=True, help_text="Others to try, by id, such as 12:0.4,15:0.75."),
    ] = field(default_factory=dict)
    share: Annotated[float | None, ShareField(help_text="Another share of defects to try.")] = None


@dataclass(frozen=True, kw_only=True)
class DecisionFileQuery(DecisionQuery):
    format: Annotated[str, FORMAT] = "html"


@dataclass(frozen=True, kw_only=True)
class CopyQuery(Query):
    """What the organizer hands over. On a hidden split, the site shows a team none of it."""

    figures: Annotated[
        bool,
        fields.flag(
            "The entry's escapes, false alarms and cost on the judged images, how many of those are defective, and "
            "your description of the line with its costs. Every copy holds these."
        ),
    ] = False
    breakdowns: Annotated[
        bool, fields.flag("Its mistakes by class and by slice. They name metadata and image sizes, and count labels.")
    ] = False
    pictures: Annotated[
        bool, fields.flag("Its worst misses, with their names and their labels. Never of withheld images.")
    ] = False
    format: Annotated[str, FORMAT] = "html"
