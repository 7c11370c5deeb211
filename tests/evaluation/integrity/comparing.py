"""From predictions to findings by way of the real scorers and stored evidence, without a site."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from flawboard_eval.datasets.model import Category, Dataset, Instance, Labels, Sample, Subset
from flawboard_eval.integrity.copies import Entry, find_copies
from flawboard_eval.integrity.fingerprints import fingerprint_of
from flawboard_eval.integrity.probing import few_images, find_probing
from flawboard_eval.reports import stored
from flawboard_eval.scoring.evaluation import Truth, evaluate
from flawboard_eval.scoring.evidence import Submitted
from flawboard_eval.scoring.task import TASKS
from tests import contest
from tests.datasets import HEIGHT, WIDTH, ring

FORMATS = {
    "boxes": ("box", contest.as_results),
    "masks": ("mask", contest.as_results),
    "anomaly scores": ("anomaly", contest.as_anomaly_scores),
    "probabilities": ("classification", contest.as_probabilities),
    "classes": ("classification", contest.as_classes),
    "label maps": ("semantic", contest.as_label_maps),
}


def truth_of(images, task):
    samples = []
    for id, category, box in zip(images.ids, images.category.tolist(), images.boxes.tolist(), strict=True):
        defects = [Instance(category, tuple(box), [ring(box)])] if category >= 0 else []
        samples.append(Sample("", "test", f"{id}.png", id, WIDTH, HEIGHT, Labels(defects)))
    subset = Subset("", [Category(id, name) for id, name in enumerate(contest.CLASSES, 1)])
    return Truth(Dataset("", [subset], samples), TASKS[task])


def fingerprint(truth, predictions):
    (report,) = evaluate(truth, Submitted("predictions", values=predictions), resamples=0, explain=True).values()
    with tempfile.NamedTemporaryFile() as file:
        stored.write(report, truth.task.default_metric.key, file)
        file.flush()
        return fingerprint_of([stored.StoredEvidence(Path(file.name))])


@dataclass(frozen=True)
class Found:
    copies: list  # Of the teams' names and the finding, the strongest first.
    probing: list  # Likewise, with one team.

    @property
    def planted_come_first(self):
        """The page puts the strongest of each kind first, and only these two kinds can be strong."""
        firsts = [(teams, finding.is_strong) for teams, finding in self.copies[:1] + self.probing[:1]]
        return firsts == [(set(contest.COPIERS), True), ({contest.PROBER}, True)]

    @property
    def strong_but_honest(self):
        planted = {*contest.COPIERS, contest.PROBER}
        return [teams for teams, finding in self.copies + self.probing if finding.is_strong and teams - planted]


def compare(fingerprints, baselines=()):
    """`fingerprints` holds each entry's team and fingerprint."""
    teams = [team for team, _ in fingerprints]
    answers = [fingerprint.answers for _, fingerprint in fingerprints]
    entries = [
        Entry(id, teams.index(team), team in baselines, answers[id].packed_hashes) for id, team in enumerate(teams)
    ]
    sketches = np.array([fingerprint.sketch for _, fingerprint in fingerprints], np.float32)
    copies = [
        ({teams[id] for id in found.entries}, found) for found in find_copies(entries, sketches, answers.__getitem__)
    ]
    names = [f"{image + 1}.png" for image in range(len(answers[0].hashes))]
    few = few_images(list(dict(zip(teams, answers, strict=True)).values()), len(names))
    probing = []
    for team in dict.fromkeys(teams):
        if run := find_probing([(id, answers[id]) for id in range(len(teams)) if teams[id] == team], names, few):
            probing.append(({team}, run))
    return Found(copies, sorted(probing, key=lambda pair: -len(pair[1].steps)))


def simulated_contest(format, seed, images=300, most_entries=4):
    """Each entry's team and fingerprint. The copiers' disguise follows from the seed."""
    task, as_predictions = FORMATS[format]
    rng = np.random.default_rng([seed, list(FORMATS).index(format)])
    field = contest.Images.random(rng, images)
    truth = truth_of(field, task)
    simulated = contest.Contest(rng, field, contest.DISGUISES[seed % len(contest.DISGUISES)], most_entries)
    known = {}
    fingerprints = []
    for team, output in simulated.entries:
        key = (tuple(output.ids), output.scores.tobytes(), output.cut)
        if key not in known:
            known[key] = fingerprint(truth, as_predictions(output))
        fingerprints.append((team, known[key]))
    return fingerprints
