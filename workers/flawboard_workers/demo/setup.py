"""Fill a running site with the demo, through the same functions as any import and any submission."""

import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from pathlib import Path

from django.conf import settings
from django.db import transaction
from django.utils import timezone

from flawboard_eval.datasets.audit.descriptors import LIGHT
from flawboard_eval.progress import silent
from flawboard_eval.refusals import Refused
from flawboard_eval.scoring.task import task_named
from flawboard_eval.synthetic import fabric
from flawboard_site.accounts import services as people
from flawboard_site.accounts import tokens
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.baselines import services as baselines
from flawboard_site.challenges import configuration
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.challenges.services import publishing
from flawboard_site.challenges.services.configuration import apply
from flawboard_site.datasets.models import Dataset
from flawboard_site.datasets.selectors.samples import dataset_of
from flawboard_site.datasets.services import datasets, versions
from flawboard_site.discussions import services as discussions
from flawboard_site.files import store
from flawboard_site.lasting.serializers import BenchmarkInput
from flawboard_site.lasting.services.benchmark import open_benchmark
from flawboard_site.operations import hosting
from flawboard_site.submissions import services
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.teams import services as teams
from flawboard_site.teams.models import Team
from flawboard_workers.demo import simulation
from flawboard_workers.model_entries.model_sandbox import examine_sandbox

PARTICIPANT, ORGANIZER = "demo", "demo-organizer"
DATASETS = {
    "loom-a": ("Mill A: woven fabric", {"train": 80, "val": 120, "test": 160}, (640, 320)),
    "loom-b": ("Mill B: line-scan strips", {"train": 24, "val": 8, "test": 60}, (1280, 160)),
}
# The track of models has images of its own, since those that it is ranked on are withheld on every track.
MODEL_DATASETS = {"loom-c": ("Mill C: inline camera", {"train": 24, "val": 8, "test": 60}, (480, 240))}
# So has the finished challenge, since a permanent phase must not share its images with one that is running.
FINISHED_DATASETS = {"loom-d": ("Mill D: last year's rolls", {"train": 8, "val": 4, "test": 60}, (320, 160))}
# The files that simulated teams send to each track of challenge.yaml. Any other track gets its task's sample file.
FILE_FORMATS: dict[str, simulation.FileFormat] = {
    "detection": simulation.as_boxes,
    "strips": simulation.as_boxes,
    "segmentation": simulation.as_masks,
    "anomaly": simulation.as_anomaly_maps,
    "semantic": simulation.as_label_maps,
}
SKILLS = {"Simulated A": 0.9, "Simulated B": 0.885, "Simulated C": 0.75, "Simulated D": 0.58, "Simulated E": 0.35}
SIZES = {256: 0.6, 384: 0.8, 512: 1.0, 640: 0.97}  # A made-up effect of input size on skill.


@dataclass(frozen=True)
class DemoAccess:
    logins: dict[str, str]
    token: str
    track: str
    sample: Path


def require_own_folder() -> None:
    """The demo resets its accounts' passwords, so it must never take over a real site's."""
    if not Path(settings.DATA, "demo").exists() and (User.objects.exists() or Dataset.objects.exists()):
        raise Refused(f"{settings.DATA} holds a site already. Give the demo a new FLAWBOARD_DATA.")
    Path(settings.DATA, "demo").mkdir(exist_ok=True)


def populate(say: Callable[[str], None]) -> DemoAccess:
    """A second start finds the demo there, and only hands out new passwords."""
    participant, organizer = (
        User.objects.filter(username=name).first() or people.add_user(name, organizer=name == ORGANIZER)
        for name in (PARTICIPANT, ORGANIZER)
    )
    sample = Path(settings.DATA, "demo", "sample-predictions.json")
    if not sample.exists():
        say("Weaving synthetic fabric…")
        for seed, slug in enumerate(DATASETS):
            _import_dataset(slug, seed, organizer)
        challenge = _apply("challenge.yaml", organizer)
        phases = {track.slug: track.phases.get() for track in challenge.tracks.all()}
        say("Entering simulated teams…")
        baselines.start_runs(phases["detection"], "texture-adaptive", {}, actor=None)
        _submit_for_simulated_teams(challenge, phases)
        _submit(
            phases["detection"],
            teams.ensure_team(challenge, participant),
            0.7,
            split="val",
            about=MethodInput(method="Simulated practice run"),
        )
        challenge.announcements.create(
            title="Welcome",
            body="All five tracks are open. Checking a file and practising on the validation split are free.",
        )
        question = "May a model be pretrained on other images?"
        thread = discussions.ask(challenge, Viewer(participant), title=question, body="The rules do not say.")
        discussions.reply(thread, Viewer(organizer), "Yes. Name them under *Outside data* when you submit.")
        _, content = _predictions(phases["detection"], 0.8, seed=0)
        sample.write_bytes(content)
    _add_model_track(organizer, say)
    _add_finished_challenge(organizer)
    _wait_for_simulated_entries()
    participant.tokens.filter(name="Demo").delete()
    logins = {user.username: people.reset(user) for user in (participant, organizer)}
    return DemoAccess(logins, tokens.issue(participant, "Demo")[1], "fabric/detection", sample)


def _apply(file_name: str, organizer: User) -> Challenge:
    text = Path(__file__).with_name(file_name).read_text()
    return apply(configuration.read(text), Viewer(organizer)).challenge


