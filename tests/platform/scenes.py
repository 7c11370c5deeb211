"""A site's rows, made through its own functions, and its jobs, run here and now."""

import io
import json
import re
import zipfile
import zlib
from pathlib import Path

import factory
from django.core.files.uploadedfile import SimpleUploadedFile
from django.utils import timezone
from rest_framework.test import APIClient

from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.datasets.models import Dataset, Image
from flawboard_site.datasets.services import imports, versions
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.operations import hosting
from flawboard_site.submissions import services
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.teams import services as teams
from flawboard_workers.tasks import TASKS
from tests.datasets import results, write_coco


class UserFactory(factory.django.DjangoModelFactory):
    class Meta:
        model = User

    username = factory.Sequence(lambda number: f"user{number}")
    email = factory.LazyAttribute(lambda user: f"{user.username}@example.org")


def quiet(*progress):
    pass


def drain(*queues):
    """Run every waiting job, as a worker would."""
    Job.objects.filter(status="waiting").update(due_at=timezone.now())
    while job := next(filter(None, (queue.claim_next(name, "test") for name in queues or queue.QUEUES)), None):
        try:
            TASKS[queue.KINDS[job.kind]](job)
        except Refused as refusal:
            queue.fail(job, str(refusal))
        Job.objects.filter(status="waiting").update(due_at=timezone.now())


def host(folder, name="cloth", task="box", owner=None, labels=None, entries="predictions", **plan):
    secret = zlib.crc32(name.encode())  # So that every run deals the same parts.
    Dataset.objects.get_or_create(slug=name, defaults={"title": name, "secret": secret})
    version = hosting.import_dataset(name, Path(folder), labels, plan, LIGHT, quiet)
    assert version.status == "ready", version.audit.findings
    wanted = hosting.HostedTrack(slug=name, task=task, entries=entries, daily_quota=None)
    return hosting.open_track(version, name, wanted, owner)


def next_version(dataset, folder, **plan):
    version = versions.create_draft(dataset, Path(folder), None, plan)
    imports.run(version, LIGHT, quiet)
    return versions.publish(version)


def received(content, name="predictions.json"):
    with store.scratch() as file:
        file.write(content if isinstance(content, bytes) else json.dumps(content).encode())
        file.flush()
        return store.Received(store.keep(Path(file.name)), name, timezone.now())


class Visitor(APIClient):
    """A client whose `response.text` ignores how a template is wrapped and indented, as a browser does."""

    def request(self, **request):
        response = super().request(**request)
        if response.get("Content-Type", "").startswith("text/html") and not response.streaming:
            verbatim_or_space = re.compile(r"(<textarea.*?</textarea>|<pre.*?</pre>)|\s*\n\s*", re.DOTALL)
            response.text = verbatim_or_space.sub(lambda found: found[1] or " ", response.text)
        return response


def api(user=None):
    client = Visitor()
    if user:
        client.force_login(user)
    return client


def as_participant(challenge="cloth"):
    """The client of someone who has joined, and so may have the hidden images."""
    client = api(UserFactory())
    assert client.post(f"/api/v1/challenges/{challenge}/join/").status_code == 200
    return client


def upload(content, name="predictions.json"):
    return SimpleUploadedFile(name, content if isinstance(content, bytes) else json.dumps(content).encode())


def body(response):
    return b"".join(response.streaming_content) if response.streaming else response.content


def unzipped(response):
    with zipfile.ZipFile(io.BytesIO(body(response))) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


class Scene:
    """One public challenge with one track, on a small dataset whose test split is hidden."""

    def __init__(self, folder, task="box", name="cloth", documents=None, **plan):
        self.folder, self.documents = folder, documents or write_coco(folder)
        self.organizer = UserFactory(is_organizer=True)
        self.track = host(folder, name, task, self.organizer, **plan)
        self.challenge, self.dataset = self.track.challenge, self.track.version.dataset
        self.at = f"/api/v1/challenges/{name}/tracks/{name}/"

    @property
    def phase(self):
        return self.track.phases.order_by("id").first()

    def set(self, **values):
        self.track.phases.update(**values)

    def predictions(self, quality=1.0, seed=0, split="test", only=None):
        """Under the ids that participants know. `only` keeps those on one part."""
        images = Image.objects.filter(
            split__version=self.track.version, split__name=split, **({"part": only} if only else {})
        )
        public = {origin.rpartition("/")[2]: int(id) for origin, id in images.values_list("origin", "public_id")}
        ids = {image["id"]: public.get(image["file_name"]) for image in self.documents[split]["images"]}
        found = results(self.documents[split], quality, seed)
        return [
            result | {"image_id": ids[result["image_id"]]} for result in found if ids[result["image_id"]] is not None
        ]

    def enter(self, user, content=None, name="predictions.json", score=True, about=None, **options):
        file = received(self.predictions() if content is None else content, name)
        entry = services.submit(
            phase=self.phase,
            team=teams.ensure_team(self.challenge, user),
            author=user,
            upload=file,
            about=MethodInput(**about or {}),
            **options,
        )
        if score:
            drain()
        entry.refresh_from_db()
        return entry

    def board(self, user=None, **query):
        response = api(user).get(f"{self.at}leaderboard/", query)
        assert response.status_code == 200, response.content
        return response.json()["results"]

    def ranking(self, user=None, **query):
        return [(row["rank"], row["team"]) for row in self.board(user, **query)]


def hosted(folder, task):
    """A scene on a dataset that is written already."""
    return Scene(folder, task, documents={"test": None})


def scores(scene, **query):
    return [(row["team"], row["score"]) for row in scene.board(scene.organizer, **query)]
