"""No release or new version may open an image that is hidden in an unfinished phase, of any challenge."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from itertools import chain

from django.contrib.auth.models import AnonymousUser
from django.db.models import Q, QuerySet

from flawboard_eval.refusals import some
from flawboard_site.accounts.viewer import Viewer
from flawboard_site.datasets import withheld
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.datasets.use import dataset_use

OPEN = Q(split__access=Split.Access.LABELLED) | Q(split__released=True)


def still_hidden() -> QuerySet[Image]:
    return Image.objects.filter(split__in=dataset_use().splits_still_hidden())


def opened() -> QuerySet[Image]:
    """The images whose labels are out."""
    return Image.objects.filter(OPEN, split__version__status=Version.Status.PUBLISHED, labels__isnull=False)


def among(identities: Mapping[str, str], images: QuerySet[Image]) -> set[str]:
    """Those photos that are among the images. `identities` maps each photo's SHA-256 to its identity."""
    known = set(chain.from_iterable(images.values_list("visible", "identity").iterator()))
    return {sha256 for sha256, identity in identities.items() if sha256 in known or identity in known}


def phases_hiding(identities: Mapping[str, str], readers: Iterable[Viewer]) -> dict[str, str]:
    """For each photo whose labels are still secret, the phases that hide it, named where every reader may see them."""
    secret = among(identities, still_hidden())
    if not secret:
        return {}
    secret -= among(identities, opened())
    names: dict[str, list[str]] = defaultdict(list)
    for phase in dataset_use().hiding_phases(readers):
        for sha256 in secret & among(identities, Image.objects.filter(split=phase.split_id)):
            names[sha256].append(phase.name)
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
    ending = "A phase ends when its private board is published, and a permanent one when it is closed."
    return "\n".join([*lines, f"{ending} One without entries can be deleted."])


def releasing_obstacle(split: Split, viewer: Viewer | None) -> str:
    """Why a hidden split's labels cannot be released now, or nothing."""
    if split.withheld:
        return (
            f"The images of `{split.name}` are withheld, and their labels would outline them. "
            "An owner of the dataset must first choose Stop withholding them, on the version's page."
        )
    return refusal_to_open(split.images.all(), viewer)


def publishing_obstacle(version: Version, viewer: Viewer | None) -> str:
    """Why a ready draft cannot be published now, or nothing. A phase may have been set up since its import."""
    if version.status != Version.Status.READY:
        return ""
    labelled = Image.objects.filter(split__version=version, split__access=Split.Access.LABELLED)
    return withheld.refusal_to_publish(version) or refusal_to_open(labelled, viewer)
