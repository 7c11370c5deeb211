"""What an organizer has set, under the inputs' names. Edit forms, exported files and the audit log all show this."""

from collections.abc import Iterator, Mapping
from dataclasses import fields

from flawboard_eval.scoring.metrics import plain_key
from flawboard_site.challenges.inputs import (
    AnnouncementInput,
    ChallengeInput,
    PageInput,
    PhaseInput,
    RegistrationQuestionInput,
    ReportedInput,
    TrackInput,
)
from flawboard_site.challenges.models import (
    Announcement,
    Challenge,
    Page,
    Phase,
    RegistrationQuestion,
    Reported,
    SwitchTarget,
    Track,
)
from flawboard_site.datasets.models import Version
from flawboard_site.events.changes import Change
from flawboard_site.web.inputs import Input

type Snapshot = dict[str, object]


def _snapshot(row: object, input_type: type[Input], **spelt: object) -> Snapshot:
    """`spelt` has the fields that the input gives in another form than the row does."""
    names = [field.name for field in fields(input_type)]
    return {name: spelt[name] if name in spelt else getattr(row, name) for name in names}


def of_challenge(challenge: Challenge) -> Snapshot:
    usernames = challenge.organizers.values_list("username", flat=True)
    return _snapshot(challenge, ChallengeInput, organizers=sorted(usernames))


def of_page(page: Page) -> Snapshot:
    return _snapshot(page, PageInput)


def of_announcement(announcement: Announcement) -> Snapshot:
    return _snapshot(announcement, AnnouncementInput)


def of_question(question: RegistrationQuestion) -> Snapshot:
    return _snapshot(question, RegistrationQuestionInput)


def of_track(track: Track, target: SwitchTarget) -> Snapshot:
    """With that target's version, metric and options."""
    version = Version.objects.select_related("dataset").get(pk=target.version)
    return _snapshot(
        track,
        TrackInput,
        dataset=version.dataset.slug,
        version=version.number,
        metric=plain_key(target.metric),  # The options say whether its worst slice ranks.
        options=target.options,
    )


def of_phase(phase: Phase) -> Snapshot:
    return _snapshot(phase, PhaseInput, split=phase.split.name)


def of_reported(reported: Reported) -> Snapshot:
    return _snapshot(reported, ReportedInput)


def changes_between(before: Snapshot, after: Snapshot) -> list[Change]:
    """`before` is empty for what is new, and `after` for what is deleted. Nested fields get dotted names."""
    old_values = dict(_flattened(before))
    new_values = dict(_flattened(after))
    changes = []
    for name in old_values | new_values:
        old = old_values.get(name)
        new = new_values.get(name)
        if old != new and not (_is_blank(old) and _is_blank(new)):
            changes.append(Change.of(name, old, new))
    return changes


def _is_blank(value: object) -> bool:
    """Zero is a value: a quota of 0 is not the same as none."""
    return value is False or value in (None, "", [])


def _flattened(values: Mapping[str, object], prefix: str = "") -> Iterator[tuple[str, object]]:
    for name, value in values.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value
