"""Anomaly scores and maps, streamed one image at a time."""

from collections import defaultdict
from collections.abc import Mapping, Set
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from flawboard_eval.datasets.label_geometry import at_the_border
from flawboard_eval.datasets.model import Labels
from flawboard_eval.kernels import parallel_map
from flawboard_eval.refusals import Faults, Refused
from flawboard_eval.scoring.evidence import Cohort, Evidence, Matched, ScorerSetup, Submitted
from flawboard_eval.scoring.pictures import HeatPicture, heat_picture
from flawboard_eval.scoring.readers.image_files import Picture
from flawboard_eval.tasks.anomaly import reading
from flawboard_eval.tasks.anomaly.levels import place_among, sorted_with_counts
from flawboard_eval.tasks.anomaly.options import AnomalyOptions
from flawboard_eval.tasks.anomaly.pixels import DefectScores, ExactCounts, GatheredScores, PixelCounts, Regions
from flawboard_eval.tasks.anomaly.tally import AnomalyEvidence, ImageLabels

ENOUGH_TO_JUDGE = 10  # Images, before their scores say anything about how they were made.
NO_REGIONS = Regions.of(Labels(), 0, 0)

type Slots = tuple[NDArray[np.int64], NDArray[np.int64]]  # As `place_among` returns them.
type SlicesOf = Mapping[int, Set[bytes]]  # The slices that each image is in, by the bytes of their members.


@dataclass(frozen=True)
class MapSummary:
    """What one image's map and mask come to."""

    highest: float
    good: list[tuple[ExactCounts, Slots]]  # Its good pixels, for the counts of its cohort and of each of its slices.
    overlap: tuple[int, int] | None  # None unless there is a black-and-white mask.
    picture: HeatPicture | None


