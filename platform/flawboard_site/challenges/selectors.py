"""Challenges by name, and which datasets a track may be put on."""

from django.db.models import Q, QuerySet

from flawboard_eval.refusals import Refused, brief
from flawboard_site.accounts.models import User
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import may_attach, visible_challenges
from flawboard_site.challenges.models import ENDED, Challenge, Phase
from flawboard_site.datasets.access import visible_datasets
from flawboard_site.datasets.models import Dataset, Version
from flawboard_site.web.errors import Forbidden


def challenge_named(viewer: Viewer, slug: str) -> Challenge:
    if challenge := visible_challenges(viewer).filter(slug=slug).first():
        return challenge
    raise Refused(f"You see no challenge called “{brief(slug)}”.")


def challenge_titles(viewer: Viewer) -> dict[str, str]:
    """By slug, for a form. Titles can repeat, so each has its slug beside it."""
    challenges = visible_challenges(viewer).order_by("title", "slug")
    return {slug: f"{title} ({slug})" for slug, title in challenges.values_list("slug", "title")}


def published_version(dataset: Dataset, number: int | None = None) -> Version:
    """The one of that number, or else the latest."""
    versions = dataset.versions.filter(status=Version.Status.PUBLISHED).order_by("number")
    if number:
        versions = versions.filter(number=number)
    if version := versions.last():
        return version
    which = f" {number}" if number else ""
    raise Refused(f"{dataset.slug} has no published version{which}.")


def attachable_dataset(slug: str, challenge: Challenge, actor: User | None) -> Dataset:
    """Someone with a shell on the server, who is no actor, may use any."""
    if actor is None:
        return Dataset.objects.get(slug=slug)
    viewer = Viewer(actor)
    dataset = visible_datasets(viewer).filter(slug=slug).first()
    if dataset is None or not may_attach(viewer, dataset, challenge):
        raise Forbidden(f"You own no dataset called “{brief(slug)}”, and no owner has shared one with this challenge.")
    return dataset


def attachable_datasets(viewer: Viewer, challenge: Challenge | None) -> QuerySet[Dataset]:
    """Those to offer in a form. None stands for a challenge that is yet to be made."""
    datasets = visible_datasets(viewer).filter(versions__status=Version.Status.PUBLISHED)
    if viewer.is_admin:
        return datasets
    owned = Q(owners=viewer.require_user())
    return datasets.filter(owned | Q(challenges=challenge) if challenge else owned)


def unfinished_phases_beside(phase: Phase, viewer: Viewer) -> list[Phase]:
    """The others on its hidden split that the viewer may see. Its private scores tell their teams something too."""
    if not phase.split.secret:
        return []
    others = phase.split.phases.exclude(ENDED).filter(track__challenge__in=visible_challenges(viewer))
    return list(others.exclude(pk=phase.pk).select_related("track__challenge"))