def _add_model_track(organizer: User, say: Callable[[str], None]) -> None:
    """Its entries are real models, which join its board shortly after the demo is ready."""
    if Track.objects.filter(entries=Track.Entries.MODEL).exists():
        return
    if problem := examine_sandbox().problem:
        say(f"The demo has no track of models, since they cannot run here. {problem}")
        return
    for seed, slug in enumerate(MODEL_DATASETS, len(DATASETS)):
        _import_dataset(slug, seed, organizer)
    track = _apply("models.yaml", organizer).tracks.get()
    phase = track.phases.get()
    starter = _received(*track.kind.starter_entry(track.scored_subsets))
    baselines.submit_as_baseline(phase, "Starter model", starter, MethodInput(), actor=None)
    baselines.start_runs(phase, "texture-adaptive", {}, actor=None)


def _add_finished_challenge(organizer: User) -> None:
    if Phase.objects.filter(published_at__isnull=False, track__challenge__slug="finished").exists():
        return
    for seed, slug in enumerate(FINISHED_DATASETS, len(DATASETS | MODEL_DATASETS)):
        _import_dataset(slug, seed, organizer)
    challenge = _apply("finished.yaml", organizer)
    finals = [track.phases.get() for track in challenge.tracks.all()]
    skills = {_simulated_team(challenge, name): skill for name, skill in list(SKILLS.items())[::2]}
    for team, skill in skills.items():
        for phase in finals:
            _submit(phase, team, skill, days_ago=1, about=MethodInput(method=f"Simulated model {team.name[-1]}"))
    _wait_for_simulated_entries()
    with transaction.atomic():
        for phase in finals:
            publishing.publish(phase, actor=organizer)
        permanent = open_benchmark(challenge, BenchmarkInput(), Viewer(organizer))
    later = MethodInput(method="Simulated later model")
    _submit(permanent[0], _simulated_team(challenge, "Simulated F"), 0.95, about=later)


def _wait_for_simulated_entries() -> None:
    simulated = Submission.objects.exclude(phase__track__entries=Track.Entries.MODEL)
    while simulated.filter(status__in=Submission.PENDING).exists():
        time.sleep(0.2)


def _simulated_team(challenge: Challenge, name: str) -> Team:
    return challenge.teams.filter(name=name).first() or teams.add_team(challenge, name, simulated=True, actor=None)


def _import_dataset(slug: str, seed: int, owner: User) -> None:
    if owner.datasets.filter(slug=slug).exists():
        return
    title, sizes, frame = (DATASETS | MODEL_DATASETS | FINISHED_DATASETS)[slug]
    with tempfile.TemporaryDirectory() as folder:
        fabric.write_dataset(Path(folder), seed, sizes, *frame, metadata=True)
        version = versions.publish(hosting.import_dataset(slug, Path(folder), None, {}, LIGHT, silent))
    description = "Synthetic woven fabric with holes, stains and broken threads. Its labels come from the generator."
    card = {"title": title, "description": description, "synthetic": True, "licence": "CC0 1.0"}
    datasets.edit_card(version.dataset, card, actor=None)
    datasets.add_owner(version.dataset, owner, actor=None)


def _submit_for_simulated_teams(challenge: Challenge, phases: dict[str, Phase]) -> None:
    for rank, (name, skill) in reversed(list(enumerate(SKILLS.items()))):
        team = _simulated_team(challenge, name)
        about = MethodInput(
            method=f"Simulated model {name[-1]}", parameters=int(3e6 * 2 ** (4 - rank)), milliseconds=40 / 1.7**rank
        )
        for slug, phase in phases.items():
            if slug != "strips":
                _submit(phase, team, skill, days_ago=2 * rank, about=about)
        if rank == 2:
            _submit_size_sweep(phases["detection"], team, skill, about)
        if rank == 3:
            _submit_transfer_study([phases["detection"], phases["strips"]], team, skill, about)


def _submit_size_sweep(phase: Phase, team: Team, skill: float, about: MethodInput) -> None:
    for size, effect in SIZES.items():
        _submit(phase, team, skill * effect, days_ago=5, about=replace(about, settings={"size": str(size)}))


def _submit_transfer_study(phases: list[Phase], team: Team, skill: float, about: MethodInput) -> None:
    for source in DATASETS:
        for phase in phases:
            at_home = phase.track.version.dataset.slug == source
            _submit(phase, team, skill if at_home else skill / 3, days_ago=7, about=replace(about, trained_on=source))


def _predictions(phase: Phase, skill: float, seed: int, split: str = "") -> tuple[str, bytes]:
    track = phase.track
    dataset = dataset_of(track.version.splits.get(name=split) if split else phase.split)
    if track.slug not in FILE_FORMATS:
        unlabelled = [replace(sample, labels=None) for sample in dataset.samples]
        return task_named(track.task).sample_submission(replace(dataset, samples=unlabelled))
    return simulation.simulate_predictions(dataset, FILE_FORMATS[track.slug], skill, seed)


def _received(name: str, content: bytes) -> store.Received:
    with store.scratch() as file:
        file.write(content)
        file.flush()
        return store.Received(store.keep(Path(file.name)), name, timezone.now())


def _submit(phase: Phase, team: Team, skill: float, split: str = "", days_ago: int = 0, *, about: MethodInput) -> None:
    upload = _received(*_predictions(phase, skill, Submission.objects.count() + 1, split))
    with transaction.atomic():  # Dated back before a worker can see it, so that the board has a history.
        purpose = Submission.Purpose.PRACTICE if split else Submission.Purpose.ENTRY
        entry = services.submit(
            phase=phase,
            team=team,
            author=None,
            upload=upload,
            purpose=purpose,
            split=split,
            about=about,
            on_behalf=True,
        )
        Submission.objects.filter(pk=entry.pk).update(received_at=entry.received_at - timedelta(days=days_ago))
