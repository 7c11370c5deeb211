"""The scorer of label maps, which reads one at a time."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.label_geometry import at_the_border, label_map_of, unpack
from flawboard_eval.datasets.model import IGNORE, Category, Labels
from flawboard_eval.io.names import TABLE_SUFFIXES, under
from flawboard_eval.io.palettes import CURE, Shown, doubt_about_indices
from flawboard_eval.kernels import parallel_map, read_only
from flawboard_eval.refusals import Faults, Refused, some
from flawboard_eval.scoring.evidence import Cohort, Matched, ScorerSetup, Submitted
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.pictures import label_picture
from flawboard_eval.scoring.readers import image_files
from flawboard_eval.tasks.semantic.reading import class_indices
from flawboard_eval.tasks.semantic.tally import Cells, SemanticEvidence, confusion_cells


@dataclass(frozen=True)
class Compared:
    """One predicted label map, set against its truth."""

    name: str
    cells: Cells
    picture: bytes  # A packed LabelPicture, if one was asked for.
    on_edge: NDArray[np.bool_]  # (256,) which values lie on the image's edge
    palette: Shown


class SemanticScorer:
    def __init__(self, setup: ScorerSetup[Options]) -> None:
        self.catalog = setup.catalog
        self.cohorts = setup.cohorts
        self.classes: list[list[Category]] = [[subset.background, *subset.classes] for subset in self.catalog.subsets]
        if max(map(len, self.classes)) > limits.LABEL_MAP_CLASSES:
            raise Refused(f"Label maps hold at most {limits.LABEL_MAP_CLASSES} classes.")
        labels: dict[int, Labels] = {}
        for cohort in self.cohorts:
            labels.update(zip(cohort.images.tolist(), cohort.labels, strict=True))
        maps = parallel_map(
            lambda image: unpack(label_map_of(labels[image], *self.catalog.size(image))), labels, batch=32
        )
        self.runs = dict(zip(labels, maps, strict=True))
        self.borders = [self._truth_on_edge(cohort) for cohort in self.cohorts]

    def _truth_on_edge(self, cohort: Cohort) -> NDArray[np.bool_]:
        border = np.zeros((len(self.classes[cohort.subset]), len(cohort.images)), bool)
        for position, (image, labels) in enumerate(zip(cohort.images, cohort.labels, strict=True)):
            border[[1 + index for index in at_the_border(labels, *self.catalog.size(image))], position] = True
        return border

    def match(self, submitted: Submitted) -> Matched:
        compared = self._compare_all(submitted)
        self._require_plain_palettes([result.palette for result in compared], submitted.name)
        painted = np.zeros((len(self.classes), 256), np.int64)  # Of all pixels, so that it says nothing of the labels.
        for subset, result in zip(self.catalog.subset, compared, strict=True):
            np.add.at(painted[subset], result.cells[:, 1], result.cells[:, 2])
        self._settle_values(compared, painted)
        evidence = [self._evidence(*pair, compared) for pair in zip(self.cohorts, self.borders, strict=True)]
        warnings = [] if painted[:, 1:].any() else ["Every pixel is predicted as the background."]
        return Matched(evidence, warnings, self._counts(painted))

    def _compare_all(self, submitted: Submitted) -> list[Compared]:
        faults = Faults()
        pictures = self._pictures(submitted, faults)
        faults.raise_any()
        compared = []
        for result in parallel_map(lambda item: self._compare(*item, submitted.pictured), pictures.items(), batch=16):
            if isinstance(result, Refused):
                faults.add(str(result)[-20:], str(result))
            else:
                compared.append(result)
        faults.raise_any()
        return compared

    def _settle_values(self, compared: list[Compared], painted: NDArray[np.int64]) -> None:
        """In black-and-white maps of two classes, white is the defect. Any other value must be a class."""
        faults = Faults()
        for subset, result in zip(self.catalog.subset, compared, strict=True):
            classes = self.classes[subset]
            values = result.cells[:, 1]
            if len(classes) == 2 and not painted[subset, 1:IGNORE].any():
                values[:] = values > 0
                result.on_edge[1] = result.on_edge[1:].any()
            elif values.max() >= len(classes):
                faults.add("class", _not_a_class(result.name, int(values.max()), classes))
        faults.raise_any()

    def _counts(self, painted: NDArray[np.int64]) -> dict[str, int]:
        counts = {}
        for subset, classes, pixels in zip(self.catalog.subsets, self.classes, painted, strict=True):
            for index, category in enumerate(classes):
                white = pixels[IGNORE] if index == 1 else 0
                counts[under(subset.name, category.name)] = int(pixels[index] + white)
        return counts

    def _evidence(self, cohort: Cohort, border: NDArray[np.bool_], compared: list[Compared]) -> SemanticEvidence:
        results = [compared[image] for image in cohort.images]
        predicted_border = np.array([result.on_edge[: len(border)] for result in results]).T
        return SemanticEvidence.of(
            [category.name for category in self.classes[cohort.subset]],
            [result.cells for result in results],
            np.stack([border, predicted_border]),
            [result.picture for result in results],
        )

    def _require_plain_palettes(self, palettes: list[Shown], name: str) -> None:
        for subset, classes in enumerate(self.classes):
            known = {
                category.palette_color: index
                for index, category in enumerate(classes)
                if category.palette_color is not None
            }
            members = np.flatnonzero(self.catalog.subset == subset)
            if doubt := doubt_about_indices((palettes[image] for image in members), known):
                raise Refused(f"{name} holds palette pictures that can be read two ways: {doubt}. {CURE}.")

    def _pictures(self, submitted: Submitted, faults: Faults) -> dict[int, image_files.Picture]:
        if isinstance(submitted.values, Mapping):
            return image_files.from_arrays(submitted.values, self.catalog, "label map", faults)
        if files := image_files.picture_files(submitted.files):
            return image_files.from_files(files, self.catalog, "label map", faults)
        if tables := [entry for entry in submitted.files if entry.suffix in TABLE_SUFFIXES]:
            from flawboard_eval.tasks.semantic import from_run_tables  # It loads Arrow, which pictures do not need.

            return from_run_tables.read(tables, self.catalog)
        raise Refused(f"{submitted.name} holds no label maps. Send one PNG for each image, named after it.")

    def _compare(self, image: int, picture: image_files.Picture, pictured: bool) -> Compared | Refused:
        classes = self.classes[self.catalog.subset[image]]
        try:
            predicted, shown = class_indices(picture, classes)
        except Refused as error:
            return error
        unscored = np.array([predicted.size], np.uint32), np.array([IGNORE], np.uint8)
        ends, values = self.runs.get(image, unscored)
        cells = confusion_cells(read_only(ends), read_only(values), read_only(predicted.ravel()), len(classes))
        on_edge = np.zeros(256, bool)
        drawing = b""
        if pictured:
            on_edge[predicted[[0, -1]]] = on_edge[predicted[:, [0, -1]]] = True
            drawing = msgspec.msgpack.encode(label_picture(predicted))
        return Compared(picture.name, cells, drawing, on_edge, shown)


def _not_a_class(name: str, value: int, classes: list[Category]) -> str:
    table = some((f"{index} {category.name}" for index, category in enumerate(classes)), 12)
    cure = "Every pixel needs a class; only the truth may leave some out" if value == IGNORE else "Save class indices"
    return f"{name} holds the value {value}, which is not a class ({table}). {cure}."
