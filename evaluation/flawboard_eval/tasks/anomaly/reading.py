"""Find the image scores, anomaly maps and thresholded masks among what was submitted."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.catalog import ELSEWHERE, Catalog
from flawboard_eval.datasets.readers.places import short_names
from flawboard_eval.io.drawings import on_black
from flawboard_eval.io.images import Raster, Size, decoding, one_channel
from flawboard_eval.io.resizing import bilinear, nearest
from flawboard_eval.io.tables import SCORES, Table, from_columns
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.readers import image_files
from flawboard_eval.scoring.readers.image_files import Picture
from flawboard_eval.scoring.readers.image_rows import RowMatcher, submitted_tables
from flawboard_eval.scoring.readers.rows import check_scores

VERDICTS = ("label", "class")


@dataclass(frozen=True)
class Predictions:
    scores: NDArray[np.float64] | None  # For each image of the catalog.
    maps: dict[int, Picture]  # For every image or for none, like the masks.
    masks: dict[int, Picture]


def read(submitted: Submitted, catalog: Catalog, small_maps: bool) -> Predictions:
    faults = Faults()
    if submitted.values is not None:
        given = _from_values(submitted.values, submitted.name, catalog, faults, small_maps)
    else:
        pictures = image_files.picture_files(submitted.files)
        inner = short_names({"/".join(entry.folders) for entry in submitted.files})
        masks = [entry for entry in pictures if "threshold" in inner["/".join(entry.folders)].lower()]
        maps = sorted(set(pictures) - set(masks), key=str)
        tables = submitted_tables(submitted.files, catalog, SCORES, bare=("image", "score"))
        given = Predictions(
            _scores(tables, catalog, faults) if tables else None,
            image_files.from_files(maps, catalog, "map", faults, small_maps) if maps else {},
            image_files.from_files(masks, catalog, "thresholded mask", faults, small_maps) if masks else {},
        )
    faults.raise_any()
    if given.scores is None and not given.maps:
        raise Refused(
            f"{submitted.name} holds neither scores nor maps. Send a table with the columns image and score, "
            "or an archive with one anomaly map for each image (TIFF, PNG or .npy)."
        )
    return given


def _from_values(values: object, source: str, catalog: Catalog, faults: Faults, small_maps: bool) -> Predictions:
    """{image: score} or {image: map}; both, as {"scores": …, "maps": …, "masks": …}; or columns."""
    if not isinstance(values, Mapping) or ("score" in values and np.ndim(values["score"]) == 1):
        return Predictions(_scores([(from_columns(values, source), None)], catalog, faults), {}, {})
    parts = values
    if not all(isinstance(part, Mapping) for part in values.values()):
        with decoding(source):
            first = np.asarray(next(iter(values.values())))
        parts = {"maps" if first.size > 1 else "scores": values}
    scores, maps, masks = parts.get("scores"), parts.get("maps"), parts.get("masks")
    return Predictions(
        _scores_by_key(scores, source, catalog, faults) if scores else None,
        image_files.from_arrays(maps, catalog, "map", faults, small_maps) if maps else {},
        image_files.from_arrays(masks, catalog, "mask", faults, small_maps) if masks else {},
    )


def _scores_by_key(
    by_image: Mapping[object, object], source: str, catalog: Catalog, faults: Faults
) -> NDArray[np.float64]:
    with decoding(source):
        numbers = np.array([np.asarray(score, np.float64).item() for score in by_image.values()])
    matcher = RowMatcher(catalog, "score", faults)
    images = matcher.add_images(image_files.identify_keys(by_image, catalog), lambda row: source)
    kept = images != ELSEWHERE
    check_scores(numbers[kept], lambda row: source, faults)
    matcher.require_all()
    scores = np.zeros(len(catalog))
    scores[images[kept]] = numbers[kept]
    return scores


def _scores(tables: list[tuple[Table, int | None]], catalog: Catalog, faults: Faults) -> NDArray[np.float64]:
    matcher = RowMatcher(catalog, "score", faults)
    scores = np.zeros(len(catalog))
    for table, subset in tables:
        rows = matcher.add_table(table, subset)
        numbers = _score_column(rows.table)
        check_scores(numbers, rows.table.place, faults)
        scores[rows.images] = numbers
    matcher.require_all()
    return scores


def _score_column(table: Table) -> NDArray[np.float64]:
    if "anomaly_score" not in table.columns or "pred_anomaly_score" in table.columns:
        table = table.predicted(SCORES)
    heading = table.find(("anomaly_score",)) or table.require(SCORES)
    scores = table.numbers(heading)
    verdict = table.predicted(VERDICTS, "label").find(VERDICTS)
    if verdict and "score" not in heading and len(scores) and 0.5 <= scores.min() < scores.max() <= 1:
        raise Refused(
            f"{table.source}: `{heading}` is never below 0.5, so it seems to be how sure the predicted {verdict} is, "
            "good or not. Give the probability of a defect, under the heading `score`."
        )
    return scores


def map_values(picture: Picture, size: Size) -> NDArray[np.number]:
    """Flat, with one for each pixel of the image."""
    return bilinear(_grey(picture.read(), picture.name), size).ravel()


def mask_values(picture: Picture, size: Size) -> NDArray[np.number]:
    """Likewise. A mask may have been drawn, so its transparency counts."""
    return nearest(_grey(on_black(picture.read()), picture.name), size).ravel()


def _grey(raster: Raster, name: str) -> NDArray[np.number]:
    grey = one_channel(raster.pixels)
    if grey is not None and raster.palette is not None:
        grey = one_channel(raster.palette[grey])
    if grey is None:
        raise Refused(f"{name} is in colour, like a heat map made for viewing. Save the scores themselves.")
    return grey
