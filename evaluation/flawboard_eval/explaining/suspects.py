"""Labels that may be wrong: nearly every team misses them, or agrees on a defect where there is none."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from flawboard_eval.detection.matching import box_iou
from flawboard_eval.explaining.marks import FALSE_ALARM, MISSED, Marks

NEARLY_ALL = 0.8
FEWEST_TEAMS = 3
SAME_PLACE = 0.3  # IoU
MOST_OF_ONE_IMAGE = 20  # Of one team's false alarms, the most confident. A team that flags everything says nothing.


@dataclass(frozen=True)
class Suspect:
    image: int
    missed: bool  # Otherwise it is a defect without a label.
    category: int
    box: list[float] | None
    teams: int


def suspects(teams: list[Marks]) -> list[Suspect]:
    """From each team's marks on the same images, those on which they agree, the most agreed first."""
    needed = max(FEWEST_TEAMS, int(np.ceil(NEARLY_ALL * len(teams))))
    places: dict[tuple[int, int], list[tuple[int, int]]] = defaultdict(list)
    for team, marks in enumerate(teams):
        rows = np.flatnonzero(marks.whole & np.isin(marks.outcome, (MISSED, FALSE_ALARM)))
        taken: dict[int, int] = defaultdict(int)
        for row in rows[np.argsort(-marks.score[rows], kind="stable")].tolist():
            image, outcome = int(marks.image[row]), int(marks.outcome[row])
            taken[image] += outcome == FALSE_ALARM
            if outcome == MISSED or taken[image] <= MOST_OF_ONE_IMAGE:
                places[image, outcome].append((team, row))
    found = []
    for (image, outcome), open_marks in sorted(places.items()):
        while len({team for team, _ in open_marks}) >= needed:
            first, row = open_marks[0]
            box, category = teams[first].box[row].astype(np.float64), int(teams[first].category[row])
            placed = not np.isnan(box).any()
            same = {
                (team, at)
                for team, at in open_marks
                if (
                    box_iou(box, teams[team].box[at].astype(np.float64), False)
                    >= (0.999 if outcome == MISSED else SAME_PLACE)
                    if placed
                    else teams[team].category[at] == category
                )
            }
            if (agreeing := len({team for team, _ in same})) >= needed:
                found.append(Suspect(image, outcome == MISSED, category, box.tolist() if placed else None, agreeing))
            open_marks = [mark for mark in open_marks[1:] if agreeing < needed or mark not in same]
    return sorted(found, key=lambda suspect: -suspect.teams)
