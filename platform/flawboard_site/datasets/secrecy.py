"""No release or new version may open an image that is hidden in an unfinished phase, of any challenge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

from django.contrib.auth.models import AnonymousUser
from django.db.models import Q, QuerySet

from flawboard_eval.refusals import some
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.challenges.access import visible_challenges
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.web.errors import Denied

OPEN = Q(split__access=Split.Access.LABELLED) | Q(split__released=True)
UNSEEN = "a phase of a challenge that you cannot see"


def _unfinished() -> QuerySet[Phase]:
    """A phase ends when its private board is published."""
    return Phase.objects.filter(split__access=Split.Access.HIDDEN, split__released=False, published_at=None)


def still_hidden() -> QuerySet[Image]:
    return Image.objects.filter(split__in=_unfinished().values("split"))


def opened() -> QuerySet[Image]:
    """The images whose labels are out."""
    return Image.objects.filter(OPEN, split__version__status=Version.Status.PUBLISHED, labels__isnull=False)


def among(identities: Mapping[str, str], images: QuerySet[Image]) -> set[str]:
    """Those photos that are among the images. `identities` maps each photo's SHA-256 to its identity."""
    known = {sha256 for pair in images.values_list("visible", "identity").iterator() for sha256 in pair}
    return {sha256 for sha256, identity in identities.items() if sha256 in known or identity in known}


def phases_hiding(identities: Mapping[str, str], readers: Iterable[Viewer]) -> dict[str, str]:
    """For each photo whose labels are still secret, the phases that hide it, named where every reader may see them."""
    secret = among(identities, still_hidden())
    if not secret:
        return {}
    secret -= among(identities, opened())
    phases = _unfinished().select_related("track__challenge").order_by("id")
    seen = phases
    for reader in readers:
        seen = seen.filter(track__challenge__in=visible_challenges(reader))
    nameable = set(seen.values_list("pk", flat=True))
    names: dict[str, list[str]] = defaultdict(list)
    for phase in phases:
        name = f"the phase {phase.slug} of {phase.track.challenge.slug}/{phase.track.slug}"
        for sha256 in secret & among(identities, Image.objects.filter(split=phase.split_id)):
            names[sha256].append(name if phase.pk in nameable else UNSEEN)
    return {sha256: " and ".join(dict.fromkeys(phases)) for sha256, phases in names.items()}


def refusal_to_open(images: QuerySet[Image], viewer: Viewer | None) -> str:
    """Why the labels of these images must stay shut, or nothing. Without a viewer, only public phases are named."""
    rows = list(images.filter(labels__isnull=False).order_by("origin").values_list("origin", "visible", "identity"))
    hiding = phases_hiding({sha256: identity for _, sha256, identity in rows}, [viewer or Viewer(AnonymousUser())])
    paths: dict[str, list[str]] = defaultdict(list)
    for origin, sha256, _ in rows:
        if sha256 in hiding:
            paths[hiding[sha256]].append(origin)
    if not paths:
        return ""
    count = sum(map(len, paths.values()))
    subject = "1 image that is" if count == 1 else f"{count:,} images that are"
    lines = [f"This would open the labels of {subject} hidden in an unfinished phase."]
    lines += [f"Hidden in {phases}: {some(origins, 3)}." for phases, origins in list(paths.items())[:5]]
    return "\n".join([*lines, "A phase ends when its private board is published."])


def require_none_hidden(images: QuerySet[Image], viewer: Viewer | None = None) -> None:
    if refusal := refusal_to_open(images, viewer):
        raise Denied(refusal)
