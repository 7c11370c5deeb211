"""Find the image scores, anomaly maps and thresholded masks among what was submitted."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.datasets.readers.places import short_names
from flawboard_eval.io.drawings import on_black
from flawboard_eval.io.images import decoding, one_channel
from flawboard_eval.io.names import TABLE_SUFFIXES
from flawboard_eval.io.table_files import read_table
from flawboard_eval.io.tables import SCORES, Table, from_columns
from flawboard_eval.refusals import Faults, Refused, brief
from flawboard_eval.scoring import image_files
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.image_columns import image_keys, scored_rows
from flawboard_eval.scoring.image_files import Picture

VERDICTS = ("label", "class")


@dataclass(frozen=True)
class Given:
    scores: NDArray[np.float64] | None  # For each image of the catalog.
    maps: dict[int, Picture]  # For every image or for none, like the masks.
    masks: dict[int, Picture]


def read(submitted: Submitted, catalog: Catalog) -> Given:
    faults = Faults()
    if submitted.values is not None:
        given = _from_values(submitted.values, submitted.name, catalog, faults)
    else:
        pictures = image_files.picture_files(submitted.files)
        inner = short_names({"/".join(entry.folders) for entry in submitted.files})
        masks = [entry for entry in pictures if "threshold" in inner["/".join(entry.folders)].lower()]
        maps = sorted(set(pictures) - set(masks), key=str)
        suffixes = (*TABLE_SUFFIXES, ".txt", "") if len(submitted.files) == 1 else TABLE_SUFFIXES
        tables = [
            (read_table(entry, SCORES, bare=("image", "score")), catalog.subset_in(entry.path))
            for entry in submitted.files
            if entry.suffix in suffixes
        ]
        given = Given(
            _scores(tables, catalog, faults) if tables else None,
            image_files.from_files(maps, catalog, "map", faults) if maps else {},
            image_files.from_files(masks, catalog, "thresholded mask", faults) if masks else {},
        )
    faults.raise_any()
    if given.scores is None and not given.maps:
        raise Refused(
            f"{submitted.name} holds neither scores nor maps. Send a table with the columns image and score, "
            "or an archive with one anomaly map for each image (TIFF, PNG or .npy)."
        )
    return given


def _from_values(values: Any, source: str, catalog: Catalog, faults: Faults) -> Given:
    """{image: score} or {image: map}; both, as {"scores": …, "maps": …, "masks": …}; or columns."""
    if not isinstance(values, Mapping) or ("score" in values and np.ndim(values["score"]) == 1):
        return Given(_scores([(from_columns(values, source), None)], catalog, faults), {}, {})
    if not all(isinstance(part, Mapping) for part in values.values()):
        with decoding(source):
            values = {"maps" if np.asarray(next(iter(values.values()))).size > 1 else "scores": values}
    scores = None
    if by_image := values.get("scores"):
        with decoding(source):
            numbers = np.array([np.asarray(score, np.float64).item() for score in by_image.values()])
        images = image_files.identify_keys(by_image, catalog)
        scores = _one_each([(source, *pair) for pair in zip(images, numbers.tolist(), strict=True)], catalog, faults)
    maps, masks = (
        image_files.from_arrays(values[key], catalog, key[:-1], faults) if values.get(key) else {}
        for key in ("maps", "masks")
    )
    return Given(scores, maps, masks)


def _scores(tables: list[tuple[Table, int | None]], catalog: Catalog, faults: Faults) -> NDArray[np.float64]:
    rows: list[tuple[str, int | Refused, float]] = []
    for whole, subset in tables:
        table = scored_rows(whole, catalog)
        if len(table) > 10 * len(catalog) + 1000:
            raise Refused(
                f"{table.source} has {len(table):,} rows for {len(catalog):,} images. Give one score for each."
            )
        codes, keys = image_keys(table, catalog, subset)
        images, scores = catalog.identify(keys), _score_column(table).tolist()
        rows += ((table.place(row), images[code], scores[row]) for row, code in enumerate(codes.tolist()))
    return _one_each(rows, catalog, faults)


def _score_column(table: Table) -> NDArray[np.float64]:
    if "anomaly_score" not in table.columns or "pred_anomaly_score" in table.columns:
        table = table.predicted(SCORES)
    scores = table.numbers(heading := table.find(("anomaly_score",)) or table.require(SCORES))
    verdict = table.predicted(VERDICTS, "label").find(VERDICTS)
    if verdict and "score" not in heading and len(scores) and 0.5 <= scores.min() < scores.max() <= 1:
        raise Refused(
            f"{table.source}: `{heading}` is never below 0.5, so it seems to be how sure the predicted {verdict} is, "
            "good or not. Give the probability of a defect, under the heading `score`."
        )
    return scores


def _one_each(rows: list[tuple[str, int | Refused, float]], catalog: Catalog, faults: Faults) -> NDArray[np.float64]:
    scores, seen = np.zeros(len(catalog)), set()
    for place, image, score in rows:
        if isinstance(image, Refused):
            faults.add("unknown", f"{place}: {image}")
            continue
        if image == ELSEWHERE:
            continue
        if image in seen:
            faults.add("twice", f"{place}: {brief(catalog.names[image])} is scored twice. Keep one row for each image.")
        if not np.isfinite(score):
            faults.add("finite", f"{place}: the score is empty or not a finite number ({score}).")
        scores[image] = score
        seen.add(image)
    image_files.require_all(seen, catalog, "score", faults)
    return scores


def grey_values(picture: Picture, drawn: bool = False) -> NDArray[Any]:
    """A map's values, flat. In a mask that may have been `drawn`, transparency counts."""
    raster = on_black(picture.read()) if drawn else picture.read()
    grey = one_channel(raster.pixels)
    if grey is not None and raster.palette is not None:
        grey = one_channel(raster.palette[grey])
    if grey is None:
        raise Refused(f"{picture.name} is in colour, like a heat map made for viewing. Save the scores themselves.")
    return grey.ravel()
