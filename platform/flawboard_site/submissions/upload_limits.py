"""What a user may upload, by the tracks and datasets that they could give it to. The settings name these functions."""

from django.conf import settings
from django.db.models import Exists, OuterRef, Q

from flawboard_eval.refusals import brief
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.models import Track
from flawboard_site.datasets.models import Version
from flawboard_site.files.budgets import Allowance
from flawboard_site.submissions.access import visible_submissions
from flawboard_site.submissions.kinds import kind_taken_by
from flawboard_site.submissions.models import Submission
from flawboard_site.submissions.size_limits import limit_for, model_size_limit
from flawboard_site.web.errors import Missing


def upload_allowance(viewer: Viewer, track_name: str) -> Allowance:
    """`track_name` is `challenge/track`. Without one, the file may be for any track or dataset in their reach."""
    user = viewer.require_user()
    dataset_bytes = settings.DATASET_BYTES if user.may_organize or user.datasets.exists() else 0
    tracks = Track.objects.filter(challenge__in=visible_challenges(viewer)).select_related("version")
    limits = [kind_taken_by(track).size_limit for track in tracks]
    has_entry = visible_submissions(viewer).filter(status=Submission.Status.SCORED).exists()
    if has_entry or user.registrations.filter(team__materials__isnull=False).exists():
        limits.append(model_size_limit())  # They may attach a model to an entry, or deliver one to the organizers.
    largest = max([dataset_bytes, *limits]) or limit_for(0)
    if not track_name:
        return Allowance(dataset_bytes or largest, largest)
    challenge_slug, _, slug = track_name.partition("/")
    track = tracks.filter(challenge__slug=challenge_slug, slug=slug).first()
    if track is None:
        raise Missing(f"There is no track “{brief(track_name)}”, or none that you may see.")
    return Allowance(kind_taken_by(track).size_limit, largest)


def upload_uses(owner: User) -> list[Exists]:
    """Conditions on an upload, one of which holds once its owner has handed it in.

    Only their own entries and datasets count. Otherwise uploading a guess would tell whether the site holds that
    file, as a hidden image or as a model's predictions on one.
    """
    file = OuterRef("file")
    imports = Version.objects.filter(dataset__owners=owner)
    return [
        Exists(owner.submissions.filter(file=file)),
        Exists(Submission.objects.filter(team__members__user=owner, model_file=file)),
        Exists(owner.registrations.filter(team__materials__deliveries__file=file)),
        Exists(imports.filter(Q(source=file) | Q(labels=file) | Q(metadata=file))),
    ]
