"""What the address of a board, or of a comparison, may ask for."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from flawboard_eval.datasets.model import PRIVATE, PUBLIC
from flawboard_site.challenges.serializers import PhaseQuery
from flawboard_site.submissions.serializers.reports import SliceQuery
from flawboard_site.web import fields
from flawboard_site.web.inputs import Query
from flawboard_site.web.tables import FormatQuery

EVERY_ROW = 1 << 30  # As a page size.


@dataclass(frozen=True, kw_only=True)
class BoardQuery(PhaseQuery):
    part: Annotated[str, fields.Choice([PUBLIC, PRIVATE], help_text="By default private, once that is published.")] = ""
    subset: Annotated[str, fields.line(255, "Rank the same entries on one subset.")] = ""
    sort: Annotated[str, fields.line(200, "Any shown metric, or `latency_ms`. Ranks stay as they are.")] = ""
    q: Annotated[str, fields.line(200, "Search team and method names.")] = ""
    as_of: Annotated[datetime | None, fields.Instant(help_text="The board as it stood at this time.")] = None
    page: Annotated[int, fields.count(least=1)] = 1
    page_size: Annotated[int, fields.count(least=1, most=500)] = 50

    @property
    def is_plain(self) -> bool:
        """Whether it asks for the standings just as they are stored."""
        return not (self.as_of or self.subset or self.sort or self.q)


@dataclass(frozen=True, kw_only=True)
class BoardExportQuery(BoardQuery, FormatQuery):
    pass


@dataclass(frozen=True, kw_only=True)
class OverallQuery(Query):
    part: Annotated[
        str, fields.Choice([PUBLIC, PRIVATE], help_text="By default private, once every track has published it.")
    ] = ""
    q: Annotated[str, fields.line(200, "Search team names.")] = ""
    page: Annotated[int, fields.count(least=1)] = 1
    page_size: Annotated[int, fields.count(least=1, most=500)] = 50


@dataclass(frozen=True, kw_only=True)
class OverallExportQuery(OverallQuery, FormatQuery):
    pass


@dataclass(frozen=True)
class Paging:
    count: int
    query: BoardQuery | OverallQuery

    @property
    def pages(self) -> int:
        return max(1, math.ceil(self.count / self.query.page_size))

    @property
    def page(self) -> int:
        return min(self.query.page, self.pages)

    @property
    def start(self) -> int:
        return (self.page - 1) * self.query.page_size

    @property
    def stop(self) -> int:
        return self.page * self.query.page_size


@dataclass(frozen=True, kw_only=True)
class ComparisonQuery(SliceQuery):
    other: Annotated[int, fields.count("The id of one of your own, or of one that stands on the board.", 1, 1 << 62)]
