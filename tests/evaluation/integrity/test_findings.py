"""Copies and probing, on simulated entries that the real scorers have scored."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from flawboard_eval.integrity import neighbours
from flawboard_eval.integrity.copies import Excuse
from flawboard_eval.integrity.score_gaps import Estimate, find_gaps
from tests import contest
from tests.evaluation.integrity.comparing import FORMATS, compare, fingerprint, simulated_contest, truth_of


class Field:
    """Some images, and simulated models that have nothing in common but being mostly right."""

    def __init__(self, format, images=120):
        self.rng = np.random.default_rng(1)
        self.images = contest.Images.random(self.rng, images)
        task, self.as_predictions = FORMATS[format]
        self.truth = truth_of(self.images, task)

    def model(self, skill=1.0):
        return contest.Model(self.rng.normal(size=(len(self.images.ids), contest.NOISES)), skill)

    def entry(self, model, disguise=None):
        output = contest.output_of(model, self.images)
        output = contest.disguised(output, disguise, self.rng) if disguise else output
        return fingerprint(self.truth, self.as_predictions(output))

    def others(self, count=3):
        return [(f"other-{number}", self.entry(self.model())) for number in range(count)]


def test_copiers_and_a_prober_stand_out_among_fifty_honest_teams():
    assert compare(simulated_contest("boxes", seed=2, most_entries=2)).planted_come_first


@pytest.mark.slow
@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("seed", range(len(contest.DISGUISES)))
def test_they_do_on_every_task_and_in_every_disguise(format, seed):
    assert compare(simulated_contest(format, seed)).planted_come_first


@pytest.mark.parametrize("format", FORMATS)
def test_every_task_shows_a_disguised_copy_and_the_very_images_that_were_probed(format):
    field = Field(format)
    model, probed = field.model(), field.model()
    assert field.entry(model, "reorder").answers == field.entry(model).answers
    probes = [replace(probed, flipped=frozenset(images)) for images in ((), [3], [10], [50, 51], [70], [99])]
    entries = [("a", field.entry(model)), ("b", field.entry(model, "jitter")), *field.others()]

    found = compare(entries + [("prober", field.entry(probe)) for probe in probes])

    assert [(teams, copies.is_strong) for teams, copies in found.copies] == [({"a", "b"}, True)]
    ((teams, run),) = found.probing
    assert teams == {"prober"}
    assert [step.examples for step in run.steps] == [
        ["4.png"],
        ["11.png"],
        ["51.png", "52.png"],
        ["71.png"],
        ["100.png"],
    ]


def test_a_ring_of_three_is_one_finding_and_what_many_or_the_organizers_share_is_excused():
    field = Field("anomaly scores")
    ring, public, official = field.model(), field.entry(field.model()), field.entry(field.model())
    sample = fingerprint(field.truth, dict.fromkeys(field.images.ids, 0.5))
    entries = [(team, field.entry(ring, "jitter")) for team in "abc"] + [(team, public) for team in "defgh"]
    entries += [("organizers", official), ("i", official), ("j", sample), ("k", sample)]
    found = compare(entries, baselines=["organizers"])
    assert {"".join(sorted(teams)): copies.excuse for teams, copies in found.copies} == {
        "abc": None,
        "defgh": Excuse.CROWD,
        "iorganizers": Excuse.BASELINE,
        "jk": Excuse.CONSTANT,
    }


def test_two_teams_that_are_right_about_everything_are_excused():
    field = Field("classes")
    right = {
        id: (*contest.CLASSES, "good")[index] for id, index in zip(field.images.ids, field.images.category, strict=True)
    }
    found = compare([(team, fingerprint(field.truth, right)) for team in "ab"] + field.others())
    assert [(teams, copies.excuse) for teams, copies in found.copies] == [({"a", "b"}, Excuse.COMMON)]


def test_sweeping_a_threshold_or_sending_a_file_again_is_no_probing():
    field = Field("boxes")
    model = field.model()
    sweep = [field.entry(replace(model, cut=cut)) for cut in np.linspace(0.5, 0.6, 9)]
    changed = [first.answers.differs_from(second.answers).sum() for first, second in pairwise(sweep)]
    assert sum(0 < count <= 6 for count in changed) >= 5
    assert compare([("a", entry) for entry in sweep + sweep] + field.others()).probing == []


def test_among_many_entries_near_ones_are_found_without_comparing_all_pairs(monkeypatch):
    rng = np.random.default_rng(0)
    sketches = rng.normal(size=(2000, 64))
    sketches[1000:1100] = sketches[:100] + rng.normal(0, 0.15, (100, 64))
    sketches = (sketches / np.linalg.norm(sketches, axis=1, keepdims=True)).astype(np.float32)
    teams = np.arange(2000) // 4
    exact = np.where(teams[:, None] == teams, np.inf, 1 - sketches @ sketches.T).min(axis=1)
    compared, within = [], neighbours._within
    monkeypatch.setattr(neighbours, "LEAF_SIZE", 64)
    monkeypatch.setattr(neighbours, "_within", lambda *leaf: compared.append(len(leaf[0]) ** 2) or within(*leaf))

    nearest = neighbours.distances_to_teams(sketches, teams, 2)[:, 0]

    assert sum(compared) <= 2000 * 64 * neighbours.TREES
    assert (nearest >= exact - 1e-5).all()
    assert np.isclose(nearest[:100], exact[:100], atol=1e-5).sum() >= 98


def test_a_gap_is_judged_against_chance_and_against_what_all_teams_show():
    rng = np.random.default_rng(0)

    def board(shift):
        scores = rng.normal(0.7 + shift, 0.02, 50).tolist()
        return {id: Estimate(score, score - 0.0392, score + 0.0392) for id, score in enumerate(scores)}

    assert sum(bool(find_gaps(board(0.1), board(0))) for _ in range(300)) <= 9  # 3 are expected.
    public = board(0.1) | {7: Estimate(0.99, 0.95, 1.0)}
    assert [gap.entry for gap in find_gaps(public, board(0))] == [7]
