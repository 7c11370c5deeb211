"""The scorer of label maps, which reads one at a time."""

from collections.abc import Mapping
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from flawboard_eval import limits
from flawboard_eval.datasets.label_geometry import at_the_border, label_map_of, unpack
from flawboard_eval.datasets.model import IGNORE, Category
from flawboard_eval.io.names import TABLE_SUFFIXES, under
from flawboard_eval.io.palettes import CURE, Shown, doubt_about_indices
from flawboard_eval.kernels import parallel_map, read_only
from flawboard_eval.refusals import Faults, Refused, some
from flawboard_eval.scoring import image_files
from flawboard_eval.scoring.evidence import Evidence, Examined, ScorerSetup, Submitted
from flawboard_eval.scoring.options import Options
from flawboard_eval.scoring.pictures import label_picture
from flawboard_eval.tasks.semantic.reading import class_indices
from flawboard_eval.tasks.semantic.tally import Cells, SemanticEvidence, confusion_cells


class SemanticScorer:
    def __init__(self, setup: ScorerSetup[Options]) -> None:
        self.catalog, self.cohorts = setup.catalog, setup.cohorts
        self.classes: list[list[Category]] = [[one.background, *one.classes] for one in self.catalog.subsets]
        if max(map(len, self.classes)) > limits.LABEL_MAP_CLASSES:
            raise Refused(f"Label maps hold at most {limits.LABEL_MAP_CLASSES} classes.")
        labelled = [pair for cohort in self.cohorts for pair in zip(cohort.images.tolist(), cohort.labels, strict=True)]
        maps = parallel_map(lambda pair: unpack(label_map_of(pair[1], *self.catalog.size(pair[0]))), labelled, batch=32)
        self.runs = dict(zip((image for image, _ in labelled), maps, strict=True))
        self.borders = [np.zeros((len(self.classes[one.subset]), len(one.images)), bool) for one in self.cohorts]
        for cohort, border in zip(self.cohorts, self.borders, strict=True):
            for position, (image, labels) in enumerate(zip(cohort.images, cohort.labels, strict=True)):
                border[[1 + index for index in at_the_border(labels, *self.catalog.size(image))], position] = True

    def examine(self, submitted: Submitted) -> Examined:
        catalog, faults = self.catalog, Faults()
        pictures = self._pictures(submitted, faults)
        faults.raise_any()
        cells, drawings, rims, palettes = [], [], [], []
        for result in parallel_map(lambda item: self._compare(*item, submitted.pictured), pictures.items(), batch=16):
            if isinstance(result, Refused):
                faults.add(str(result)[-20:], str(result))
            else:
                cells.append(result[0])
                drawings.append(result[1])
                rims.append(result[2])
                palettes.append(result[3])
        faults.raise_any()
        self._require_plain_palettes(palettes, submitted.name)
        painted = np.zeros((len(self.classes), 256), np.int64)  # Of all pixels, so that it says nothing of the labels.
        for image, its in enumerate(cells):
            np.add.at(painted[catalog.subset[image]], its[:, 1], its[:, 2])
        for image, (picture, its) in enumerate(zip(pictures.values(), cells, strict=True)):
            classes, used = self.classes[catalog.subset[image]], painted[catalog.subset[image]]
            if len(classes) == 2 and not used[1:IGNORE].any():  # Black and white.
                its[:, 1], rims[image][1] = its[:, 1] > 0, rims[image][1:].any()
            elif its[:, 1].max() >= len(classes):
                faults.add("class", _not_a_class(picture.name, int(its[:, 1].max()), classes))
        faults.raise_any()
        counts = {
            under(subset.name, category.name): int(used[at] + (used[IGNORE] if at == 1 else 0))
            for subset, classes, used in zip(catalog.subsets, self.classes, painted, strict=True)
            for at, category in enumerate(classes)
        }
        evidence: list[Evidence] = [
            SemanticEvidence.of(
                [category.name for category in self.classes[cohort.subset]],
                [cells[image] for image in cohort.images],
                np.stack([border, np.array([rims[image][: len(border)] for image in cohort.images]).T]),
                [drawings[image] for image in cohort.images],
            )
            for cohort, border in zip(self.cohorts, self.borders, strict=True)
        ]
        return Examined(
            evidence, [] if painted[:, 1:].any() else ["Every pixel is predicted as the background."], counts
        )

    def _require_plain_palettes(self, palettes: list[Shown], name: str) -> None:
        for subset, classes in enumerate(self.classes):
            known = {one.palette_color: at for at, one in enumerate(classes) if one.palette_color is not None}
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

    def _compare(
        self, image: int, picture: image_files.Picture, pictured: bool
    ) -> tuple[Cells, bytes, NDArray[np.bool_], Shown] | Refused:
        """Its cells, its picture, which values lie on its edge, and its palette."""
        classes = self.classes[self.catalog.subset[image]]
        try:
            predicted, shown = class_indices(picture, classes)
        except Refused as error:
            return error
        runs: tuple[Any, Any] | None = self.runs.get(image)
        ends, values = runs or (np.array([predicted.size], np.uint32), np.array([IGNORE], np.uint8))
        cells = confusion_cells(read_only(ends), read_only(values), read_only(predicted.ravel()), len(classes))
        rim = np.zeros(256, bool)
        if not pictured:
            return cells, b"", rim, shown
        rim[predicted[[0, -1]]] = rim[predicted[:, [0, -1]]] = True
        return cells, msgspec.msgpack.encode(label_picture(predicted)), rim, shown


def _not_a_class(name: str, value: int, classes: list[Category]) -> str:
    table = some((f"{index} {category.name}" for index, category in enumerate(classes)), 12)
    cure = "Every pixel needs a class; only the truth may leave some out" if value == IGNORE else "Save class indices"
    return f"{name} holds the value {value}, which is not a class ({table}). {cure}."
