"""Labels that may be wrong: nearly every team misses them, gives them another class, or finds a defect without one."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

import numpy as np
from pycocotools import mask as coco

from flawboard_eval.scoring.outcomes import FALSE_ALARM, MISSED, WRONG_CLASS, Marks

NEARLY_ALL = 0.8
FEWEST_TEAMS = 3
SAME_PLACE = 0.3  # IoU
MOST_OF_ONE_IMAGE = 20  # Of one team's false alarms, the most confident. A team that flags everything says nothing.

type Box = tuple[float, ...] | None  # None where a mark is about a whole image, or all of a class's pixels in it.


class Doubt(StrEnum):
    MISSED = "missed"
    WRONG_CLASS = "wrong_class"
    NO_LABEL = "no_label"


@dataclass(frozen=True)
class Suspect:
    image: int
    doubt: Doubt
    category: int  # The label's class, or without a label the teams'. -1 for none.
    box: Box
    teams: int
    agreed_category: int = -1  # The class that the teams give a label of the wrong class.


class Alarm(NamedTuple):
    team: int
    category: int
    box: Box


def suspects(teams: list[Marks]) -> list[Suspect]:
    """From each team's marks on the same images, those on which they agree, the most agreed first."""
    needed = max(FEWEST_TEAMS, int(np.ceil(NEARLY_ALL * len(teams))))
    found = [*_doubted_labels(teams, needed), *_unlabelled_defects(teams, needed)]
    return sorted(found, key=lambda suspect: (-suspect.teams, suspect.image))


def _box(marks: Marks, row: int) -> Box:
    return None if np.isnan(marks.box[row, 0]) else tuple(marks.box[row].tolist())


def _doubted_labels(teams: list[Marks], needed: int) -> Iterator[Suspect]:
    answers: dict[tuple[int, int, Box], dict[int, int]] = defaultdict(dict)  # What each team took a label for.
    for team, marks in enumerate(teams):
        # A wrong class with a score is a prediction, and the label under it has a mark of its own.
        unmatched = (marks.outcome == MISSED) | ((marks.outcome == WRONG_CLASS) & np.isnan(marks.score))
        for row in np.flatnonzero(marks.whole & unmatched).tolist():
            label = (int(marks.image[row]), int(marks.category[row]), _box(marks, row))
            answers[label][team] = int(marks.taken_for[row])
    for (image, category, box), by_team in answers.items():
        ((answer, agreeing),) = Counter(by_team.values()).most_common(1)
        if answer >= 0 and agreeing >= needed:
            yield Suspect(image, Doubt.WRONG_CLASS, category, box, agreeing, answer)
        elif len(by_team) >= needed:
            yield Suspect(image, Doubt.MISSED, category, box, len(by_team))


def _alarms_by_image(teams: list[Marks]) -> dict[int, list[Alarm]]:
    alarms: dict[int, list[Alarm]] = defaultdict(list)
    for team, marks in enumerate(teams):
        rows = np.flatnonzero(marks.whole & (marks.outcome == FALSE_ALARM))
        taken: Counter[int] = Counter()
        for row in rows[np.argsort(-marks.score[rows], kind="stable")].tolist():
            image = int(marks.image[row])
            taken[image] += 1
            if taken[image] <= MOST_OF_ONE_IMAGE:
                alarms[image].append(Alarm(team, int(marks.category[row]), _box(marks, row)))
    return alarms


def _same_defect(first: Alarm, second: Alarm) -> bool:
    if first.box is None or second.box is None:
        return first.category == second.category
    return same_place(first.box, second.box)


def same_place(first: tuple[float, ...], second: tuple[float, ...]) -> bool:
    return bool(coco.iou(np.array([first]), np.array([second]), [False])[0, 0] >= SAME_PLACE)


def _median_box(alarms: list[Alarm]) -> Box:
    boxes = [alarm.box for alarm in alarms if alarm.box]
    return tuple(np.median(boxes, axis=0).tolist()) if boxes else None


def _unlabelled_defects(teams: list[Marks], needed: int) -> Iterator[Suspect]:
    for image, alarms in _alarms_by_image(teams).items():
        while len({alarm.team for alarm in alarms}) >= needed:
            first, *alarms = alarms
            same = [first, *(alarm for alarm in alarms if _same_defect(first, alarm))]
            agreeing = len({alarm.team for alarm in same})
            if agreeing >= needed:
                ((category, _),) = Counter(alarm.category for alarm in same).most_common(1)
                yield Suspect(image, Doubt.NO_LABEL, category, _median_box(same), agreeing)
                alarms = [alarm for alarm in alarms if alarm not in same]
