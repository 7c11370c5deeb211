"""The entry that all others are measured against: the training split as the teams download it."""

from django.db import transaction
from django.utils import timezone

from flawboard_eval.refusals import Refused
from flawboard_site.accounts.models import User
from flawboard_site.baselines import events, services
from flawboard_site.baselines.training_sets.kind import TrainingSet
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Split
from flawboard_site.datasets.services import packages
from flawboard_site.events.services import record
from flawboard_site.files.store import Received
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.serializers.inputs import MethodInput
from flawboard_site.web.errors import Denied

NAME = "Unchanged training set"


def enter_unchanged(phase: Phase, *, actor: User | None) -> Submission:
    if not isinstance(phase.track.submission_kind, TrainingSet):
        raise Denied("This is not a data-generation track.")
    train = phase.track.version.splits.filter(name="train", access=Split.Access.LABELLED).first()
    if train is None or "coco" not in phase.track.version.layouts:
        raise Refused("The dataset has no labelled `train` split with boxes or masks.")
    # Outside the transaction, so that the refusal below does not undo the request for the archive.
    package = packages.prepare_package(train, "coco", labelled=True, good_only=False)
    if package.file is None:
        raise Denied("The training set's archive is being made. Try again in a minute.")
    upload = Received(package.file, packages.file_name(package), timezone.now())
    with transaction.atomic():
        entry = services.submit_as_baseline(phase, NAME, upload, MethodInput(method=NAME), actor=actor)
        record(events.UNCHANGED_SET_ENTERED, entry, actor=actor, details=entry.names_for_audit_log())
    return entry
