"""Nothing passes from a hidden run to its team, even after publication and after the labels are released."""

import copy
import io
import zipfile

import pytest
from django.core import mail
from django.db import transaction

from flawboard_site.datasets.models import Split
from flawboard_site.model_entries.kind import ModelEntry
from flawboard_site.model_entries.models import ModelRun
from flawboard_site.submissions import timing
from flawboard_site.submissions.models import Submission
from tests.addresses import every_address
from tests.platform import editing
from tests.platform.model_entries.models import COUNTING, on_hidden_images
from tests.platform.scenes import api, body
from tests.workers.sandbox.entries import needs_sandbox

pytestmark = needs_sandbox

MARKER = "seen-in-secret"
SCORE = 0.731597  # No other score is as high.
BOX = [3.4567, 7, 21, 19]
BOXES_PER_IMAGE = 277
LATENCY, P95, MEMORY = 23.4567, 34.5678, 456.789
# Each does this on hidden images only. The marker's halves are joined there, since a team gets its own file back.
SAY = 'text = "seen-in" + "-secret"; print(text); print(text, file=sys.stderr); import warnings; warnings.warn(text)'
MANY = f'"boxes": [{BOX}] * {BOXES_PER_IMAGE}, "scores": [{SCORE}] * {BOXES_PER_IMAGE}'
MODELS = {
    "scored": f'{SAY}; return {{{MANY}, "labels": ["hole"] * {BOXES_PER_IMAGE}}}',
    "raises": f"{SAY}; raise RuntimeError(text)",
    "invalid": f'{SAY}; return {{"boxes": [{BOX}], "scores": [{SCORE}], "labels": [text]}}',
}


@pytest.fixture
def spied(scene, ada, settings, django_capture_on_commit_callbacks):
    """A finished phase, whose team has written into every channel that a model has."""
    settings.MAIL_IS_SET_UP = True
    with django_capture_on_commit_callbacks(execute=True):
        scene.entries = {name: scene.run(ada, on_hidden_images(code), COUNTING) for name, code in MODELS.items()}
    assert [entry.status for entry in scene.entries.values()] == ["scored", "crashed", "crashed"]
    # A model can bend these too, though not so exactly that a test could rely on it.
    Submission.objects.update(latency_ms=LATENCY, latency_p95_ms=P95, memory_mb=MEMORY)
    editing.publish(scene.phase)
    Split.objects.filter(name="test").update(released=True)  # As if before its images were withheld.
    return scene


def secrets_of(scene):
    texts = {MARKER, "0.73159", "3.456", "23.46", "34.57", "456.8"}
    origins = scene.phase.split.images.values_list("origin", flat=True)
    return texts | set(origins)


def unpacked(content):
    if not content.startswith(b"PK"):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return b"".join(name.encode() + archive.read(name) for name in archive.namelist())


def told_to(scene, user, only=None):
    """The secrets that each readable address gives away, over all entries, runs and parts. A picture is one too."""
    client = api(user)
    cookies = copy.deepcopy(client.cookies)
    secrets = secrets_of(scene)
    predictions = unpacked(scene.entries["scored"].model_runs.get(is_try=False).predictions.path.read_bytes())
    names = dict.fromkeys(("challenge", "track", "dataset"), "cloth")
    names |= {"phase": "main", "split": "test", "layer": "visible", "table": "classes", "code": "x", "page": "x"}
    names["upload"] = "00000000-0000-0000-0000-000000000000"
    paths = {}
    for entry in scene.entries.values():
        about = {"submission": entry.pk, "model_run": entry.model_runs.get(is_try=False).pk, "team": entry.team_id}
        for address in every_address():
            if address.method == "GET" and (only is None or address.name in only):
                numbers = dict.fromkeys(address.pattern.pattern.converters, 1)
                paths[address.path(numbers | names | about)] = address.name
    told = {}
    for path, name in paths.items():
        client.cookies = copy.deepcopy(cookies)
        with transaction.atomic():
            response = client.get(path, {"other": scene.entries["scored"].pk})
            content = unpacked(body(response))
            transaction.set_rollback(True)
        assert response.status_code < 500 or name == "healthz", path
        found = {secret for secret in secrets if secret.encode() in content} if name != "download_submission" else set()
        if response.status_code == 200 and response["Content-Type"].startswith("image/") and "badge" not in name:
            found.add("pixels")
        if predictions in content:
            found.add("predictions")
        if found:
            told.setdefault(name, set()).update(found)
    return told


def test_no_address_and_no_mail_tells_the_team_what_its_models_wrote(spied, ada):
    assert told_to(spied, ada) == {}
    letters = [letter.subject + letter.body for letter in mail.outbox]
    assert len(letters) == 3
    assert [secret for secret in secrets_of(spied) for letter in letters if secret in letter] == []
    listed = api(ada).get(f"{spied.at}submissions/").json()["results"]
    assert [(row["message"], row["warnings"], row["counts"], row["latency_ms"]) for row in listed] == [
        ("The model returned something that is not a valid prediction.", [], {}, None),
        ("The model stopped with an error.", [], {}, None),
        ("", [], {}, 23),
    ]

    for_organizers = ["submission", "list_model_runs", "list_errors", "get_picture", "get_board"]
    found = told_to(spied, spied.organizer, for_organizers)
    assert sorted(found) == sorted(for_organizers), "The search must be able to succeed."
    assert set().union(*found.values()) >= {MARKER, "0.73159", "23.46", "pixels"}


def test_the_same_search_finds_a_leak_once_any_one_guard_is_taken_away(spied, ada, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(ModelRun, "is_hidden", False)
        found = told_to(spied, ada, ["submission", "list_model_runs", "download_run_predictions"])
        assert (MARKER in found["submission"], MARKER in found["list_model_runs"]) == (True, True)
        assert "predictions" in found["download_run_predictions"]
    with monkeypatch.context() as patched:
        patched.setattr(timing, "SIGNIFICANT_DIGITS", 4)
        assert "23.46" in told_to(spied, ada, ["get_board"])["get_board"]
    with monkeypatch.context() as patched:
        patched.setattr(ModelRun, "is_hidden", False)
        spied.entries["again"] = spied.run(ada, on_hidden_images(MODELS["raises"]), COUNTING, purpose="unranked")
        assert MARKER in spied.entries.pop("again").message

    Split.objects.update(withheld=False)
    assert told_to(spied, ada, ["list_errors", "get_picture"]) == {"get_picture": {"pixels"}}
    monkeypatch.delattr(ModelEntry, "shows_evidence")
    assert "0.73159" in told_to(spied, ada, ["list_errors"])["list_errors"]


def test_lifting_the_mark_opens_the_images_but_nothing_that_a_model_made_of_them(spied, ada):
    lift = "/api/v1/datasets/cloth/versions/1/splits/test/lift-withholding/"
    assert api(spied.organizer).post(lift).status_code == 200
    found = set().union(*told_to(spied, ada).values())
    assert found - set(spied.phase.split.images.values_list("origin", flat=True)) == {"pixels"}