class AnomalyScorer:
    def __init__(self, setup: ScorerSetup[AnomalyOptions]) -> None:
        self.catalog = setup.catalog
        self.cohorts = setup.cohorts
        self.options = setup.options
        self.place: dict[int, tuple[int, int]] = {}  # The cohort and position of each image that has a mask.
        self.regions: dict[int, Regions] = {}
        self.labels = [self._image_labels(cohort) for cohort in self.cohorts]
        for index, cohort in enumerate(self.cohorts):
            if all(labels.outlined for labels in cohort.labels):
                pairs = list(zip(cohort.images.tolist(), cohort.labels, strict=True))
                found = parallel_map(lambda pair: Regions.of(pair[1], *self.catalog.size(pair[0])), pairs, batch=8)
                for position, ((image, _), regions) in enumerate(zip(pairs, found, strict=True)):
                    self.place[image], self.regions[image] = (index, position), regions

    def _image_labels(self, cohort: Cohort) -> ImageLabels:
        names = [category.name for category in self.catalog.subsets[cohort.subset].classes]
        holds, border = np.zeros((len(names), len(cohort.images)), bool), np.zeros(len(cohort.images), bool)
        for position, (image, labels) in enumerate(zip(cohort.images, cohort.labels, strict=True)):
            holds[list(labels.categories), position] = True
            border[position] = bool(at_the_border(labels, *self.catalog.size(image)))
        return ImageLabels(names, holds, border)

    def match(self, submitted: Submitted) -> Matched:
        given = reading.read(submitted, self.catalog, self.options.small_maps)
        slices = self._slices_of(submitted) if given.maps else {}
        pixels = self._defect_scores(given.maps, slices)
        faults = Faults()
        count = len(self.catalog)
        highest = np.zeros(count)
        overlap = np.full((2, count), np.nan)
        images = range(count if given.maps or given.masks else 0)
        pictures: dict[int, HeatPicture | None] = {}
        results = parallel_map(lambda image: self._summarise(image, given, pixels, slices, submitted.pictured), images)
        for image, summary in zip(images, results, strict=True):
            if isinstance(summary, Refused):
                faults.add(str(summary)[-20:], str(summary))
                continue
            highest[image] = summary.highest
            overlap[:, image] = summary.overlap or np.nan
            pictures[image] = summary.picture
            for exact, slots in summary.good:
                exact.add(*slots)
        faults.raise_any()
        scores = highest if given.scores is None else given.scores
        evidence: list[Evidence] = []
        for index, cohort in enumerate(self.cohorts):
            masked = int(cohort.images[0]) in self.place and not np.isnan(overlap).any()
            evidence.append(
                AnomalyEvidence(
                    scores[cohort.images],
                    self.labels[index],
                    pixels.get(index),
                    overlap[:, cohort.images] if masked else None,
                    [pictures.get(image) for image in cohort.images.tolist()],
                    self.options.escape_target,
                )
            )
        counts = {"scores": 0 if given.scores is None else count, "maps": len(given.maps), "masks": len(given.masks)}
        return Matched(evidence, _warnings(scores, highest if given.maps else None), counts)

    def _slices_of(self, submitted: Submitted) -> SlicesOf:
        slices = defaultdict(set)
        for cohort, choices in submitted.slices.items():
            for members in choices:
                key = members.tobytes()
                for image in self.cohorts[cohort].images[members].tolist():
                    slices[image].add(key)
        return slices

    def _defect_scores(self, maps: dict[int, Picture], slices: SlicesOf) -> dict[int, PixelCounts]:
        """The first pass, over defective images only. Faults wait for the second, or their order would name them."""

        def gather(image: int) -> DefectScores | None:
            try:
                values, share = self.regions[image].defective(reading.map_values(maps[image], self.catalog.size(image)))
            except Refused:
                return None
            return DefectScores.of(values, None, share) if np.isfinite(values).all() else None

        images = [image for image, regions in self.regions.items() if maps and regions.any_defect]
        wholes: dict[int, GatheredScores] = defaultdict(GatheredScores)
        sliced: dict[int, dict[bytes, GatheredScores]] = defaultdict(lambda: defaultdict(GatheredScores))
        for image, scores in zip(images, parallel_map(gather, images), strict=True):
            if scores:
                cohort, _ = self.place[image]
                wholes[cohort].add(scores)
                for key in slices.get(image, ()):
                    sliced[cohort][key].add(scores)
        pixels = {}
        for cohort, whole in wholes.items():
            of_slices = {key: gathered.counts() for key, gathered in sliced[cohort].items()}
            pixels[cohort] = PixelCounts.of(whole.counts(), len(self.cohorts[cohort].images), of_slices)
        return pixels

    def _summarise(
        self, image: int, given: reading.Predictions, pixels: dict[int, PixelCounts], slices: SlicesOf, pictured: bool
    ) -> MapSummary | Refused:
        regions = self.regions.get(image, NO_REGIONS)
        highest, mask, picture = 0.0, None, None
        good: list[tuple[ExactCounts, Slots]] = []
        try:
            if given.maps:
                values = reading.map_values(given.maps[image], self.catalog.size(image))
                rising, counts = sorted_with_counts(regions.good(values))
                others = regions.not_good(values).astype(np.float64)
                extremes = np.concatenate([rising[:1], rising[-1:], others])
                if not np.isfinite(extremes).all():
                    cure = "If it is float16, values above 65,504 overflow."
                    raise Refused(f"{given.maps[image].name} holds NaN or infinity; scores must be finite. {cure}")
                highest = float(extremes.max())
                picture = heat_picture(values.reshape(self.catalog.size(image))) if pictured else None
                cohort = pixels.get(self.place[image][0]) if image in self.place else None
                if cohort:
                    slots = cohort.count(self.place[image][1], (rising, counts), regions.defective(values))
                    good.append((cohort.exact, slots))
                    for exact in filter(None, map(cohort.slices.get, slices.get(image, ()))):
                        good.append((exact, place_among(rising, counts, exact.defects.values)))
                if values.dtype == np.uint8 and not given.masks and np.isin(np.append(rising, others), (0, 255)).all():
                    mask = values
            if given.masks:
                mask = _black_and_white(given.masks[image], self.catalog.size(image))
        except Refused as error:
            return error
        if mask is None:
            return MapSummary(highest, good, None, picture)
        on_defects, _ = regions.defective(mask)
        right, wrong = int(np.count_nonzero(on_defects)), int(np.count_nonzero(regions.good(mask)))
        return MapSummary(highest, good, (2 * right, right + wrong + len(on_defects)), picture)


def _black_and_white(picture: Picture, size: tuple[int, int]) -> NDArray[np.number]:
    values = reading.mask_values(picture, size)
    top = values.max()
    if top not in (0, 1, 255) or np.count_nonzero(values) != np.count_nonzero(values == (top or 1)):
        raise Refused(f"{picture.name} is not black and white. A thresholded mask holds only 0 and 255.")
    return values


def _warnings(scores: NDArray[np.float64], highest: NDArray[np.float64] | None) -> list[str]:
    if highest is not None and len(highest) > 2 and highest.min() == highest.max():
        return [f"Every map peaks at {highest[0]:g}. Scaling each map by itself hides which images are anomalous."]
    if len(scores) >= ENOUGH_TO_JUDGE and len(np.unique(scores)) <= 3:
        return ["There are very few distinct scores, and ties earn half. Send raw scores, not decisions."]
    return []
