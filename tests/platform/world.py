"""A challenge with one of everything, and a walk over all its URLs."""

import copy
import io
import zipfile

import pytest
from django.db import transaction
from matplotlib.figure import Figure

from flawboard_eval.reports.errors import ErrorFilter, find_errors
from flawboard_eval.reports.stored import StoredEvidence
from flawboard_site.accounts import tokens
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.authorization import logins
from flawboard_site.authorization.serializers import LoginInput
from flawboard_site.baselines import services as baselines
from flawboard_site.discussions import services as discussions
from flawboard_site.files import uploads
from flawboard_site.model_entries import reproducing
from flawboard_site.notifications import unsubscribing
from flawboard_site.submissions.models import Evaluation
from flawboard_site.teams import services
from flawboard_site.winners.models import MaterialsRequest
from tests.addresses import every_address
from tests.datasets import save, write_coco
from tests.platform import editing
from tests.platform.scenes import Scene, UserFactory, api, body, received

ROLES = VISITOR, OUTSIDER, RIVAL, TEAMMATE, ORGANIZER, OTHER_ORGANIZER = [
    "visitor",
    "outsider",
    "rival",
    "teammate",
    "organizer",
    "other-organizer",
]
HIDDEN_WIDTH = 13.371
AWARD = "Golden Shuttle"


class UnprintedFigure(Figure):
    """Printing the results pack's figures would take seconds on every walk, and no search could read them."""

    def savefig(self, *arguments, **options):
        pass


@pytest.fixture
def world(db, tmp_path, settings, monkeypatch, django_capture_on_commit_callbacks):
    monkeypatch.setattr("flawboard_eval.reports.figures.Figure", UnprintedFigure)
    settings.MAIL_IS_SET_UP = True
    documents = write_coco(tmp_path)
    for annotation in documents["test"]["annotations"]:
        annotation["bbox"][2] = HIDDEN_WIDTH
    save(tmp_path / "test/_annotations.coco.json", documents["test"])
    scene = Scene(tmp_path, "mask", documents=documents)
    people = {
        role: UserFactory(username=role, is_organizer=role == OTHER_ORGANIZER)
        for role in (OUTSIDER, RIVAL, TEAMMATE, OTHER_ORGANIZER)
    }
    editing.update(scene.challenge, {"overall": {"rule": "mean_rank"}})
    scene.people = people | {VISITOR: None, ORGANIZER: scene.organizer}
    api(people[OTHER_ORGANIZER]).post("/api/v1/challenges/", {"slug": "other"})
    author = UserFactory()
    team = services.join(services.ensure_team(scene.challenge, author), people[TEAMMATE], False)
    with django_capture_on_commit_callbacks(execute=True):
        entry = scene.enter(
            author, scene.predictions(0.7), about={"parameters": 5, "trained_on": "cloth", "settings": {"size": "1"}}
        )
        rival = scene.enter(people[RIVAL], scene.predictions(0.5, seed=1))
    model = received(b"A model.", "model.zip")
    reproducing.attach_model(entry, model, actor=author)
    val = scene.track.version.splits.get(name="val")
    tried = entry.model_runs.create(split=val, subsets=[""], is_try=True, status="done", predictions=model.file)
    drawing = tried.drawings.create(image=val.images.first(), file=model.file)
    thread = discussions.ask(scene.challenge, Viewer(people[TEAMMATE]), title="Masks?", body="As RLE?", private=True)
    discussions.ask(scene.challenge, Viewer(people[RIVAL]), title="From the rival", body="A rival asks.")
    asked = MaterialsRequest.objects.create(team=team, items=["report", "model"], due_at="2099-01-01T00:00Z")
    delivery = asked.deliveries.create(item="model", file=model.file, file_name=model.name, received_at=model.at)
    scene.query = {"other": rival.pk}
    scene.names = {
        **dict.fromkeys(("challenge", "track", "dataset"), "cloth"),
        "phase": "main",
        "version": 1,
        "split": "test",
        "image": 1,
        "example": 1,
        "edition": 1,
        "result": 1,
        "layer": "thumbnail",
        "table": "border",
        "index": find_errors(
            StoredEvidence(entry.evaluations.get(part="public").evidence.path), ErrorFilter(outcome="found")
        ).images[0],
        "team": team.pk,
        "submission": entry.pk,
        "model_run": tried.pk,
        "drawing": drawing.pk,
        "delivery": delivery.pk,
        "award": team.awards.create(phase=scene.phase, title=AWARD).pk,
        "page": scene.challenge.pages.create(slug="faq", title="FAQ").slug,
        "announcement": scene.challenge.announcements.create(title="News").pk,
        "reported": scene.track.reported.create(method="M", citation="C", metrics={"ap": 0.5}).pk,
        "thread": thread.key,
        "post": discussions.reply(thread, Viewer(people[TEAMMATE]), "Or polygons?").number,
        "question": scene.challenge.registration_questions.create(slug="affiliation", label="Affiliation").slug,
        "registration": team.members.first().pk,
        "grant": team.grants.create(phase=scene.phase, count=1).pk,
        **dict.fromkeys(("webhook", "webhook_delivery"), 1),
        "user_code": logins.begin(LoginInput()).login.user_code,
        "token": tokens.issue(people[TEAMMATE], "mine")[0].pk,
        "upload": uploads.begin(people[TEAMMATE], "a.zip", 10).pk,
        "run": baselines.cancel_run(baselines.start_runs(scene.phase, "mask-rcnn", {}, actor=None)[0], actor=None).pk,
    }
    scene.codes = dict.fromkeys(("get_invitation", "accept_invitation"), scene.challenge.invitation)
    scene.codes["join_team"] = team.invitation
    scene.codes["unsubscribe"] = unsubscribing.code_for(people[TEAMMATE])
    return scene


def requests(world):
    """(name, method, address) of every URL but allauth's own."""
    for address in every_address():
        path = address.path(world.names | {"code": world.codes.get(address.pattern.name)})
        yield address.name, address.method.lower(), path


def answers(world, role, only=None):
    """Each request is undone afterwards, so that all meet the same site. `only` names one method."""
    client = api(world.people[role])
    cookies = copy.deepcopy(client.cookies)
    for name, method, address in requests(world):
        if only not in (None, method):
            continue
        client.cookies = copy.deepcopy(cookies)
        with transaction.atomic():
            response = getattr(client, method)(address, world.query if method == "get" else None)
            content = body(response)
            transaction.set_rollback(True)
        if content.startswith(b"PK"):
            with zipfile.ZipFile(io.BytesIO(content)) as archive:
                content = b"".join(name.encode() + archive.read(name) for name in archive.namelist())
        yield name, method, address, response, content


def secrets_of(world):
    shown = {
        f"{value:.4f}"
        for evaluation in Evaluation.objects.filter(part="public")
        for value in evaluation.metrics.values()
        if value is not None
    }
    private = {
        f"{evaluation.metrics[key]:.4f}"
        for evaluation in Evaluation.objects.filter(part="private")
        for key in ("vision", "ap")
    }
    exact = {f"{evaluation.ranking_value:.7f}"[:-1] for evaluation in Evaluation.objects.all()}
    assert len(private - shown) >= 3
    originals = {image["file_name"][:-4] for image in world.documents["test"]["images"]}
    return (
        (private - shown)
        | {digits for digits in exact if digits[-2:] != "00"}
        | originals
        | {AWARD, str(HIDDEN_WIDTH), 'width="13.4"', world.track.version.digest[:16]}
    )
