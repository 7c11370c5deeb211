"""A version's class table."""

from dataclasses import astuple, dataclass, fields

from flawboard_site.datasets.models import Version
from flawboard_site.web import spreadsheets


@dataclass(frozen=True)
class ClassRow:
    subset: str
    index: int  # In YOLO files.
    id: int  # COCO's category_id.
    pixel: int  # In label maps.
    name: str
    color: str


def class_rows(version: Version) -> list[ClassRow]:
    rows = []
    for subset in version.subsets:
        for index, category in enumerate(subset.classes):
            color = "" if category.color is None else f"{category.color:06x}"
            rows.append(ClassRow(subset.name, index, category.id, index + 1, category.name, color))
    return rows


def class_csv(version: Version) -> str:
    return spreadsheets.as_csv([field.name for field in fields(ClassRow)], map(astuple, class_rows(version)))
