"""What a gallery can be narrowed by."""

import json
from dataclasses import asdict, dataclass
from typing import Annotated, Literal

from django.db.backends.base.base import BaseDatabaseWrapper
from django.db.models import BooleanField, Func, Q
from django.db.models.sql.compiler import SQLCompiler

from flawboard_eval.datasets.size_bands import SizeBand
from flawboard_eval.datasets.traits import Contact
from flawboard_site.web import fields
from flawboard_site.web.inputs import Query

type TraitField = Literal["classes", "sizes", "contacts", "slices"]  # Of `ImageTraits`.
type Sql = tuple[str, tuple[str | int, ...]]


@dataclass(frozen=True, kw_only=True)
class ImageFilter(Query):
    subset: Annotated[str, fields.line(255)] = ""
    state: Annotated[str | None, fields.Choice(["defective", "good"])] = None
    size: Annotated[str | None, fields.Choice([band.value for band in SizeBand])] = None
    contact: Annotated[str | None, fields.Choice([contact.value for contact in Contact])] = None
    name: Annotated[str, fields.line(255, "A class.")] = ""
    slice: Annotated[str, fields.line(500, "A slice of the metadata, such as loom=7.")] = ""

    @property
    def uses_labels(self) -> bool:
        return bool(self.state or self.size or self.contact or self.name or self.slice)

    @property
    def chosen(self) -> dict[str, str]:
        """The filters that are set, as a URL's query."""
        return {name: value for name, value in asdict(self).items() if value}

    def without_labels(self) -> ImageFilter:
        """What is left of it on a split whose labels are hidden."""
        return ImageFilter(subset=self.subset)


class _ListContains(Func):
    """Whether a list in a JSON object holds a value. Django has `contains` for JSON only on PostgreSQL."""

    output_field = BooleanField()

    def __init__(self, column: str, key: str, value: str | int) -> None:
        super().__init__(column)
        self.key = key
        self.value = value

    def as_postgresql(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Sql:
        column, _ = compiler.compile(self.source_expressions[0])
        return f"{column} @> %s::jsonb", (json.dumps({self.key: [self.value]}),)

    def as_sqlite(self, compiler: SQLCompiler, connection: BaseDatabaseWrapper) -> Sql:  # type: ignore[override]
        column, _ = compiler.compile(self.source_expressions[0])
        return f"EXISTS (SELECT 1 FROM json_each({column}, %s) WHERE value = %s)", (f"$.{self.key}", self.value)


def has_trait(field: TraitField, value: str | int) -> Q:
    return Q(_ListContains("traits", field, value))


def has_located_defect() -> Q:
    """A defect with a box or a mask either touches the border or does not."""
    return has_trait("contacts", Contact.BORDER.value) | has_trait("contacts", Contact.INTERIOR.value)
