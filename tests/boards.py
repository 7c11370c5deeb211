"""Boards worked out afresh from the submitted predictions, by pycocotools and the documented rules alone."""

import contextlib
import copy
import io
from dataclasses import dataclass, field

from pycocotools.coco import COCO
from pycocotools.cocoeval import COCOeval

COCO_STATS = {"ap": 0, "ap50": 1}
DIGITS = 10  # Scores that agree this far are a tie.


class Part:
    """The labels of some of a COCO document's images."""

    def __init__(self, document, file_names):
        images = [image for image in document["images"] if image["file_name"] in file_names]
        self.ids = {image["id"] for image in images}
        annotations = [
            label | {"iscrowd": 0, "area": label["bbox"][2] * label["bbox"][3]}
            for label in document["annotations"]
            if label["image_id"] in self.ids
        ]
        self.document = {"info": {}, **document, "images": images, "annotations": annotations}
        self.known = {}

    def score(self, predictions, metric):
        key = repr(predictions)
        if key not in self.known:
            self.known[key] = self._statistics([box for box in predictions if box["image_id"] in self.ids])
        return round(self.known[key][COCO_STATS[metric]], DIGITS)

    def _statistics(self, predictions):
        if not predictions:
            return [0.0, 0.0]
        with contextlib.redirect_stdout(io.StringIO()):
            truth = COCO()
            truth.dataset = copy.deepcopy(self.document)
            truth.createIndex()
            evaluation = COCOeval(truth, truth.loadRes(copy.deepcopy(predictions)), "bbox")
            evaluation.evaluate()
            evaluation.accumulate()
            evaluation.summarize()
        return evaluation.stats.tolist()


@dataclass
class Entry:
    id: int  # Also its place in time.
    team: str
    predictions: list = field(repr=False)
    final: bool = False
    excluded: bool = False


def best_first(entries, part, metric):
    return sorted(entries, key=lambda entry: (-part.score(entry.predictions, metric), entry.id))


def finals_of(entries, public, metric, most):
    """Of one team's entries: those it chose, and then its best public ones."""
    return sorted(best_first(entries, public, metric), key=lambda entry: not entry.final)[:most]


def fresh_boards(entries, parts, metric, final_entries=2):
    """For each part, (rank, submission, score) of each team's standing entry."""
    by_team = {}
    for entry in entries:
        by_team.setdefault(entry.team, []).append(entry)
    boards = {}
    for name, part in parts.items():
        eligible = [
            finals_of(own, parts["public"], metric, final_entries) if name == "private" else own
            for own in by_team.values()
        ]
        standing = best_first([best_first(own, part, metric)[0] for own in eligible], part, metric)
        boards[name] = [
            (rank, entry.id, part.score(entry.predictions, metric)) for rank, entry in enumerate(standing, 1)
        ]
    return boards


def as_compared(rows):
    """A board from the API, as an organizer gets it, in the form of `fresh_boards`."""
    return [(row["rank"], row["submission"], round(row["score"], DIGITS)) for row in rows]
