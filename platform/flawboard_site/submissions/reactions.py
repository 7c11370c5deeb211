"""What changes to tracks, phases and teams mean for submissions. `handlers` says when each of these runs."""

from django.db.models import Q

from flawboard_site.accounts.models import User
from flawboard_site.challenges.events import SwitchRequest
from flawboard_site.challenges.models import Challenge, Phase, Track
from flawboard_site.submissions import ladder, switches
from flawboard_site.submissions.entries import too_slow_evaluations
from flawboard_site.submissions.models import Evaluation, Rescored, Submission
from flawboard_site.teams.events import Move
from flawboard_site.teams.models import Team
from flawboard_site.web.errors import Denied

TYPED_BY_TEAM = ("file_name", "message", "method", "paper_url", "code_url", "outside_data", "trained_on")


def begin_switch(request: SwitchRequest) -> None:
    switches.request(request.track, request.wanted)


def refuse_if_any_counts(track: Track) -> None:
    if Submission.objects.filter(phase__track=track, status__in=Submission.COUNTED).exists():
        raise Denied("A track with scored or waiting submissions keeps its fixed recipe. Add another track instead.")


def refuse_if_entries_wait(phase: Phase) -> None:
    if waiting := phase.submissions.filter(status__in=Submission.PENDING, purpose=Submission.Purpose.ENTRY).count():
        raise Denied(f"{waiting} entries that came in on time are still being scored. Pause the phase and try again.")


def delete_trial_entries(challenge: Challenge) -> None:
    """A challenge may have been made a draft again, and then it holds entries that are not its organizers' to lose."""
    submissions = Submission.objects.filter(phase__track__challenge=challenge)
    organizers = User.objects.filter(Q(organized=challenge) | Q(is_superuser=True))
    participants = challenge.registrations.exclude(user__in=organizers)
    sent_by_people = submissions.filter(parent=None, team__baseline=False)
    if sent_by_people.filter(~Q(author__in=organizers) | Q(team__members__in=participants)).exists():
        raise Denied(f"{challenge.title} holds entries of participants, so it stays. As a draft, it is out of sight.")
    if submissions.filter(status__in=Submission.PENDING).exists():
        raise Denied("Some of its entries are still being scored. Wait for them, or cancel them.")
    submissions.delete()


def apply_latency_limit(phase: Phase) -> None:
    """A model that no longer ranks must not hold one of its team's final places."""
    phase.submissions.filter(pk__in=too_slow_evaluations(phase).values("submission")).update(final=False)
    ladder.reconsider(phase)


def copy_spent_quota(move: Move) -> None:
    move.destination.charges.add(*move.source.charges.all())


def erase_submissions(team: Team) -> None:
    """Bare rows stay, since former teammates' quotas count them."""
    team.submissions.filter(status__in=Submission.PENDING).update(status=Submission.Status.CANCELLED)
    Evaluation.objects.filter(submission__team=team).delete()
    Rescored.objects.filter(submission__team=team).delete()
    team.submissions.update(model_file=None, model_name="")
    team.submissions.update(file=None, warnings=[], counts={}, settings={}, **dict.fromkeys(TYPED_BY_TEAM, ""))
    for event in team.challenge.events.filter(audited=True, details__team=team.name, details__has_key="submission"):
        event.details["submission"] = event.details["submission"].partition(" ")[0]  # Its number, without its name.
        event.save(update_fields=["details"])
