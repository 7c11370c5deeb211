"""Starting, cancelling and finishing training runs."""

from collections.abc import Mapping
from pathlib import Path

import msgspec
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from flawboard_eval.recipes.catalog import RECIPES, Recipe
from flawboard_eval.recipes.settings import Value
from flawboard_eval.refusals import Refused, some
from flawboard_site.accounts.models import User
from flawboard_site.baselines import events
from flawboard_site.baselines.models import Run, RunRecord
from flawboard_site.baselines.selectors import changed_settings, phases_of
from flawboard_site.baselines.studies import STUDIES, PlannedRun, plan_runs
from flawboard_site.challenges.generation import check_recipe
from flawboard_site.challenges.models import Challenge, Phase
from flawboard_site.datasets.models import Split
from flawboard_site.events.changes import Change, as_text
from flawboard_site.events.services import record
from flawboard_site.files import store
from flawboard_site.jobs import queue
from flawboard_site.jobs.models import Job
from flawboard_site.submissions import scoring
from flawboard_site.submissions import services as submissions
from flawboard_site.submissions.kinds import kind_taken_by
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.queueing import enqueue_for
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.teams import services as teams
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied


@transaction.atomic
def start_runs(
    phase: Phase,
    recipe_name: str,
    given_settings: Mapping[str, Value],
    *,
    actor: User | None,
    seed: int = 0,
    gpu: bool = False,
    study: str = "",
) -> list[Run]:
    """Queue one run, or one for each point of a study."""
    if not kind_taken_by(phase.track).takes_baselines:
        raise Denied(
            "This track's model is fixed. Its baseline is the unchanged training set: enter it on the Baselines page, "
            "or at the track's unchanged-entry/ in the API."
        )
    is_admin = actor is not None and actor.is_admin
    recipe, settings = check_recipe(recipe_name, phase.track.task, given_settings, admin=is_admin)
    runs = [queue_run(plan, recipe, seed=seed, gpu=gpu) for plan in plan_runs(study, phase, recipe, settings)]
    for run in runs:
        details = {
            "study": STUDIES[study].label if study else "",
            "settings": as_text(changed_settings(run)),
            "seed": str(seed),
            "device": "GPU" if gpu else "CPU",
        }
        record(events.RUN_STARTED, run, actor=actor, details={name: text for name, text in details.items() if text})
    return runs


def queue_run(plan: PlannedRun, recipe: Recipe, *, seed: int, gpu: bool, entry: Submission | None = None) -> Run:
    """It trains on `entry`, or without one on the track's own training split."""
    ended = [phase.track.slug for phase in (plan.phase, *plan.also) if phase.has_ended]
    if ended and not entry:  # An entry came in before that, and is being scored again.
        raise Denied(f"The final board of {some(ended)} is published, so it takes no more entries.")
    if any(phase.track.runs_models for phase in (plan.phase, *plan.also)):
        recipe.require_export()
    version = plan.phase.track.version
    train = version.splits.filter(name="train", access=Split.Access.LABELLED).exclude(pk=plan.phase.split_id)
    if entry is None and not train.exists():
        raise Refused(f"{version.dataset.slug} has no labelled `train` split to learn from.")
    run = plan.phase.runs.create(recipe=recipe.name, settings=plan.settings, seed=seed, gpu=gpu, entry=entry)
    run.also.set(plan.also)
    if entry:
        enqueue_for(entry, run.job_kind, run.pk)
    else:
        queue.enqueue(run.job_kind, run.pk)
    return run


@transaction.atomic
def cancel_run(run: Run, *, actor: User | None) -> Run:
    change = Change.of("status", run.status, Run.Status.CANCELLED)
    if not _stop(run):
        raise Denied("This run has ended already.")
    run.refresh_from_db()
    if run.entry:
        names = run.entry.names_for_audit_log()
        record(events.RUN_CANCELLED, run, actor=actor, person=run.entry.author, changes=[change], details=names)
    else:
        record(events.RUN_CANCELLED, run, actor=actor, changes=[change])
    return run


