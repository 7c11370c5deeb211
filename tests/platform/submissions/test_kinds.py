"""A further submission kind needs one class and one line of settings."""

import base64
import binascii
import json

import pytest

from flawboard_eval.refusals import Refused
from flawboard_site.challenges.models import Track
from flawboard_site.jobs import queue
from flawboard_site.submissions import services
from flawboard_site.submissions.evaluation import Result, evaluate_predictions
from flawboard_site.submissions.kinds import SubmissionKind
from flawboard_site.submissions.serializers.inputs import MethodInput
from tests.platform.scenes import api, drain, received, upload


class Encoded(SubmissionKind):
    """Predictions in Base64."""

    job = queue.VET
    refused_purposes = {"practice": "Encoded files cannot be practised with."}
    noun = "encoded file"
    label = "Encoding contest"
    what_to_submit = "Encode your predictions."
    file_help = "Any Base64 will do."
    scoring_help = "It is decoded first."
    children_expected = 1

    def decode(self, submission):
        try:
            return base64.b64decode(submission.file.path.read_bytes(), validate=True)
        except binascii.Error:
            raise Refused("This is not Base64.") from None

    def check(self, submission):
        return Result([], {"bytes": len(self.decode(submission))})

    def make_predictions(self, submission):
        services.submit_child(submission, received(self.decode(submission)), MethodInput())

    def evaluate(self, submission, config):
        evaluations = evaluate_predictions(submission.children.get(), config).evaluations
        for evaluation in evaluations:
            evaluation.submission = submission
        return Result([], submission.counts, evaluations)


@pytest.fixture
def encoded(scene, settings):
    settings.SUBMISSION_KINDS = {**settings.SUBMISSION_KINDS, "encoded": f"{__name__}.Encoded"}
    Track.objects.update(entries="encoded")
    scene.track.refresh_from_db()
    return scene


def encode(predictions):
    return base64.b64encode(json.dumps(predictions).encode())


def test_a_new_kind_is_ranked_and_rescored_like_the_predictions_that_it_makes(encoded, ada):
    entry = encoded.enter(ada, encode(encoded.predictions(0.5)))
    figures = entry.children.get().evaluations.get(part="public").metrics
    assert figures["vision"] != figures["ap50"]
    assert [(row["submission"], row["score"]) for row in encoded.board()] == [(entry.pk, round(figures["vision"], 4))]

    api(encoded.organizer).patch(encoded.at, {"metric": "ap50"})
    drain()
    assert [(row["submission"], row["score"]) for row in encoded.board()] == [(entry.pk, round(figures["ap50"], 4))]


def test_a_new_kind_checks_and_refuses_files_in_its_own_words(encoded, ada):
    checked = encoded.enter(ada, encode([]), purpose="check")
    assert (checked.status, checked.counts, checked.children.count()) == ("valid", {"bytes": 2}, 0)
    refused = encoded.enter(ada, b"!")
    assert (refused.status, refused.message) == ("refused", "This is not Base64.")
    practice = api(ada).post(f"{encoded.at}submissions/", {"file": upload(b"e30="), "purpose": "practice"})
    assert (practice.status_code, "cannot be practised with" in practice.text) == (400, True)

    unreadable = encoded.enter(ada, encode("no predictions"))
    assert (unreadable.status, unreadable.children.get().status) == ("failed", "refused")
    assert unreadable.message.startswith("The predictions that were made from it were refused: ")


def test_the_pages_say_what_a_new_kind_says(encoded, ada):
    encoded.enter(ada, encode([]), score=False)
    client = api(ada)
    submit_tab = client.get("/challenges/cloth/tracks/cloth/submissions/new/").text
    for words in ("Drop your encoded file here", Encoded.file_help, Encoded.scoring_help):
        assert words in submit_tab
    assert ("Sample submission" in submit_tab, "Practise on" in submit_tab) == (False, False)
    assert Encoded.what_to_submit in client.get("/challenges/cloth/tracks/cloth/data/").text
    assert Encoded.label in client.get("/challenges/cloth/").text
    assert client.get(f"{encoded.at}sample/").status_code == 404
    assert {"entries": "encoded", "has_sample": False}.items() <= client.get(encoded.at).json().items()
