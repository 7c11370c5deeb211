"""A phase's suspects with what has been decided about each, and the labels that follow from that."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

import msgspec
from django.db.models import Q, QuerySet

from flawboard_eval.datasets.model import Labels, Subset
from flawboard_eval.datasets.revising import mends
from flawboard_eval.io.geometry import Box
from flawboard_eval.refusals import Refused, brief, some
from flawboard_eval.reports.suspects import Doubt, same_place
from flawboard_site.challenges.models import Phase
from flawboard_site.datasets.models import Image, Split, Version
from flawboard_site.datasets.selectors.samples import labels_of
from flawboard_site.leaderboards.selectors.suspects import suspect_labels
from flawboard_site.mending.models import Mend, Redrawing

Decision = Mend.Decision


class Suspicion(msgspec.Struct, frozen=True):
    doubt: Doubt
    label: str
    agreed_label: str
    box: Box | None
    whole_image: bool  # The teams judged the image, and no one defect or class in it.
    teams: int
    asked: int

    @property
    def has_label(self) -> bool:
        return self.doubt != Doubt.NO_LABEL

    def is_about_same(self, other: Suspicion) -> bool:
        """The teams' box around an unlabelled defect shifts a little with every new entry."""
        if self.has_label or other.has_label:
            return (self.has_label, self.label, self.box) == (other.has_label, other.label, other.box)
        if self.box and other.box:
            return same_place(self.box, other.box)
        return (self.label, self.box) == (other.label, other.box)


@dataclass(frozen=True)
class Suspect:
    key: str
    image: Image
    suspicion: Suspicion
    decision: str = ""
    class_name: str = ""
    redrawn: bool = False

    @property
    def is_settled(self) -> bool:
        return bool(self.decision) or self.redrawn

    @property
    def outcome(self) -> str:
        """In words."""
        if self.redrawn and self.decision != Decision.LEAVE_OUT:
            return "Redrawn"
        return describe(self.decision, self.class_name)


def describe(decision: str, class_name: str) -> str:
    words = str(Decision(decision).label) if decision else ""
    return f"{words}: {class_name}" if class_name else words


def suspicion_of(mend: Mend) -> Suspicion:
    return msgspec.convert(mend.suspicion, Suspicion)


def suspects_of(phase: Phase) -> list[Suspect]:
    """The most agreed first. One that was decided stays, even if the boards no longer point to it."""
    split = phase.split
    redrawn = set(Redrawing.objects.filter(image__split=split).values_list("image", flat=True))
    by_image: dict[int, list[Suspect]] = defaultdict(list)
    for mend in Mend.objects.filter(image__split=split).select_related("image"):
        mend.image.split = split
        decided = (mend.decision, mend.class_name, mend.image_id in redrawn)
        by_image[mend.image_id].append(Suspect(mend.key, mend.image, suspicion_of(mend), *decided))
    found = suspect_labels(phase)
    for label in found.suspects:
        box = (label.box[0], label.box[1], label.box[2], label.box[3]) if label.box else None
        about = (label.doubt, label.label, label.agreed_label, box, label.whole_image)
        suspicion = Suspicion(*about, label.teams, found.teams)
        known = by_image[label.image.pk]
        if not any(suspect.decision and suspect.suspicion.is_about_same(suspicion) for suspect in known):
            key = hashlib.sha256(msgspec.json.encode([label.image.pk, *about])).hexdigest()[:16]
            known.append(Suspect(key, label.image, suspicion, redrawn=label.image.pk in redrawn))
    suspects = [suspect for on_image in by_image.values() for suspect in on_image]
    return sorted(suspects, key=lambda suspect: (-suspect.suspicion.teams, suspect.image.position, suspect.key))


def later_version(version: Version) -> Version | None:
    """The dataset's newest, which may be a draft."""
    return version.dataset.versions.filter(number__gt=version.number).order_by("number").last()


def mended_images(version: Version) -> QuerySet[Image]:
    changed = Mend.objects.exclude(decision=Decision.KEEP).values("image")
    images = Image.objects.filter(split__version=version)
    return images.filter(Q(pk__in=changed) | Q(redrawing__isnull=False))


def is_left_out(decided: Iterable[Mend]) -> bool:
    return any(mend.decision == Decision.LEAVE_OUT for mend in decided)


def mended_labels(image: Image, outlined: bool) -> Labels:
    """After all that is decided on it, in the order of the decisions. Raises Refused if one cannot be followed."""
    if redrawing := Redrawing.objects.filter(image=image).first():
        return msgspec.msgpack.decode(redrawing.labels, type=Labels)
    labels = labels_of(image) or Labels()
    for mend in image.mends.all():
        labels = _followed(mend, labels, image, outlined)
    return labels


def has_outlines(split: Split) -> bool:
    """Whether its defects are labelled to the pixel."""
    defective = split.images.filter(defective=True).only("split", "labels")
    return all(labels.outlined for labels in filter(None, map(labels_of, defective.iterator(100))))


def _followed(mend: Mend, labels: Labels, image: Image, outlined: bool) -> Labels:
    suspicion = suspicion_of(mend)
    decision = mend.decision
    if decision in (Decision.KEEP, Decision.LEAVE_OUT) or (decision == Decision.DEFECTIVE and labels.defective):
        return labels
    agreed_good = decision == Decision.CONSENSUS and suspicion.doubt == Doubt.MISSED and suspicion.whole_image
    if decision == Decision.GOOD or agreed_good:
        return mends.without_defects(labels)
    if decision == Decision.REMOVE and not suspicion.has_label:
        raise Refused("This place has no label to remove. Keep it as it is, if the teams are wrong.")
    table = image.table
    if suspicion.has_label and decision != Decision.DEFECTIVE:
        name = {Decision.CLASS.value: mend.class_name, Decision.CONSENSUS.value: suspicion.agreed_label}.get(decision)
        to = _index_of(name, table) if name or decision == Decision.CLASS else None
        return mends.reclassified(labels, _index_of(suspicion.label, table), suspicion.box, to)
    category = _index_of(mend.class_name or suspicion.label, table)
    if suspicion.box:
        return mends.with_defect(labels, category, suspicion.box, (image.width, image.height), outlined)
    if labels.defective:
        raise Refused("The teams do not say where this defect is. Export the suspects, and draw it.")
    return Labels(kind=category)


def _index_of(name: str | None, table: Subset) -> int:
    names = [category.name for category in table.classes]
    if not name and len(names) == 1:
        return 0
    if name not in names:
        fault = f"There is no class called “{brief(name)}”" if name else "This needs a class"
        raise Refused(f"{fault}. Choose one of: {some(names, 20)}.")
    return names.index(name)