def cancel_runs_for(phase: Phase) -> None:
    """Its private board has been published, so their predictions could no longer enter."""
    for run in Run.objects.filter(Q(phase=phase) | Q(also=phase), status__in=Run.PENDING).distinct():
        _stop(run)


def refuse_if_runs_wait(challenge: Challenge) -> None:
    in_challenge = Q(phase__track__challenge=challenge) | Q(also__track__challenge=challenge)
    if run := Run.objects.filter(in_challenge, status__in=Run.PENDING).first():
        raise Denied(f"Training run #{run.pk} has not ended. Wait for it, or cancel it.")


def _stop(run: Run) -> bool:
    """False if it has ended already. A worker that is training it sees its status within a second or so."""
    if not Run.objects.filter(pk=run.pk, status__in=Run.PENDING).update(status=Run.Status.CANCELLED):
        return False
    waiting = Job.objects.filter(kind=run.job_kind.name, subject=run.pk, status=Job.Status.WAITING)
    waiting.update(status=Job.Status.DONE, finished_at=timezone.now())
    _fail_entry(run, "An organizer cancelled its training.")
    return True


def fail_run(run_id: int, message: str) -> None:
    if Run.objects.filter(pk=run_id, status__in=Run.PENDING).update(status=Run.Status.FAILED, message=message):
        _fail_entry(Run.objects.get(pk=run_id), f"Training on it failed: {message}")


def _fail_entry(run: Run, message: str) -> None:
    """An entry needs all of its runs."""
    if run.entry:
        scoring.fail(run.entry.pk, message)
        cancel_runs_on(run.entry)


def cancel_runs_on(entry: Submission) -> None:
    """It has failed, or starts afresh, so what they would predict is of no use."""
    entry.runs.filter(status__in=Run.PENDING).update(status=Run.Status.CANCELLED)


def finish_run(run: Run, files: list[Path], run_record: RunRecord, job: Job) -> None:
    """Its predictions go through the same door as a participant's."""
    uploads = [store.Received(store.keep(file), file.name, timezone.now()) for file in files]
    about = _method_of(run, run_record)
    with queue.transaction_under_claim(job, finish=True):
        running = Run.objects.filter(pk=run.pk, status=Run.Status.RUNNING)
        if not running.update(status=Run.Status.DONE, outcome=msgspec.to_builtins(run_record)):
            return
        for phase, upload in zip(phases_of(run), uploads, strict=True):
            if run.entry:
                submission = submissions.submit_child(run.entry, upload, about)
            else:
                submission = submit_as_baseline(phase, RECIPES[run.recipe].label, upload, about, actor=None)
            run.submissions.add(submission)


def _method_of(run: Run, run_record: RunRecord) -> MethodInput:
    recipe = RECIPES[run.recipe]
    settings = {name: str(value) for name, value in run.settings.items() if not recipe.settings[name].server_path}
    pretrained = run.settings.get("weights", "scratch") != "scratch"
    return MethodInput(
        method=recipe.label,
        parameters=run_record.parameters,
        milliseconds=run_record.milliseconds,
        outside_data=f"Starting weights: {run_record.weights}"[:500] if pretrained else "",
        trained_on=run.phase.track.version.dataset.slug,
        settings={**settings, "seed": str(run.seed)},
    )


def submit_as_baseline(
    phase: Phase, team_name: str, upload: store.Received, about: MethodInput, *, actor: User | None
) -> Submission:
    team = _ensure_baseline_team(phase, team_name, actor)
    return submissions.submit(phase=phase, team=team, author=None, upload=upload, about=about, on_behalf=True)


def _ensure_baseline_team(phase: Phase, name: str, actor: User | None) -> Team:
    challenge = phase.track.challenge
    if team := challenge.teams.filter(baseline=True, name__in=(name, f"{name} baseline")).first():
        return team
    taken = challenge.teams.filter(name__iexact=name).exists()
    return teams.add_team(challenge, f"{name} baseline" if taken else name, baseline=True, actor=actor)
