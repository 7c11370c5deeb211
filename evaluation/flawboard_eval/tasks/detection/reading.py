"""Find the predictions among the submitted files, and hand each to the reader of its format."""

import re
from collections.abc import Iterator

from flawboard_eval.datasets.catalog import Catalog
from flawboard_eval.io import jsons
from flawboard_eval.io.names import TABLE_SUFFIXES
from flawboard_eval.io.tree import Buffer, Entry
from flawboard_eval.refusals import Refused, some
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.tasks.detection import from_json, from_mmdetection, from_yolo
from flawboard_eval.tasks.detection.records import Records

SCORE_HEADING = re.compile(r"^[^#\n]*(score|conf|prob|encoded)", re.IGNORECASE | re.MULTILINE)


def read_records(submitted: Submitted, catalog: Catalog, masks: bool) -> Iterator[Records]:
    """JSON is taken first, then YOLO labels, then tables: a run's output folder may hold all three."""
    files = submitted.files
    if submitted.values is not None:
        from flawboard_eval.tasks.detection import from_arrays  # Like tables, it loads Arrow, which JSON does not need.

        yield from_arrays.read(submitted.values, submitted.name, catalog, masks)
    elif documents := _documents(files, masks):
        per_image = []
        for entry in documents:
            raw = jsons.read_json(entry)
            if from_mmdetection.recognises(raw):
                per_image.append(entry)
            else:
                yield from_json.read(raw, str(entry), catalog.subset_in(entry.path), masks)
        if per_image:
            yield from_mmdetection.read(per_image, submitted.name, catalog, masks)
    elif not _is_text_table(files) and (labels := from_yolo.label_files(files)):
        yield from_yolo.read(labels, submitted.name, catalog, masks)
    elif tables := [entry for entry in files if entry.suffix in TABLE_SUFFIXES or _is_text_table(files)]:
        from flawboard_eval.io.run_tables import RUNS
        from flawboard_eval.io.table_files import read_table
        from flawboard_eval.io.tables import SCORES
        from flawboard_eval.tasks.detection import from_table

        for entry in tables:
            table = read_table(entry, SCORES + RUNS)
            yield from_table.read(table, catalog, catalog.subset_in(entry.path), masks)
    elif files:
        is_xml = any(entry.suffix == ".xml" for entry in files)
        cause = "XML is read as truth only, since it has no place for scores. " if is_xml else ""
        raise Refused(
            f"{submitted.name} holds no predictions, only {some(files, 4)}. {cause}"
            "Send COCO results (.json), YOLO labels (.txt) or a table (.csv, .parquet, .xlsx)."
        )


def _is_text_table(files: list[Entry]) -> bool:
    """Excel saves tab-separated tables as .txt. A YOLO file has no headings."""
    return len(files) == 1 and files[0].suffix == ".txt" and bool(SCORE_HEADING.search(files[0].text()[:4096]))


def _documents(files: list[Entry], masks: bool) -> list[Entry]:
    if len(files) == 1:
        lone = files[0]
        unnamed = lone.suffix not in (".txt", *TABLE_SUFFIXES) and jsons.first_token(lone.view()) in (b"[", b"{")
        return files if lone.suffix == ".json" or unnamed else []
    # MMDetection writes both kinds of results.
    wanted, other = (".segm.json", ".bbox.json") if masks else (".bbox.json", ".segm.json")
    paths = {entry.path for entry in files}
    return [
        entry
        for entry in files
        if entry.suffix == ".json"
        and not (entry.path.endswith(other) and entry.path.removesuffix(other) + wanted in paths)
        and not _is_settings(jsons.read_json(entry))
    ]


def _is_settings(raw: Buffer) -> bool:
    is_predictions = jsons.has_key(raw, "annotations", "image_id") or from_mmdetection.recognises(raw)
    return jsons.first_token(raw) == b"{" and not is_predictions
